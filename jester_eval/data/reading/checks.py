"""From cells to Ratings. Whatever is refused is counted, located and given the setting that resolves it."""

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
    has_repeats = check_repeats(cells, options)
    frame, is_pair = cells.frame, len(cells.tables) > 1
    if frame.empty or (is_pair and frame["in_test_file"].nunique() < 2):
        raise UserError(
            f"There are no ratings in {'one of ' * is_pair}{cells.name}. Check it, and data.scale and data.missing."
        )
    users, items = _rated_ids(cells, "user"), _rated_ids(cells, "item")
    times, in_test = (frame[column].to_numpy() if column in frame else None for column in ("time", "in_test_file"))
    ids = users.categories.tolist(), items.categories.tolist()
    ratings = Ratings.from_codes(users.codes, items.codes, cells.values, *ids, (0, 0), times, in_test)
    ratings = replace(ratings, notes=tuple(cells.notes), why_undated=cells.why_undated, implicit=options.implicit)
    return with_scale(with_repeats_merged(ratings, options) if has_repeats else ratings, options, cells.name)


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
