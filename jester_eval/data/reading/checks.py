"""From cells to Ratings. Whatever is refused is counted, located and given the setting that resolves it."""

from dataclasses import replace

import numpy as np

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.data.options import TableOptions
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading import limits
from jester_eval.data.reading.cells import Cells
from jester_eval.data.reading.headers import shown
from jester_eval.data.reading.layouts import TIMESTAMP
from jester_eval.data.reading.scales import check_values, inferred_scale

_BLOCK = 1 << 16


def checked_ratings(cells: Cells, options: TableOptions) -> Ratings:
    """This uses `cells` up."""
    limits.require_room(40 * len(cells.values), cells.name)
    _check_ids(cells)
    _check_numbers(cells, options)
    if options.implicit:
        _check_counts(cells)
    else:
        check_values(cells, options)
    _merge_repeats(cells, options)
    rated = ~np.isnan(cells.values)
    for part in (rated,) if cells.in_test_file is None else (rated & cells.in_test_file, rated & ~cells.in_test_file):
        if not part.any():
            name = cells.name if cells.in_test_file is None else f"one of {cells.name}"
            raise UserError(f"There are no ratings in {name}. Check it, and data.scale and data.missing.")
    kept = slice(None) if rated.all() else rated
    users, items, values = cells.users.take(kept).compact(), cells.items.take(kept).compact(), cells.values[kept]
    for kind, before, after in (("users", cells.users, users), ("items", cells.items, items)):
        if unrated := len(before.names) - len(after.names) - ("" in before.names):
            cells.notes.append(f"Left out {unrated:,} {kind} that have no rating.")
        first: dict[str, str] = {}
        if twins := [(twin, name) for name in after.names if (twin := first.setdefault(name.casefold(), name)) != name]:
            example = " and ".join(repr(name[:40]) for name in twins[0])
            cells.notes.append(
                f"Kept apart {kind} whose ids differ only in letter case, such as {example} ({len(twins):,} in all)."
            )
    scale = _scale(cells, values, options)
    times = None if cells.times is None else cells.times[kept]
    in_test_file = None if cells.in_test_file is None else cells.in_test_file[kept]
    ratings = Ratings.from_codes(users.codes, items.codes, values, users.names, items.names, scale, times, in_test_file)
    return replace(ratings, notes=tuple(cells.notes), why_undated=cells.why_undated, implicit=options.implicit)


def _scale(cells: Cells, values: Floats, options: TableOptions) -> tuple[float, float]:
    if options.implicit:
        return 0, values.max()
    if len(values) > 1 and (values == 1).all():
        raise UserError(
            f"Every rating in {cells.name} is 1. For clicks, purchases or plays, set data.feedback=implicit."
        )
    low, high = options.scale or inferred_scale(values, cells.name)
    if not options.scale:
        cells.notes.append(f"The scale {low:g} to {high:g} was inferred from the ratings. data.scale declares another.")
    return low, high


def _check_ids(cells: Cells) -> None:
    for kind, ids in (("user", cells.users), ("item", cells.items)):
        if "" in ids.names:
            nameless = ids.is_empty() & np.isfinite(cells.values)
            cells.refuse(nameless, f"a rating with no {kind} id", "Fill in the ids, or delete those ratings.")


def _check_numbers(cells: Cells, options: TableOptions) -> None:
    bad = np.isinf(cells.values)
    if options.non_numbers == "error":
        remedy = "Set data.non_numbers=drop to skip such cells, or data.missing to the text that means not rated."
        if cells.wide and len(cells.items.names) <= 5:
            remedy += f" If {shown(cells.items.names)} are not items, set data.item_column and data.rating_column."
        cells.refuse(bad, "no number", remedy)
    elif bad.any():
        cells.values[bad] = np.nan
        cells.notes.append(f"Dropped {bad.sum():,} cells that hold no number.")
    # Remove storage noise: Excel's 3.6999999999999997, and recommenderlab's smallest double, which stands for 0.
    for block in np.split(cells.values, range(_BLOCK, len(bad), _BLOCK)):
        rounded = np.round(block.clip(-TIMESTAMP, TIMESTAMP), 6)
        np.copyto(block, rounded, where=np.abs(block - rounded) < 1e-13)


def _check_counts(cells: Cells) -> None:
    remedy = "Set data.missing to that value to skip it" + (
        "." if cells.wide else ", or data.rating_column=0 to count rows."
    )
    cells.refuse(cells.values < 0, "a negative count", remedy)
    if (zero := cells.values == 0).any():
        cells.values[zero] = np.nan
        cells.notes.append(f"Left out {zero.sum():,} counts of 0.")


def _repeats(cells: Cells, by_file: bool, by_time: bool = False) -> tuple[Ints, Ints]:
    """The rated cells with each (user, item)'s side by side, in the order of the rows, and where each run starts."""
    rated = ~np.isnan(cells.values)

    def keys() -> Ints:
        whole = cells.users.codes.astype(np.int64) * len(cells.items.names) + cells.items.codes
        whole = 2 * whole + cells.in_test_file if by_file and cells.in_test_file is not None else whole
        return whole if rated.all() else whole[rated]

    ordered = keys()
    ordered.sort()
    if not (is_repeat := ordered[1:] == ordered[:-1]).any():
        return np.empty(0, dtype=int), np.empty(0, dtype=int)
    if not by_time:
        order = np.argsort(keys(), kind="stable")
    elif cells.times is not None:  # Equal times go by the value, so that the order of the rows does not matter.
        order = np.lexsort((cells.values[rated], cells.times[rated], keys()))
    else:
        remedy = cells.why_undated or "Name them with data.time_column."
        raise UserError(f"data.duplicates=latest needs times. {remedy}")
    return np.flatnonzero(rated)[order], np.flatnonzero(np.append(True, ~is_repeat))


def _merge_repeats(cells: Cells, options: TableOptions) -> None:
    how, values = "sum" if options.implicit else options.duplicates, cells.values
    positions, starts = _repeats(cells, by_file=True, by_time=how == "latest")
    if len(positions):
        if how == "error":
            remedy = "Set data.duplicates=last or mean, or first; last and first go by the order of the rows."
            remedy += "" if cells.times is None else " data.duplicates=latest goes by the times."
            flagged = np.isin(np.arange(len(values)), np.delete(positions, starts))
            cells.refuse(flagged, "a repeated (user, item)", f"{remedy} To count repeats, set data.feedback=implicit.")
        sizes = np.diff(starts, append=len(positions))
        kept = positions[starts if how == "first" else starts + sizes - 1]
        merged = values[kept]
        if how in ("mean", "sum"):
            totals = np.add.reduceat(values[positions], starts) / (sizes if how == "mean" else 1)
            merged[sizes > 1] = totals[sizes > 1].round(12)  # The last bits depend on the order of the rows.
            if cells.times is not None:
                cells.times[kept] = np.maximum.reduceat(cells.times[positions], starts)
        values[positions] = np.nan
        values[kept] = merged
        cells.notes.append(f"Merged {len(positions) - len(starts):,} repeated ratings, keeping the {how} of each.")
    if cells.in_test_file is not None:
        positions, starts = _repeats(cells, by_file=False)
        second = np.delete(np.arange(len(positions)), starts)
        if len(second) and options.overlap == "error":
            remedy = "Set data.overlap=keep_train to test only the others, or data.overlap=keep_test."
            cells.refuse(
                np.isin(np.arange(len(values)), positions[second]), "a (user, item) that is in both files", remedy
            )
        if len(second):
            values[positions[second - (options.overlap == "keep_test")]] = np.nan
            cells.notes.append(
                f"{len(second):,} (user, item) pairs are in both files, and {options.overlap} kept one of each."
            )
