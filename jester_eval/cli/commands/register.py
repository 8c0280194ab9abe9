import re

from jester_eval.cli.refitting import RefittingCommand
from jester_eval.cli.stored import BEST
from jester_eval.common.errors import UserError


class Register(RefittingCommand):
    """Refit a run's config on all the data, log it as an MLflow model, and register it under `name`.

    jester-eval register name=jokes               the winner of the latest sweep, or of sweep=ID, or run=ID
    jester-eval register name=jokes refit=true    the same config, on ratings that have changed since
    """

    run: str = BEST
    name: str = "recommender"
    refit: bool = False

    def validate(self) -> None:
        super().validate()
        if not re.fullmatch(r"\w[\w.-]*", self.name):
            raise UserError(f"name={self.name} cannot be part of a model's URI. Use letters, digits, _, . and -.")

    def execute(self) -> None:
        run, store = self.chosen_run(self.run), self.history.store
        from jester_eval.tracking.registry import register

        subject = self.subject_of(run, self.refit)
        same_data = subject.ratings.fingerprint == run.record.fingerprints["data"]
        description = (
            f"{run.label}, fitted on all {len(subject.ratings):,} ratings of {subject.ratings.name}. "
            f"It scored {run.headline} on {'them' if same_data else 'earlier ratings'}, using {run.record.protocol}."
        )
        uri = register(store, str(run.run_id), subject.fit(), self.name, description)
        print(f"Registered {uri}. It holds the ratings that it was fitted on. To serve it:")
        print(f"  MLFLOW_TRACKING_URI='{store.shown_uri}' mlflow models serve -m {uri} --env-manager local -p 5001")
