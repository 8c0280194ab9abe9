"""`jester-eval confirm`, which scores a sweep's winner on the reserved users."""

from dataclasses import replace
from typing import Any

from jester_eval.cli.output import print_boards
from jester_eval.cli.refitting import BEST, RefittingCommand
from jester_eval.common.errors import UserError
from jester_eval.common.settings import build
from jester_eval.runs.spec import Spec
from jester_eval.splits import Last, Scheme, Time


class Confirm(RefittingCommand):
    """Score the winner of the latest sweep, or of sweep=ID, or run=ID, on the users whom the sweep set aside.

    jester-eval -m model=svd model.rank=5,10,20 split.reserve=0.2
    jester-eval confirm
    """

    run: str = BEST

    def execute(self) -> None:
        winner = self.chosen_run(self.run, sweep="latest")
        record = winner.record
        if not record.split_config["reserve"]:
            raise UserError(f"{record.name} set no users aside. Run the sweep with split.reserve=0.2 first.")
        from jester_eval.runs.sweep import SweepRecord, sweep_id
        from jester_eval.study.inputs import data_key
        from jester_eval.study.ranking import Ranking
        from jester_eval.study.study import Study

        recipe = self.recipe_of(winner)
        scheme = build(self.finder.located(record.split_config, record), Scheme)
        ratings = recipe.ratings
        # Earlier releases cut by time after the minimums and after merging repeats. Their folds may differ from
        # today's, but the same ratings give the same reserved users, and that is all that matters here.
        was_cut_otherwise = isinstance(scheme, Time | Last) and "task" not in record.fingerprints
        if was_cut_otherwise:
            ratings = replace(ratings, unfiltered=None)
        elif scheme.split(ratings, record.plan.seed, record.plan.repeats).fingerprint != record.fingerprints["split"]:
            raise UserError("The split changed after the sweep. Bring the original back, or run the sweep again.")
        plan = record.plan if record.plan.tune or not self.metric else record.plan.replace(metric=self.metric)
        groups: dict[str, Any] = {
            "data": recipe.source,
            "split": scheme.replace(score_reserved=True),
            "model": recipe.model.replace(**{key: record.model_config[key] for key in record.plan.tune}),
        }
        spec = Spec(**plan.values() | groups)
        tracking = self.tracking.resolved().replace(experiment=self.stored_runs.store.experiment_of(str(winner.run_id)))
        study = Study(tracking, SweepRecord(sweep_id(), self.invocation.typed, confirms=winner.run_id))
        study.inputs.provided[data_key(spec)] = lambda: ratings
        (result,) = study.run_all([spec])
        goal = self.goal or record.plan.goal
        score = f"{goal.title} {winner.metrics[goal.name]:.3f}"
        print(f"The winner is {winner.label}, with {score} in the sweep that chose it.")
        print_boards([Ranking([result], metric=goal)])
