"""`jester-eval check`, which tests that a model follows the rules for models."""

from pydantic import NonNegativeInt

from jester_eval.cli.command import Command
from jester_eval.common.errors import describe
from jester_eval.models import Model


class Check(Command):
    """Run the conformance suite on a model, such as one of your own.

    jester-eval check --config-dir my_conf model=my_model
    """

    model: Model
    seed: NonNegativeInt = 0

    def execute(self) -> int:
        from jester_eval.verification.conformance import CHECKS

        failures = 0
        for check in CHECKS:
            try:
                check(self.model)
            except Exception as error:
                failures += 1
                print(f"FAILED  {check.__doc__} {describe(error)}")
            else:
                print(f"ok      {check.__doc__}")
        print(f"{self.model.label} passes {len(CHECKS) - failures} of {len(CHECKS)} checks.")
        return int(failures > 0)
