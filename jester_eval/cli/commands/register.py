import re

from jester_eval.cli.stored import BEST, RefittingCommand, tuned_model
from jester_eval.common.errors import UserError


class Register(RefittingCommand):
    """Refit a run's config on all the data, log it as an MLflow model, and register it under `name`.

    jester-eval register name=jokes            the winner of the latest sweep, or of sweep=ID, or run=ID
    """

    run: str = BEST
    name: str = "recommender"

    def validate(self) -> None:
        if not re.fullmatch(r"\w[\w.-]*", self.name):
            raise UserError(f"name={self.name} cannot be part of a model's URI. Use letters, digits, _, . and -.")

    def execute(self) -> None:
        store = self.tracking.open()
        result = self.chosen_run(store, self.run)
        from jester_eval.recommending.recommender import Recommender
        from jester_eval.tracking.registry import register

        recommender = Recommender.fit(tuned_model(result), self.data_of(result)[1], result.config["seed"])
        uri = register(store, str(result.run_id), recommender, self.name)
        print(f"Registered {uri}. It holds the ratings that it was fitted on. To serve it:")
        print(f"  MLFLOW_TRACKING_URI='{store.shown_uri}' mlflow models serve -m {uri} --env-manager local -p 5001")
