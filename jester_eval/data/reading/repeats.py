"""Rows that name the same user and item. They stay in the data as events, so that a split can divide them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from jester_eval.common.errors import UserError
from jester_eval.data.events import MergeRule, entries_at
from jester_eval.data.options import TableOptions
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading.cells import Cells
from jester_eval.data.reading.remedies import switch_to_implicit


def check_repeats(cells: Cells, options: TableOptions) -> bool:
    """Refuse the repeats that no setting allows, and return whether there are any."""
    sorted_pairs = np.sort(_pairs(cells.frame).to_numpy())
    if (sorted_pairs[1:] != sorted_pairs[:-1]).all():  # This is far quicker than pandas' search for repeats.
        return False
    frame = cells.frame
    if not options.implicit and options.duplicates == "latest" and "time" not in frame:
        remedy = cells.why_undated or "Name them with data.time_column."
        raise UserError(f"data.duplicates=latest needs times. {remedy}")
    if not options.implicit and options.duplicates == "error":
        remedy = "Set data.duplicates=last or mean, or first; last and first go by the order of the rows."
        remedy += " data.duplicates=latest goes by the times." if "time" in frame else ""
        remedy += f" To count repeats, {switch_to_implicit(options)}."
        within_file = 2 * _pairs(frame) + frame.get("in_test_file", 0)
        cells.refuse(within_file.duplicated(), "a repeated (user, item)", remedy)
    if "in_test_file" in frame:
        _settle_overlap(cells, options)
    return True


def with_repeats_merged(events: Ratings, options: TableOptions) -> Ratings:
    """Merge the events of each cell, which come in the order of the file's rows, and keep them as its log."""
    how = "sum" if options.implicit else options.duplicates
    cells = events.cell_numbers(events.users, events.items)
    is_repeat = np.diff(cells, prepend=-1) == 0
    shared = np.flatnonzero(is_repeat | np.roll(is_repeat, -1))
    keys: list[np.ndarray]
    if how in ("first", "last"):  # The event that counts goes last.
        keys = [-shared if how == "first" else shared]
    else:  # Sorting by time and value makes the order of the rows irrelevant.
        keys = [column[shared] for column in (events.values, events.times, events.in_test_file) if column is not None]
    order = np.arange(len(events))
    order[shared] = shared[np.lexsort((*keys, cells[shared]))]
    rule: MergeRule = "sum" if how == "sum" else "mean" if how == "mean" else "last"
    note = f"Merged {is_repeat.sum():,} repeated ratings, keeping the {how} of each."
    if options.implicit:
        note = f"{is_repeat.sum():,} of the {len(events):,} interactions repeat an earlier one of that user and item."
    return replace(
        events,
        values=events.values[order],
        times=entries_at(events.times, order),
        in_test_file=entries_at(events.in_test_file, order),
        merge_rule=rule,
        notes=(*events.notes, note) if len(shared) else events.notes,
    ).merged()


def _settle_overlap(cells: Cells, options: TableOptions) -> None:
    """Apply `data.overlap` to the pairs that are in both the training file and the test file."""
    pairs, in_test = _pairs(cells.frame), cells.frame["in_test_file"]
    in_both = pairs.isin(pairs[in_test]) & pairs.isin(pairs[~in_test])
    if options.overlap == "error":
        remedy = "Set data.overlap=keep_train to test only the others, or data.overlap=keep_test."
        remedy += " To score repeats, set data.overlap=keep_both and repeats=true." if options.implicit else ""
        cells.refuse(in_both & in_test, "a (user, item) that is in both files", remedy)
    if options.overlap != "keep_both" and (count := pairs[in_both].nunique()):
        cells.drop(in_both & (in_test == (options.overlap == "keep_train")))
        cells.notes.append(f"{count:,} (user, item) pairs are in both files, and {options.overlap} kept one of each.")


def _pairs(frame: pd.DataFrame) -> pd.Series:
    """Return a number for each row's (user, item)."""
    users, items = frame["user"].array, frame["item"].array
    return pd.Series(users.codes * np.int64(len(items.categories)) + items.codes, frame.index, copy=False)
