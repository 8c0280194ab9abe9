"""Checking the ratings against their scale, and finding values that may be no ratings, such as 99 or a typo."""

from dataclasses import replace

import numpy as np

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.data.options import TableOptions
from jester_eval.data.ratings import Ratings, inferred_scale
from jester_eval.data.reading.cells import Cells
from jester_eval.data.reading.head import JESTER_MISSING
from jester_eval.data.reading.layouts import TIMESTAMP
from jester_eval.data.reading.remedies import setting, switch_to_implicit

_COMMON_MARKERS = (JESTER_MISSING, -99, 999, -999, 9999, -9999)
_ENOUGH = 20
"""Fewer ratings than this say too little about their scale."""
_DECLARE = "If it is a rating, declare data.scale=[LOW,HIGH]."


def check_values(cells: Cells, options: TableOptions) -> None:
    """Check the ratings against the declared scale. With none declared, ask about values that may be no ratings."""
    tally = cells.frame["rating"].value_counts(sort=False)
    if (_without_noise(tally.index.to_numpy()) != tally.index).any():
        cells.frame = cells.frame.assign(rating=_without_noise(cells.values))
        tally = cells.frame["rating"].value_counts(sort=False)
    tally = tally.sort_index()
    levels, counts = tally.index.to_numpy(), tally.to_numpy()
    # On a scale up to 100, a 99 is a rating, so a usual marker counts as one only with no other value near it.
    markers = [one for one in _COMMON_MARKERS if one in levels and np.sum(np.abs(levels / one - 1) < 0.4) == 1]
    if options.scale:
        _apply_scale(cells, options.scale, options, markers)
    elif len(levels):
        _refuse_timestamps(cells, levels)
        rest = ~np.isin(levels, markers)
        _refuse_markers(cells, options, [*markers, *_other_markers(cells, levels[rest], counts[rest])])
        if count := tally.get(JESTER_MISSING):
            cells.notes.append(
                f"Read {count:,} values of 99 as ratings, as others are near. data.missing=99 skips them."
            )
        _refuse_strays(cells, levels, counts)


def with_scale(ratings: Ratings, options: TableOptions, name: str) -> Ratings:
    """Give the ratings their declared scale, or infer one. `name` is their file's."""
    low, high = scale = inferred_scale(ratings.values, options.implicit)
    if options.implicit:
        return replace(ratings, scale=scale, scale_is_inferred=True)
    if low == high == 1 and len(ratings) > 1:
        raise UserError(f"Every rating in {name} is 1. For clicks, purchases or plays, {switch_to_implicit(options)}.")
    if options.scale:
        return replace(ratings, scale=(float(options.scale[0]), float(options.scale[1])))
    if low == high:
        raise UserError(f"Every rating in {name} is {low:g}. Check the columns, or declare data.scale.")
    note = f"The scale {low:g} to {high:g} was inferred from the ratings. data.scale declares another."
    return replace(ratings, scale=scale, scale_is_inferred=True, notes=(*ratings.notes, note))


def _without_noise(values: Floats) -> Floats:
    """Round away floating-point noise, such as Excel's 3.6999999999999997 or recommenderlab's stand-in for 0."""
    rounded = values.clip(-TIMESTAMP, TIMESTAMP).round(6)
    return np.where(np.abs(values - rounded) < 1e-13, rounded, values)


def _apply_scale(cells: Cells, scale: tuple[float, float], options: TableOptions, markers: list[int]) -> None:
    """Refuse, drop or clip the ratings outside the scale. A likely marker for "not rated" is never clipped."""
    values, (low, high) = cells.values, scale
    outside, span = (values < low) | (values > high), f"the scale {low:g} to {high:g}"
    if options.out_of_scale == "drop":
        cells.drop(outside, f"Dropped {{}} ratings outside {span}.")
    elif outside.any():
        for marker in markers:
            remedy = f"If it means not rated, set data.missing={marker}, or else data.out_of_scale=drop."
            cells.refuse(outside & (values == marker), f"{marker}, far outside {span}", remedy)
        if options.out_of_scale == "error":
            cells.refuse(outside, f"a value outside {span}", "Set data.out_of_scale=drop or clip, or data.scale.")
        cells.frame = cells.frame.assign(rating=values.clip(low, high))
        cells.notes.append(f"Clipped {outside.sum():,} ratings outside {span}.")


def _refuse_timestamps(cells: Cells, levels: Floats) -> None:
    if np.abs(levels).max() >= TIMESTAMP:
        remedy = f"Name the ratings with data.rating_column, or for clicks set data.feedback=implicit. {_DECLARE}"
        cells.refuse(np.abs(cells.values) >= TIMESTAMP, "a value as large as a timestamp or an id", remedy)


def _refuse_markers(cells: Cells, options: TableOptions, markers: list[float]) -> None:
    """Refuse values that may mean "not rated", until the user says whether they do."""
    if markers:
        written = [f"{marker:g}" for marker in markers]
        listed = [*options.markers, *written]
        remedy = f"Set {setting('missing', listed if len(listed) > 1 else listed[0])} if so. {_DECLARE}"
        cells.refuse(np.isin(cells.values, markers), f"{' or '.join(written)}, which may mean not rated", remedy)


def _other_markers(cells: Cells, levels: Floats, counts: Ints) -> list[float]:
    """Return the whole numbers at either end that do not continue the scale.

    Examples are -1 below 1 to 10, 9 above 1 to 5, and a 0 that is far more common than its neighbour.
    """
    found, total = [], counts.sum()
    is_lone_negative = len(levels) > 3 and levels[0] < 0 <= levels[1] and levels[0] != -levels[-1]
    if is_lone_negative and (total >= _ENOUGH or levels[0] == -1):
        found.append(levels[0])
        levels, counts = levels[1:], counts[1:]
    if len(levels) > 3 and total >= _ENOUGH and counts[-1] > 2 and levels[-1] > 1.7 * levels[-2] > 5:
        found.append(levels[-1])
    if len(levels) > 1 and levels[0] == 0:
        grid = len(cells.frame["user"].cat.categories) * len(cells.frame["item"].cat.categories)
        # 0 to 4 is a usual scale, and 1 to 4 is not, so there the zeros must outnumber all the rest.
        share, lead = (0.5, 3) if levels[-1] <= 4 else (0.1, 2)
        is_heap = len(levels) > 3 and counts[0] > max(share * total, lead * counts[1] + _ENOUGH / 2)
        if is_heap or (cells.wide and counts[0] > grid / 2):
            found.append(0.0)
    return [marker for marker in found if marker.is_integer()]


def _refuse_strays(cells: Cells, levels: Floats, counts: Ints) -> None:
    """Refuse values far beyond the rest, such as a 44 among stars, which would stretch the inferred scale."""
    order = np.argsort(np.abs(levels))
    sizes, usual = np.abs(levels[order]), np.searchsorted(counts[order].cumsum(), 0.8 * counts.sum())
    jumps = usual + np.flatnonzero(sizes[usual + 1 :] > 2 * sizes[usual:-1])
    if counts.sum() >= _ENOUGH and len(jumps) and len(set(sizes[: jumps[0] + 1])) > 2:
        top, kept = sizes[jumps[0]], levels[order][: jumps[0] + 1]
        remedy = (
            f"Correct the file, or skip them with data.scale=[{kept.min():g},{kept.max():g}] data.out_of_scale=drop."
        )
        cells.refuse(np.abs(cells.values) > top, f"a value far beyond the others' {top:g}", f"{remedy} {_DECLARE}")
