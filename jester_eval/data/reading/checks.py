"""From cells to Ratings. Whatever is refused is counted, located and given the setting that resolves it."""

from dataclasses import replace

import numpy as np

from jester_eval.common.arrays import Bools, Floats
from jester_eval.common.errors import UserError
from jester_eval.common.memory import require_memory
from jester_eval.data.options import TableOptions
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading.detect import JESTER_MISSING, TIMESTAMP
from jester_eval.data.reading.headers import shown
from jester_eval.data.reading.layouts import Cells
from jester_eval.data.reading.summaries import drop_summaries

_COMMON_MARKERS = (JESTER_MISSING, -99, 999, -999, 9999, -9999)
_BLOCK = 1 << 20


def checked_ratings(cells: Cells, options: TableOptions) -> Ratings:
    """A cell is dropped by setting its value to NaN, so `cells` is used up."""
    require_memory(40 * len(cells.values), f"Reading {cells.table.name}", "Use a part of it.")
    _check_ids(cells)
    _check_numbers(cells, options)
    _snap(cells.values)
    _require_ratings(cells)
    if cells.wide:
        drop_summaries(cells)
    if options.scale:
        _check_scale(cells, options.scale, options)
        _require_ratings(cells)
    else:
        _check_for_markers(cells)
        _check_for_strays(cells)
    _check_duplicates(cells, options)
    users, items, values = cells.users, cells.items, cells.values
    if not (rated := ~np.isnan(values)).all():
        users, items, values = users.take(rated), items.take(rated), values[rated]
    users, items = users.compact(), items.compact()
    for kind, before, after in (("users", cells.users, users), ("items", cells.items, items)):
        if unrated := len(set(before.names).difference(after.names, cells.left_out, [""])):
            cells.notes.append(f"Left out {unrated:,} {kind} that have no rating.")
    scale = options.scale or _inferred_scale(values, cells)
    ratings = Ratings.from_codes(users.codes, items.codes, values, users.names, items.names, scale)
    return replace(ratings, notes=tuple(cells.notes))


def _refusal(cells: Cells, flagged: Bools, problem: str, remedy: str, value: str | None = None) -> UserError:
    first, count = cells.first(flagged), np.count_nonzero(flagged)
    value = f"{cells.values[first]:.12g}" if value is None else repr(value[:40])
    return UserError(
        f"In {cells.table.name}, {count:,} {'cell holds' if count == 1 else 'cells hold'} {problem}; "
        f"the first is {value} on {cells.place(first)}. {remedy}"
    )


def _require_ratings(cells: Cells) -> None:
    if np.isnan(cells.values).all():
        raise UserError(f"There are no ratings in {cells.table.name}. Check it, and data.scale and data.missing.")


def _check_ids(cells: Cells) -> None:
    rated = ~np.isnan(cells.values)
    for kind, ids in (("user", cells.users), ("item", cells.items)):
        if (nameless := ids.among("") & rated).any():
            raise _refusal(cells, nameless, f"a rating with no {kind} id", "Fill in the ids, or delete those ratings.")
        delimiter = cells.table.delimiter
        if delimiter and (swallowed := [name for name in ids.names if "\n" in name and delimiter in name]):
            raise UserError(
                f"In {cells.table.name}, the {kind} id {swallowed[0][:40]!r} spans rows. Look for a stray quote there."
            )


def _check_numbers(cells: Cells, options: TableOptions) -> None:
    if not cells.non_numbers.any():
        return
    if options.non_numbers == "error":
        remedy = "Set data.non_numbers=drop to skip such cells, or data.missing to the text that means not rated."
        if cells.wide and len(cells.items.names) <= 5:
            remedy += f" If {shown(cells.items.names)} are not items, set data.item_column and data.rating_column."
        raise _refusal(cells, cells.non_numbers, "no number", remedy, cells.first_non_number)
    cells.notes.append(f"Dropped {np.count_nonzero(cells.non_numbers):,} cells that hold no number.")


def _snap(values: Floats) -> None:
    """Remove storage noise: Excel's 3.6999999999999997, and recommenderlab's smallest double, which stands for 0."""
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        rounded = np.round(block.clip(-TIMESTAMP, TIMESTAMP), 6)
        np.copyto(block, rounded, where=np.abs(block - rounded) < 1e-13)


def _check_scale(cells: Cells, scale: tuple[float, float], options: TableOptions) -> None:
    values, (low, high) = cells.values, scale
    outside = (values < low) | (values > high)
    if not outside.any():
        return
    span = f"the scale {low:g} to {high:g}"
    if options.out_of_scale != "drop":
        for marker in _COMMON_MARKERS:
            if (marked := outside & (values == marker)).any() and _stands_apart(values, marker):
                remedy = f"If it means not rated, set data.missing={marker}, or else data.out_of_scale=drop."
                raise _refusal(cells, marked, f"{marker}, far outside {span}", remedy)
    if options.out_of_scale == "error":
        raise _refusal(cells, outside, f"a value outside {span}", "Set data.out_of_scale=drop or clip, or data.scale.")
    dropping = options.out_of_scale == "drop"
    values[outside] = np.nan if dropping else values[outside].clip(low, high)
    cells.notes.append(f"{'Dropped' if dropping else 'Clipped'} {np.count_nonzero(outside):,} ratings outside {span}.")


def _stands_apart(values: Floats, marker: float) -> bool:
    """No other value is near it, as some would be on a scale up to 100."""
    low, high = sorted((0.6 * marker, 1.4 * marker))
    return not ((values > low) & (values < high) & (values != marker)).any()


def _check_for_markers(cells: Cells) -> None:
    """With no declared scale, nothing else would stop a marker or a timestamp from becoming a rating."""
    values = cells.values
    low, high = np.nanmin(values), np.nanmax(values)
    if max(high, -low) >= TIMESTAMP:
        remedy = "Name the ratings with data.rating_column, or declare data.scale if they are that large."
        raise _refusal(cells, np.abs(values) >= TIMESTAMP, "a value as large as a timestamp or an id", remedy)
    suspects = [marker for marker in _COMMON_MARKERS if low <= marker <= high and _stands_apart(values, marker)]
    if cells.wide and low == 0 and np.count_nonzero(values == 0) > len(cells.users.names) * len(cells.items.names) / 2:
        suspects.append(0)
    for marker in suspects:
        if (marked := values == marker).any():
            remedy = f"Set data.missing={marker} if so, or declare data.scale=[LOW,HIGH] if it is a rating."
            raise _refusal(cells, marked, f"{marker}, which may mean not rated", remedy)
    if count := np.count_nonzero(values == JESTER_MISSING):
        cells.notes.append(
            f"Read {count:,} values of 99 as ratings, since others are near. data.missing=99 skips them."
        )


def _check_for_strays(cells: Cells) -> None:
    """A typo such as 44 among stars, or a column of ages, would stretch the inferred scale."""
    sample = np.abs(cells.values[:: len(cells.values) // 100_000 + 1])
    sample = sample[~np.isnan(sample)]
    if len(sample) < 20:
        return
    top = np.quantile(sample, 0.8, method="lower")
    beyond = np.abs(cells.values[(cells.values > 2 * top) | (cells.values < -2 * top)])
    top = sample[sample <= 2 * top].max()
    for size in np.unique(beyond):
        top = size if size <= 2 * top else top
    if len(beyond) and beyond.max() > top and len(np.unique(sample[sample <= top])) > 2:
        remedy = "Correct the file, or declare data.scale=[LOW,HIGH], with data.out_of_scale=drop to skip them."
        raise _refusal(cells, np.abs(cells.values) > top, f"a value far beyond the others' {top:g}", remedy)


def _check_duplicates(cells: Cells, options: TableOptions) -> None:
    rated = ~np.isnan(cells.values)

    def keys() -> np.ndarray:
        whole = cells.users.codes.astype(np.int64)
        whole *= len(cells.items.names)
        whole += cells.items.codes
        return whole if rated.all() else whole[rated]

    ordered = keys()
    ordered.sort()
    if (ordered[1:] != ordered[:-1]).all():
        return
    # A stable sort keeps the repeats of a cell in the order of the table.
    positions = np.flatnonzero(rated)[np.argsort(keys(), kind="stable")]
    is_repeat = np.append(False, ordered[1:] == ordered[:-1])
    if options.duplicates == "error":
        flagged = np.zeros(len(rated), dtype=bool)
        flagged[positions[is_repeat]] = True
        remedy = "Set data.duplicates=last or mean, or first; last and first go by the order of the rows, not by dates."
        raise _refusal(cells, flagged, "a repeated (user, item)", remedy)
    starts = np.flatnonzero(~is_repeat)
    sizes = np.diff(starts, append=len(positions))
    if options.duplicates == "mean":
        merged: Floats = np.add.reduceat(cells.values[positions], starts) / sizes
        merged[sizes > 1] = merged[sizes > 1].round(12)  # The sum's last bits depend on the order of the rows.
    else:
        merged = cells.values[positions[starts if options.duplicates == "first" else starts + sizes - 1]]
    cells.values[positions] = np.nan
    cells.values[positions[starts]] = merged
    cells.notes.append(f"Merged {is_repeat.sum():,} repeated ratings, keeping the {options.duplicates} of each.")


def _inferred_scale(values: Floats, cells: Cells) -> tuple[float, float]:
    """The ratings' range, widened to whole numbers if that adds under 5%: -9.95 to 9.9 is -10 to 10."""
    low, high = float(values.min()), float(values.max())
    if low == high:
        raise UserError(f"Every rating in {cells.table.name} is {low:g}. Check the columns, or declare data.scale.")
    if np.ceil(high) - np.floor(low) < 1.05 * (high - low):
        low, high = float(np.floor(low)), float(np.ceil(high))
    low, high = low + 0.0, high + 0.0  # -0.0 would change the fingerprint.
    cells.notes.append(f"The scale {low:g} to {high:g} was inferred from the ratings. data.scale declares another.")
    return low, high
