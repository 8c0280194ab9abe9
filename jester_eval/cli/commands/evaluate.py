"""The default command, which cross-validates models."""

from jester_eval.cli.command import Command
from jester_eval.cli.invocation import Invocation
from jester_eval.cli.sweep.planning import plan_sweep
from jester_eval.runs.spec import Spec
from jester_eval.tracking import Tracking


class Evaluate(Command, Spec):
    """Cross-validate recommenders, and log each run to MLflow.

      jester-eval experiment=compare                            who predicts ratings best
      jester-eval experiment=lists                              who makes the best top ten
      jester-eval model=svd model.rank=20 split.given=10        one run
      jester-eval -m model=item_cf,user_cf split.given=5,15     a sweep
      jester-eval data=file data.path=my.csv split=time         your own ratings, split by time
      jester-eval model=svd 'tune.rank=range(2,20)'             tuned inside each fold

    A job that has finished before is reused, unless rerun=true.
    """

    tracking: Tracking
    rerun: bool = False

    @classmethod
    def launch(cls, invocation: Invocation) -> int:
        sweep = plan_sweep(invocation)
        from jester_eval.cli.sweep.driver import run_sweep

        return run_sweep(invocation, sweep)
