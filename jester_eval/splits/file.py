"""Splits as files with the columns fold, user, item and role, and where repeats need it, event."""

import filecmp
import gzip
import tempfile
from pathlib import Path

import numpy as np

from jester_eval.common.arrays import Ints
from jester_eval.common.errors import UserError
from jester_eval.common.files import escape_formula, replacing
from jester_eval.common.memory import require_memory
from jester_eval.data import Ratings, Task
from jester_eval.splits.calendar import DAY
from jester_eval.splits.split import GIVEN, TEST, TRAIN, UNUSED, Split

_VALIDATION = np.int8(UNUSED + 1)
"""A role that only files use. It marks a training rating that tuning and intervals hold out."""
_ROLES = {"given": GIVEN, "test": TEST, "unused": UNUSED, "validation": _VALIDATION}
_ROWS_AT_ONCE = 1 << 20


def read_split(path: str, sheet: str | None, ratings: Ratings) -> tuple[Split, bool]:
    """Read a split file. Also return whether it lists single events, and not only pairs of a user and an item."""
    from jester_eval.data.reading.folds import read_folds

    listed = read_folds(path, sheet, ratings, list(_ROLES))
    numbers = listed.fold_numbers
    require_memory(2 * len(numbers) * len(ratings.events), f"A split of {len(numbers):,} folds", "Use fewer.")
    roles = np.full((len(numbers), len(ratings.events if listed.by_event else ratings)), TRAIN)
    roles[listed.folds, listed.positions] = np.array(list(_ROLES.values()))[listed.roles]
    roles = roles if listed.by_event else ratings.per_event(roles)
    validation = roles == _VALIDATION
    roles[validation] = TRAIN
    for number, fold in zip(numbers, roles, strict=True):
        if not (fold == TEST).any():
            raise UserError(f"Fold {number} of {path} has no row with the role test. Add some, or remove it.")
        if not (fold == TRAIN).any():
            raise UserError(f"Fold {number} of {path} leaves nothing to train on. List fewer ratings in it.")
    split = Split(ratings, roles, numbers, validation if validation.any() else None, task=Task(period=listed.period))
    return split, listed.by_event


def write_split(split: Split, path: str | Path) -> None:
    """Write a CSV of every event that is not for training alone, gzipped if the name ends in .gz.

    If the repeats of a pair differ in their roles, the column `event` numbers each pair's events from 1. A split
    by the calendar also has `period_days`, so that a model can validate on periods of that length.
    """
    import pyarrow as pa
    import pyarrow.compute as pc

    if not str(path).lower().endswith((".csv", ".gz")):
        raise UserError(
            f"A split is written as CSV, which {Path(path).name} is not named like. End it in .csv or .csv.gz."
        )
    ratings, event_numbers = split.ratings, _event_numbers(split)
    rows_of = ratings if event_numbers is None else ratings.events
    users, items = (pa.array([_csv_cell(name) for name in ids]) for ids in (ratings.user_ids, ratings.item_ids))
    names = {int(role): name for name, role in _ROLES.items()}
    role_names = pa.array([str(names.get(role)) for role in range(max(names) + 1)])
    period = [f"{split.task.period / DAY:.15g}"] if split.task.period else []
    header = ["fold", "user", "item", "role", *([] if event_numbers is None else ["event"])]
    header += ["period_days"] if period else []
    with replacing(path) as scratch, scratch.open("wb") as raw:
        zipped = scratch.suffix.lower() == ".gz"
        with gzip.GzipFile("", "wb", compresslevel=4, fileobj=raw, mtime=0) if zipped else raw as file:
            file.write(f"{','.join(header)}\n".encode())
            for number, fold in zip(split.fold_numbers, split, strict=True):
                roles = fold.roles
                if fold.validation is not None:
                    roles = np.where(fold.validation & (roles == TRAIN), _VALIDATION, roles)
                roles = roles[ratings.earliest_events()] if event_numbers is None and ratings.log else roles
                listed = np.flatnonzero(roles != TRAIN)
                for start in range(0, len(listed), _ROWS_AT_ONCE):
                    rows = listed[start : start + _ROWS_AT_ONCE]
                    cells = [users.take(rows_of.users[rows]), items.take(rows_of.items[rows])]
                    cells.append(role_names.take(roles[rows]))
                    if event_numbers is not None:
                        cells.append(pa.array(event_numbers[rows]).cast(pa.string()))
                    lines = pc.binary_join_element_wise(str(number), *cells, *period, ",")
                    file.write(pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer())
                    file.write(b"\n")


def _event_numbers(split: Split) -> Ints | None:
    """Number each pair's events from 1, unless the split treats all the events of each pair alike."""
    ratings = split.ratings
    if ratings.log is None:
        return None
    firsts = ratings.per_event(ratings.log.starts[:-1])
    marks = [split.roles] if split.validation is None else [split.roles, split.validation]
    if all(np.array_equal(each, each[:, firsts]) for each in marks):
        return None
    return np.arange(len(firsts)) - firsts + 1


def holds_split(path: Path, split: Split) -> bool:
    """Whether the file already holds exactly this split, so that writing it would change nothing."""
    if not path.is_file():
        return False
    with tempfile.TemporaryDirectory() as folder:
        write_split(split, Path(folder) / path.name)
        return filecmp.cmp(path, Path(folder) / path.name, shallow=False)


def _csv_cell(name: str) -> str:
    """Write an id as a CSV cell. It is also quoted for other delimiters, on which a spreadsheet may split."""
    text = escape_formula(name)
    return '"' + text.replace('"', '""') + '"' if any(char in text for char in ',;|:"\t\r\n') else text
