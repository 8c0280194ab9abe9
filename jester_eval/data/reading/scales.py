"""The scale of the ratings, and the values that may be no ratings: marks for "not rated", typos and timestamps."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.data.options import TableOptions
from jester_eval.data.reading.cells import Cells
from jester_eval.data.reading.columns import cell_number
from jester_eval.data.reading.layouts import JESTER_MISSING, TIMESTAMP

_COMMON_MARKERS = (JESTER_MISSING, -99, 999, -999, 9999, -9999)
_ENOUGH = 20
"""Fewer ratings than this say too little about their scale."""


def check_values(cells: Cells, options: TableOptions) -> None:
    """Ask about what may be no rating. A declared scale settles it."""
    values, tally = cells.values, pc.value_counts(pa.array(cells.values))
    levels, counts = (tally.field(name).to_numpy() for name in ("values", "counts"))
    order = np.argsort(levels)[: np.count_nonzero(~np.isnan(levels))]
    levels, counts = levels[order], counts[order]
    if not len(levels):
        return
    apart = [m for m in _COMMON_MARKERS if m in levels and np.count_nonzero(np.abs(levels / m - 1) < 0.4) == 1]
    if options.scale:
        _apply_scale(cells, options.scale, options, apart)
        return
    if np.abs(levels).max() >= TIMESTAMP:
        remedy = "Name the ratings with data.rating_column, declare data.scale if they are that large, or set "
        remedy += "data.feedback=implicit if the rows are clicks, purchases or plays."
        cells.refuse(np.abs(values) >= TIMESTAMP, "a value as large as a timestamp or an id", remedy)
    rest = ~np.isin(levels, apart)
    if markers := [f"{marker:g}" for marker in apart + _other_markers(cells, levels[rest], counts[rest])]:
        listed = ",".join([repr(old) if cell_number(old) is None else old for old in options.markers] + markers)
        remedy = f"Set data.missing={f'[{listed}]' if ',' in listed else listed} if so. "
        remedy += "If it is a rating, declare data.scale=[LOW,HIGH]."
        cells.refuse(
            np.isin(values, [*map(float, markers)]), f"{' or '.join(markers)}, which may mean not rated", remedy
        )
    if JESTER_MISSING in levels:
        count = counts[levels == JESTER_MISSING][0]
        cells.notes.append(
            f"Read {count:,} values of 99 as ratings, since others are near. data.missing=99 skips them."
        )
    _refuse_strays(cells, levels, counts)


def inferred_scale(values: Floats, name: str) -> tuple[float, float]:
    """The ratings' range, widened to whole numbers if that adds under 5%: -9.95 to 9.9 is -10 to 10."""
    low, high = float(values.min()), float(values.max())
    if low == high:
        raise UserError(f"Every rating in {name} is {low:g}. Check the columns, or declare data.scale.")
    if np.ceil(high) - np.floor(low) < 1.05 * (high - low):
        low, high = float(np.floor(low)), float(np.ceil(high))
    return low + 0.0, high + 0.0  # -0.0 would change the fingerprint.


def _apply_scale(cells: Cells, scale: tuple[float, float], options: TableOptions, markers: list[int]) -> None:
    values, (low, high) = cells.values, scale
    outside, span = (values < low) | (values > high), f"the scale {low:g} to {high:g}"
    for marker in markers if options.out_of_scale != "drop" else ():
        remedy = f"If it means not rated, set data.missing={marker}, or else data.out_of_scale=drop."
        cells.refuse(outside & (values == marker), f"{marker}, far outside {span}", remedy)
    if options.out_of_scale == "error":
        cells.refuse(outside, f"a value outside {span}", "Set data.out_of_scale=drop or clip, or data.scale.")
    elif outside.any():
        dropping = options.out_of_scale == "drop"
        values[outside] = np.nan if dropping else values[outside].clip(low, high)
        cells.notes.append(f"{'Dropped' if dropping else 'Clipped'} {outside.sum():,} ratings outside {span}.")


def _other_markers(cells: Cells, levels: Floats, counts: Ints) -> list[float]:
    """Whole numbers at either end that do not continue the scale: -1 below 1 to 10, 9 above 1 to 5, a heap of 0."""
    found, total = [], counts.sum()
    if (
        len(levels) > 3
        and levels[0] < 0 <= levels[1]
        and levels[0] != -levels[-1]
        and (total >= _ENOUGH or levels[0] == -1)
    ):
        found.append(levels[0])
        levels, counts = levels[1:], counts[1:]
    if len(levels) > 3 and total >= _ENOUGH and counts[-1] > 2 and levels[-1] > 1.7 * levels[-2] > 5:
        found.append(levels[-1])
    if len(levels) > 1 and levels[0] == 0:
        fills_the_table = cells.wide and counts[0] > len(cells.users.names) * len(cells.items.names) / 2
        # 0 to 4 is a usual scale, and 1 to 4 is not, so there the zeros must outnumber all the rest.
        share, lead = (0.5, 3) if levels[-1] <= 4 else (0.1, 2)
        if fills_the_table or (len(levels) > 3 and counts[0] > max(share * total, lead * counts[1] + _ENOUGH / 2)):
            found.append(0.0)
    return [marker for marker in found if marker.is_integer()]


def _refuse_strays(cells: Cells, levels: Floats, counts: Ints) -> None:
    """A typo such as 44 among stars, or a column of ages, would stretch the inferred scale."""
    order = np.argsort(np.abs(levels))
    sizes, usual = np.abs(levels[order]), np.searchsorted(counts[order].cumsum(), 0.8 * counts.sum())
    jumps = usual + np.flatnonzero(sizes[usual + 1 :] > 2 * sizes[usual:-1])
    if counts.sum() >= _ENOUGH and len(jumps) and len(set(sizes[: jumps[0] + 1])) > 2:
        top, kept = sizes[jumps[0]], levels[order][: jumps[0] + 1]
        remedy = (
            f"Correct the file, or skip them with data.scale=[{kept.min():g},{kept.max():g}] data.out_of_scale=drop. "
        )
        remedy += "If they are ratings, declare data.scale=[LOW,HIGH]."
        cells.refuse(np.abs(cells.values) > top, f"a value far beyond the others' {top:g}", remedy)
