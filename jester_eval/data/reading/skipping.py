"""The rules by which rows are skipped. Each rule counts its rows in a note."""

import re

import numpy as np
import pandas as pd

from jester_eval.common.arrays import Bools
from jester_eval.common.errors import UserError
from jester_eval.data.ids import without_point_zero
from jester_eval.data.options import CellValue, TableOptions
from jester_eval.data.reading import headers
from jester_eval.data.reading.cells import Cells
from jester_eval.data.reading.columns import NOT_RATED, cell_text, folded
from jester_eval.data.reading.remedies import setting

_WORDS_FOR_NOBODY = {*NOT_RATED, "none", "nil", "<na>", "\\n", "-", "?", "(not set)", "(null)", "undefined", "missing"}
_WORDS_FOR_NOBODY |= {"unknown", "anonymous", "anon", "guest", "00000000-0000-0000-0000-000000000000"}
_NUMBERS_FOR_NOBODY = {"0", "-1"}
_LARGE_SHARE, _FEWEST_ROWS = 0.05, 10


def filtered_columns(names: list[str], options: TableOptions) -> dict[str, int]:
    """Return the column of each key of `data.keep` that this header has."""
    return {key: column for key in options.keep if (column := headers.chosen_column(names, key)) is not None}


def keep_listed_rows(cells: Cells, options: TableOptions, filters: dict[str, int]) -> None:
    """Apply `data.keep`. `filters` gives the column of each of its keys."""
    cells.filters = set(filters)
    is_kept = np.ones(len(cells.frame), dtype=bool)
    for key, column in filters.items() if len(cells.frame) else ():
        found = cells.texts(column)
        present = pd.Index([_comparable(value) for value in found.categories], dtype=object)
        is_listed = present.isin([_comparable(value) for value in options.keep[key]])[found.codes]
        if not is_listed.any():
            raise UserError(
                f"No row of {cells.name} has a value that data.keep.{key} lists. "
                f"Choose from its values: {counted_values(found)}."
            )
        if absent := [cell_text(value) for value in options.keep[key] if _comparable(value) not in present]:
            cells.notes.append(f"data.keep.{key} lists values that no row has: {headers.shown(absent)}.")
        if count := np.count_nonzero(skipped := is_kept & ~is_listed):
            listed = counted_values(found[skipped], most=5)
            cells.notes.append(f"Skipped {count:,} rows whose {key} is not listed in data.keep: {listed}.")
        is_kept &= is_listed
    cells.drop(~is_kept)


def require_filters_applied(cells: Cells, options: TableOptions) -> None:
    """Refuse a key of `data.keep` that names no column.

    One file of a pair may lack the column, as when only the test file has rows that are no clicks.
    """
    for name in sorted(options.keep.keys() - cells.filters):
        if cells.layout != "long":
            raise UserError(f"data.keep needs the long layout, which {cells.name} does not have. Remove data.keep.")
        raise UserError(f"data.keep.{name} names no column of {cells.name}. {headers.column_hint(cells.header, name)}")


def counted_values(values: pd.Categorical, most: int = 20) -> str:
    """List a column's most common values with their numbers of rows, for a message."""
    counts = pd.Series(values).value_counts()
    counts = counts[counts > 0]
    listed = [f"{headers.shown([str(value)]) or 'empty'} ({count:,})" for value, count in counts.iloc[:most].items()]
    return ", ".join(listed) + (" and others" if len(counts) > most else "")


def skip_unusable(cells: Cells, options: TableOptions) -> None:
    """Skip the cells that lack an id or a value, that belong to nobody, or that record no interaction."""
    for kind in ("user", "item"):
        cells.drop(cells.frame[kind].array == "", f"Skipped {{}} {cells.unit} that have no {kind} id.")
    is_anonymous = _is_anonymous(cells, "user", options) | _is_anonymous(cells, "item", options)
    # A list that matches no row may be misspelt, so only an empty list says that all ids are real.
    if options.anonymous != [] and not is_anonymous.any():
        _ask_about_placeholders(cells)
    cells.drop(is_anonymous, f"Skipped {{}} {cells.unit} whose id is listed in data.anonymous.")
    cells.drop(np.isnan(cells.values), f"Skipped {{}} rows that hold no {'amount' if options.implicit else 'rating'}.")
    if options.implicit:
        cells.drop(
            cells.values <= 0, f"Skipped {{}} {cells.unit} whose amount is 0 or less, which are no interactions."
        )


def _comparable(value: CellValue) -> str:
    """Spell a value so that letter case does not matter, and 1, 1.0 and true are equal."""
    text = folded(cell_text(value))
    if re.fullmatch(r"-?\d+\.\d+", text):
        return text.rstrip("0").removesuffix(".")
    return {"true": "1", "false": "0"}.get(text, text)


def _is_anonymous(cells: Cells, kind: str, options: TableOptions) -> Bools:
    ids, listed = cells.frame[kind].array, {without_point_zero(name) for name in options.anonymous_ids}
    if kind == "item":  # Where the user 0 stands for nobody, the item 0 is still a real item.
        listed = {name for name in listed if not name.isdecimal()}
    if not listed:
        return np.zeros(len(ids), dtype=bool)
    return ids.categories.map(without_point_zero).isin(listed)[ids.codes]


def _ask_about_placeholders(cells: Cells) -> None:
    """Refuse an id that looks like a missing value and holds a large share of the rows."""
    suspects = [(kind, *found) for kind in ("user", "item") for found in _placeholders(cells.frame[kind].array, kind)]
    if suspects:
        kind, name, count = suspects[0]
        names = list(dict.fromkeys(name for _, name, _ in suspects))
        raise UserError(
            f"In {cells.name}, the {kind} id {name!r} looks like a missing value, and holds {count:,} of the "
            f"{len(cells.frame):,} {cells.unit}. Set {setting('anonymous', names if len(names) > 1 else name)} to "
            f"skip them, or data.anonymous=[] if it is a real {kind}."
        )


def _placeholders(ids: pd.Categorical, kind: str) -> list[tuple[str, int]]:
    """Return the ids that may stand for nobody, each with its number of rows."""
    counts = np.bincount(ids.codes, minlength=len(ids.categories))
    found = []
    for code in np.flatnonzero(counts >= max(_FEWEST_ROWS, _LARGE_SHARE * len(ids))):
        name, others = ids.categories[code], np.delete(counts, code)
        others = others[others > 0]
        if not name or not len(others):
            continue
        is_word = name.lower() in _WORDS_FOR_NOBODY and counts[code] > 2 * np.median(others)
        # Many data sets number their users from 0, so a number must stand out from every other id.
        is_number = kind == "user" and without_point_zero(name) in _NUMBERS_FOR_NOBODY
        if is_word or (is_number and counts[code] > 5 * others.max()):
            found.append((name, int(counts[code])))
    return found
