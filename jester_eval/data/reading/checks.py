"""From cells to Ratings. Whatever is refused is counted, located and given the setting that resolves it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from jester_eval.common.arrays import Ints
from jester_eval.common.errors import UserError
from jester_eval.data.options import TableOptions
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading import limits
from jester_eval.data.reading.cells import Cells
from jester_eval.data.reading.headers import shown
from jester_eval.data.reading.scales import check_values, scale_of


def check_table(cells: Cells, options: TableOptions) -> None:
    """Leave only cells that have two ids and a number."""
    limits.require_size(len(cells.frame), 40, cells.name)
    cells.drop(np.isnan(cells.values))
    for kind in ("user", "item"):
        ids = cells.frame[kind].array
        nameless = (ids == "") & np.isfinite(cells.values)
        cells.refuse(nameless, f"a rating with no {kind} id", "Fill in the ids, or delete those ratings.")
        table = cells.tables[0]
        for name in ids.categories if table.lines is not None else ():
            if "\n" in name and str(table.delimiter) in name:
                raise UserError(f"In {table.name}, the id {name[:40]!r} spans rows. Look for a stray quote there.")
    if options.non_numbers == "error":
        remedy = "Set data.non_numbers=drop to skip such cells, or data.missing to the text that means not rated."
        if cells.wide and len(items := [*cells.frame["item"].cat.categories]) <= 5:
            remedy += f" If {shown(items)} are not items, set data.item_column and data.rating_column."
        cells.refuse(np.isinf(cells.values), "no number", remedy)
    cells.drop(np.isinf(cells.values), "Dropped {} cells that hold no number.")


def checked_ratings(cells: Cells, options: TableOptions) -> Ratings:
    check_values(cells, options)
    _merge_repeats(cells, options)
    frame, is_pair = cells.frame, len(cells.tables) > 1
    if frame.empty or (is_pair and frame["in_test_file"].nunique() < 2):
        raise UserError(
            f"There are no ratings in {'one of ' * is_pair}{cells.name}. Check it, and data.scale and data.missing."
        )
    users, items = _rated_ids(cells, "user"), _rated_ids(cells, "item")
    times, in_test = (frame[column].to_numpy() if column in frame else None for column in ("time", "in_test_file"))
    ids, scale = (users.categories.tolist(), items.categories.tolist()), scale_of(cells, options)
    ratings = Ratings.from_codes(users.codes, items.codes, cells.values, *ids, scale, times, in_test)
    return replace(ratings, notes=tuple(cells.notes), why_undated=cells.why_undated, implicit=options.implicit)


def _rated_ids(cells: Cells, kind: str) -> pd.Categorical:
    ids = cells.frame[kind].array
    rated = np.zeros(len(ids.categories), dtype=bool)
    rated[ids.codes] = True
    if unrated := np.count_nonzero(ids.categories[~rated] != ""):
        cells.notes.append(f"Left out {unrated:,} {kind}s that have no rating.")
    first: dict[str, str] = {}
    names = ids.categories[rated]
    if twins := [(twin, name) for name in names if (twin := first.setdefault(name.casefold(), name)) != name]:
        example = "{!r} and {!r}".format(*twins[0])
        cells.notes.append(
            f"Kept apart {kind}s whose ids differ only in letter case, such as {example} ({len(twins):,} in all)."
        )
    return ids if rated.all() else ids.set_categories(names)


def _pairs(frame: pd.DataFrame) -> Ints:
    """A number for each (user, item)."""
    users, items = frame["user"].array, frame["item"].array
    return users.codes * np.int64(len(items.categories)) + items.codes


def _merge_repeats(cells: Cells, options: TableOptions) -> None:
    pairs = _pairs(cells.frame)
    pairs.sort()
    if (pairs[1:] != pairs[:-1]).all():  # Far quicker than pandas' search for repeats.
        return
    how, frame = "sum" if options.implicit else options.duplicates, cells.frame
    if how == "latest":
        if "time" not in frame:
            remedy = cells.why_undated or "Name them with data.time_column."
            raise UserError(f"data.duplicates=latest needs times. {remedy}")
        frame = cells.frame = frame.sort_values(["time", "rating"])  # So that the order of the rows does not matter.
    keys = pd.Series(2 * _pairs(frame) + frame.get("in_test_file", 0), frame.index)
    if how == "error":
        remedy = "Set data.duplicates=last or mean, or first; last and first go by the order of the rows."
        remedy += " data.duplicates=latest goes by the times." if "time" in frame else ""
        remedy += " To count repeats, set data.feedback=implicit."
        cells.refuse(keys.duplicated(), "a repeated (user, item)", remedy)
    if how in ("mean", "sum"):
        groups = frame.groupby(keys, sort=False)
        merged = groups["rating"].transform(how).round(12)  # The last bits depend on the order of the rows.
        cells.frame = frame.assign(rating=merged.where(groups["rating"].transform("size") > 1, frame["rating"]))
        if "time" in frame:
            cells.frame["time"] = groups["time"].transform("min" if options.implicit else "max")
    repeats = keys.duplicated("first" if how == "first" else "last")
    cells.drop(repeats, f"Merged {{}} repeated ratings, keeping the {how} of each.")
    if "in_test_file" in frame:
        in_both, in_test = cells.frame.duplicated(["user", "item"], keep=False), cells.frame["in_test_file"]
        if options.overlap == "error":
            remedy = "Set data.overlap=keep_train to test only the others, or data.overlap=keep_test."
            cells.refuse(in_both & in_test, "a (user, item) that is in both files", remedy)
        note = f"{{}} (user, item) pairs are in both files, and {options.overlap} kept one of each."
        cells.drop(in_both & (in_test == (options.overlap == "keep_train")), note)
