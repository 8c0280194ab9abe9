"""A wide table's last column or row may hold the others' means or sums, under any name. That would leak ratings."""

import numpy as np

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.data.reading.layouts import Cells

_ROUNDING = 0.051
_FEWEST_AGREEING = 5


def drop_summaries(cells: Cells) -> None:
    rated = np.flatnonzero(~np.isnan(cells.values))
    for what, own, across, last in (
        ("column", cells.items, cells.users, rated[-1]),
        ("row", cells.users, cells.items, rated[cells.rows[rated].argmax()]),
    ):
        is_last = own.codes == own.codes[last]
        if _summarises(cells.values, is_last, across.codes):
            cells.values[is_last] = np.nan
            cells.left_out.append(own[last])
            cells.notes.append(f"Left out the last {what}, {own[last]!r}, which holds the others' means or sums.")


def _summarises(values: Floats, is_last: Bools, groups: Ints) -> bool:
    rated = ~np.isnan(values)
    others, summary = rated & ~is_last, rated & is_last
    owners, ratings, size = groups[others], values[others], groups.max() + 1
    count, total, squares = (np.bincount(owners, ratings**power, size)[groups[summary]] for power in range(3))
    telling = count * squares - total**2 > 1e-9  # One who rates everything alike matches any column.
    stated, total, count = values[summary][telling], total[telling], count[telling]
    # A corner cell may be a mean of other cells, so one in many is allowed to differ.
    needed = max(_FEWEST_AGREEING, len(stated) - (len(stated) > 12))
    return any(np.count_nonzero(np.abs(stated - made) < _ROUNDING) >= needed for made in (total / count, total))
