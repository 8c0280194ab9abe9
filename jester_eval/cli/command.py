"""What a command is: typed settings, and something to do with them."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

from jester_eval.common.errors import UserError
from jester_eval.common.progress import notice
from jester_eval.common.settings import TARGET, Settings, build

if TYPE_CHECKING:
    from jester_eval.cli.invocation import Invocation
    from jester_eval.data import Ratings, Source

GROUPS = ("data", "split", "model", "tracking")


class Command(Settings):
    """A field that is named like a config group takes that group. The docstring is the command's help."""

    config_name: ClassVar[str] = "command"

    @classmethod
    def launch(cls, invocation: Invocation) -> int:
        return cls.from_config(invocation.settings()).execute() or 0

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        built = {key: build(node, Settings) for key, node in config.items() if key in GROUPS and TARGET in node}
        return cls(**config | built)

    def execute(self) -> int | None:
        raise NotImplementedError


def load_aloud(source: Source) -> Ratings:
    ratings = source.load()
    for note in ratings.notes:
        notice(note)
    return ratings


def output_path(out: str | None, example: str, inputs: Iterable[Path]) -> Path:
    if not out:
        raise UserError(f"Say where to write, such as out={example}.")
    path = Path(out).expanduser()
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise UserError(f"out={out} would overwrite an input of this command. Choose another name.")
    return path
