"""`jester-eval split`, which writes the folds to a file."""

from pathlib import Path

from pydantic import NonNegativeInt

from jester_eval.cli.command import Command
from jester_eval.cli.files import load_with_notes, output_path
from jester_eval.data import Source
from jester_eval.evaluation.metrics import metric_named
from jester_eval.splits import Scheme, SplitFile
from jester_eval.splits.file import holds_split, write_split
from jester_eval.tracking import Tracking


class Split(Command):
    """Write the split as a CSV of fold,user,item,role, which split=file reads back.

    jester-eval split out=folds.csv.gz split.given=10
    """

    data: Source
    split: Scheme
    tracking: Tracking
    """The store whose runs' files must not be overwritten."""
    seed: NonNegativeInt = 0
    repeats: bool = False
    metric: str | None = None
    """The metric that the runs will use. It decides the default split."""
    out: str | None = None

    def execute(self) -> None:
        ratings = load_with_notes(self.data)
        judges_lists = ratings.implicit or bool(self.metric and metric_named(self.metric).list_size)
        split = self.split.fitted_to(ratings, judges_lists).split(ratings, self.seed, self.repeats)
        if not (self.out and holds_split(Path(self.out).expanduser(), split)):
            own_split = [Path(str(self.split.path))] if isinstance(self.split, SplitFile) else []
            write_split(split, output_path(self.out, "folds.csv", self.tracking, [*self.data.files(), *own_split]))
        print(f"Wrote {len(split)} folds with {split.user_tally['test_users']:,} test users to {self.out}.")
