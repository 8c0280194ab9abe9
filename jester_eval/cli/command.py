"""What a command is: typed settings, and something to do with them."""

from typing import ClassVar

from jester_eval.cli.configs import with_built_groups
from jester_eval.cli.invocation import Invocation
from jester_eval.common.settings import Settings


class Command(Settings):
    """A field that is named like a config group takes that group. The docstring is the command's help."""

    invocation: ClassVar[Invocation]

    @classmethod
    def launch(cls, invocation: Invocation) -> int:
        cls.invocation = invocation
        return cls(**with_built_groups(invocation.settings())).execute() or 0

    def execute(self) -> int | None:
        raise NotImplementedError
