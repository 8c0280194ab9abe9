"""`jester-eval register`, which puts a fitted model into MLflow's registry."""

from jester_eval.cli.refitting import BEST, RefittingCommand
from jester_eval.common.progress import notice


class Register(RefittingCommand):
    """Refit a run's config on all the data, log it as an MLflow model, and register it under `name`.

    jester-eval register name=jokes               the run that `recommend run=best` uses, or that of run=ID
    jester-eval register name=jokes metric=rmse   the leader by RMSE, although the runs have lists
    jester-eval register name=jokes refit=true    the same config, on ratings that have changed since
    """

    run: str = BEST
    name: str = "recommender"
    refit: bool = False

    def execute(self) -> None:
        from jester_eval.study.shipping import check_model_name, list_caveat

        check_model_name(self.name)
        run, store = self.chosen_run(self.run, for_lists=True), self.stored_runs.store
        recipe = self.recipe_of(run, self.refit)
        if run.record.plan.top_n and (caveat := list_caveat(run)):
            notice(caveat)
        uri = recipe.register(store, self.name)
        print(f"Registered {uri}. It holds the ratings that it was fitted on. To serve it:")
        print(f"  MLFLOW_TRACKING_URI='{store.shown_uri}' mlflow models serve -m {uri} --env-manager local -p 5001")
