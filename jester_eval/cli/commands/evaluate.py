from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from jester_eval.cli.command import Command
from jester_eval.data import Source
from jester_eval.evaluation.plan import Plan
from jester_eval.models import Model
from jester_eval.splits import Scheme
from jester_eval.tracking import Tracking

if TYPE_CHECKING:
    from jester_eval.cli.invocation import Invocation


class Evaluate(Command, Plan):
    """Cross-validate rating recommenders, and log each run to MLflow.

      jester-eval experiment=compare                            the main comparison
      jester-eval model=svd model.rank=20 split.given=10        one run
      jester-eval -m model=item_cf,user_cf split.given=5,15     a sweep
      jester-eval data=file data.path=my.csv                    your own ratings
      jester-eval model=svd 'tune.rank=[5,10,20]'               tuned inside each fold

    A job that has finished before is reused, unless rerun=true.
    """

    config_name: ClassVar[str] = "config"

    data: Source
    split: Scheme
    model: Model
    tracking: Tracking
    rerun: bool = False

    def validate(self) -> None:
        self.check_names([self.model.label])
        self.candidates(self.model)

    @property
    def plan(self) -> Plan:
        return Plan.for_data(self.data, **{key: getattr(self, key) for key in Plan.defaults()})

    @classmethod
    def launch(cls, invocation: Invocation) -> int:
        from jester_eval.cli.sweep.planning import plan_sweep

        sweep = plan_sweep(invocation)
        from jester_eval.cli.sweep.driver import run_sweep

        return run_sweep(invocation, sweep)
