"""Checking the cells, and making Ratings of them. A refusal counts the cells, shows the first and names a remedy."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from jester_eval.common.errors import UserError
from jester_eval.data.options import TableOptions
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading import limits
from jester_eval.data.reading.cells import Cells
from jester_eval.data.reading.headers import shown
from jester_eval.data.reading.repeats import check_repeats, with_repeats_merged
from jester_eval.data.reading.scales import check_values, with_scale


def check_table(cells: Cells, options: TableOptions) -> None:
    """Check the cells of one table, and leave only those that hold a number."""
    limits.require_size(len(cells.frame), 40, cells.name)
    _require_ids_on_one_line(cells)
    is_no_number = np.isinf(cells.values)
    if options.non_numbers == "error" and is_no_number.any():
        cells.refuse(is_no_number, "no number", _remedy_for_non_numbers(cells, options))
    cells.drop(is_no_number, "Skipped {} cells that hold no number.")


def checked_ratings(cells: Cells, options: TableOptions) -> Ratings:
    """Check the values and the repeats, across both tables of a pair, and build the Ratings."""
    if not options.implicit:
        check_values(cells, options)
    has_repeats = check_repeats(cells, options)
    _require_cells(cells, options)
    frame = cells.frame
    users, items = (_ids_in_use(cells, kind, options) for kind in ("user", "item"))
    times, in_test = (frame[column].to_numpy() if column in frame else None for column in ("time", "in_test_file"))
    ids = users.categories.tolist(), items.categories.tolist()
    ratings = replace(
        Ratings.from_codes(users.codes, items.codes, cells.values, *ids, (0, 0), times, in_test),
        notes=tuple(cells.notes),
        has_clock=cells.has_clock,
        why_undated=cells.why_undated,
        implicit=options.implicit,
    )
    return with_scale(with_repeats_merged(ratings, options) if has_repeats else ratings, options, cells.name)


def _require_ids_on_one_line(cells: Cells) -> None:
    """Refuse an id that holds a line break and a delimiter, since two stray quotes have then joined several rows."""
    table = cells.tables[0]
    if table.lines is None:
        return
    for name in (*cells.frame["user"].cat.categories, *cells.frame["item"].cat.categories):
        if "\n" in name and str(table.delimiter) in name:
            raise UserError(f"In {table.name}, the id {name[:40]!r} spans rows. Look for a stray quote there.")


def _remedy_for_non_numbers(cells: Cells, options: TableOptions) -> str:
    if cells.wide or np.isfinite(cells.values).any():
        remedy = "Set data.non_numbers=drop to skip such cells, or list their texts in data.missing."
    elif options.implicit:
        remedy = "Set data.rating_column=0 to count each row once."
    else:
        remedy = "Name a column of numbers with data.rating_column."
    items = list(cells.frame["item"].cat.categories)
    if cells.wide and len(items) <= 5:
        remedy += f" If {shown(items)} are not items, set data.item_column and data.rating_column."
    return remedy


def _require_cells(cells: Cells, options: TableOptions) -> None:
    """Refuse a table of which nothing is left, and say what was skipped."""
    n_test = np.count_nonzero(cells.frame.get("in_test_file", 0))
    for table, count in zip(cells.tables, (len(cells.frame) - n_test, n_test), strict=False):
        if not count:
            skipped = [note for note in cells.notes if re.search("Skipped|Dropped|in both files", note)]
            cause = f"There are no {'interactions' if options.implicit else 'ratings'} in {table.name}."
            raise UserError(" ".join([cause, *skipped, "Check the file and the settings of data."]))


def _ids_in_use(cells: Cells, kind: str, options: TableOptions) -> pd.Categorical:
    """Return the user or the item of each cell, without the ids that have no cell left."""
    ids = cells.frame[kind].array
    rated = np.zeros(len(ids.categories), dtype=bool)
    rated[ids.codes] = True
    if unused := np.count_nonzero(~ids.categories[~rated].isin(["", *options.anonymous_ids])):
        cells.notes.append(
            f"Left out {unused:,} {kind}s that have no {'interaction' if options.implicit else 'rating'}."
        )
    first: dict[str, str] = {}
    names = ids.categories[rated]
    if twins := [(twin, name) for name in names if (twin := first.setdefault(name.casefold(), name)) != name]:
        example = "{!r} and {!r}".format(*twins[0])
        cells.notes.append(
            f"Kept apart {kind}s whose ids differ only in letter case, such as {example} ({len(twins):,} in all)."
        )
    return ids if rated.all() else ids.set_categories(names)
