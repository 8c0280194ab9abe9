"""Splits as files with the columns fold, user, item and role."""

import gzip
from pathlib import Path

import numpy as np

from jester_eval.common.arrays import Bools, Ints
from jester_eval.common.errors import UserError
from jester_eval.common.files import escape_formula, replacing
from jester_eval.common.memory import require_memory
from jester_eval.data import Ratings
from jester_eval.splits.by_cell import ItemFolds, RatingFolds
from jester_eval.splits.by_user import Given
from jester_eval.splits.scheme import Scheme
from jester_eval.splits.split import GIVEN, TEST, TRAIN, UNUSED, Fold, Split

_ROLES = {"given": GIVEN, "test": TEST, "unused": UNUSED}
_ROWS_AT_ONCE = 1 << 20


class SplitFile(Scheme):
    """The ratings that a fold does not list are its training set."""

    path: str | Path | None = None
    sheet: str | None = None

    def validate(self) -> None:
        super().validate()
        if not self.path:
            raise UserError("split=file needs a file with the columns fold,user,item,role. Add split.path=FILE.")
        self.path = str(self.path)
        self._numbers: tuple[int, ...] = ()

    def roles(self, ratings: Ratings, available: Bools, seed: int) -> Ints:
        from jester_eval.data.reading.folds import read_folds

        listed = read_folds(str(self.path), self.sheet, ratings, list(_ROLES))
        self._numbers = listed.fold_numbers
        require_memory(len(self._numbers) * len(ratings), f"A split of {len(self._numbers):,} folds", "Use fewer.")
        roles = np.full((len(self._numbers), len(ratings)), TRAIN)
        roles[listed.folds, listed.ratings] = np.array(list(_ROLES.values()))[listed.roles]
        for number, fold in zip(self._numbers, roles, strict=True):
            if not (fold == TEST).any():
                raise UserError(f"Fold {number} of {self.path} has no row with the role test. Add some, or remove it.")
            if not (fold == TRAIN).any():
                raise UserError(f"Fold {number} of {self.path} leaves nothing to train on. List fewer ratings in it.")
        return roles

    def fold_numbers(self, count: int) -> tuple[int, ...]:
        """Those of the file that `roles` last read."""
        return self._numbers

    def validation_fold(self, fold: Fold, seed: int) -> Fold:
        return _imitation(fold).validation_fold(fold, seed)

    def describe(self) -> str:
        return f"the folds listed in {Path(str(self.path)).name}"


def _imitation(fold: Fold) -> Scheme:
    """The scheme that is most like the one that made this fold."""
    tested = fold.test.user_counts > 0
    if not fold.train.user_counts[tested].any():
        return Given(given=int(np.median(fold.given.user_counts[tested])))
    if not fold.train.item_counts[fold.test.item_counts > 0].any():
        return ItemFolds()
    return RatingFolds()


def write_split(split: Split, path: str | Path) -> None:
    """A CSV of every rating that is not for training, gzipped if the name ends in .gz."""
    import pyarrow as pa
    import pyarrow.compute as pc

    ratings = split.ratings
    users, items = (pa.array([_csv_cell(name) for name in ids]) for ids in (ratings.user_ids, ratings.item_ids))
    names = {int(role): name for name, role in _ROLES.items()}
    endings = pa.array([f"{names.get(role)}\n" for role in range(max(names) + 1)])
    with replacing(path) as scratch, scratch.open("wb") as raw:
        zipped = scratch.suffix.lower() == ".gz"
        with gzip.GzipFile("", "wb", compresslevel=4, fileobj=raw, mtime=0) if zipped else raw as file:
            file.write(b"fold,user,item,role\n")
            for number, roles in zip(split.fold_numbers, split.roles, strict=True):
                listed = np.flatnonzero(roles != TRAIN)
                for start in range(0, len(listed), _ROWS_AT_ONCE):
                    rows = listed[start : start + _ROWS_AT_ONCE]
                    cells = users.take(ratings.users[rows]), items.take(ratings.items[rows]), endings.take(roles[rows])
                    lines = pc.binary_join_element_wise(str(number), *cells, ",")
                    file.write(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer())


def _csv_cell(name: str) -> str:
    """Quoted also for delimiters other than ours, on which a spreadsheet may split."""
    text = escape_formula(name)
    return '"' + text.replace('"', '""') + '"' if any(char in text for char in ',;|:"\t\r\n') else text
