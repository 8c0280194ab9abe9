"""What a command is: typed settings, and something to do with them."""

from typing import ClassVar

from jester_eval.cli.configs import with_built_groups
from jester_eval.cli.invocation import Invocation
from jester_eval.common.settings import Settings


class Command(Settings):
    """The base class of the commands. A subclass's fields are its settings, and its docstring is its help.

    A field that is named like a config group, such as `model`, takes that group.
    """

    invocation: ClassVar[Invocation]

    @classmethod
    def launch(cls, invocation: Invocation) -> int:
        """Build the command from the command line, run it, and return the exit status."""
        cls.invocation = invocation
        return cls(**with_built_groups(invocation.settings())).execute() or 0

    def execute(self) -> int | None:
        """Do the command's work. Return the exit status, or None for success."""
        raise NotImplementedError
