from pathlib import Path

from pydantic import NonNegativeInt

from jester_eval.cli.command import Command, load_aloud, output_path
from jester_eval.common.errors import UserError
from jester_eval.data import Source
from jester_eval.splits import Scheme, SplitFile
from jester_eval.splits.file import write_split


class Split(Command):
    """Write the split as a CSV of fold,user,item,role, which split=file reads back.

    jester-eval split out=folds.csv.gz split.given=10
    """

    data: Source
    split: Scheme
    seed: NonNegativeInt = 0
    out: str | None = None

    def execute(self) -> None:
        own_split = [Path(str(self.split.path))] if isinstance(self.split, SplitFile) else []
        path = output_path(self.out, "folds.csv", [*self.data.files(), *own_split])
        if path.suffix.lower() not in (".csv", ".gz"):
            raise UserError(f"A split is written as CSV, which {path} is not named like. End it in .csv or .csv.gz.")
        split = self.split.split(load_aloud(self.data), self.seed)
        write_split(split, path)
        print(f"Wrote {len(split)} folds with {split.user_tally['test_users']:,} test users to {path}.")
