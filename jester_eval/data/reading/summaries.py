"""A wide table's rows or columns that hold the others' means or sums. Read as ratings, they would leak the answers."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from jester_eval.common.arrays import Floats
from jester_eval.common.errors import UserError
from jester_eval.data.options import TableOptions
from jester_eval.data.reading.headers import shown

_AFFIX = r"[\W_]*(?:grand|user|item|row|column|overall|rating|score)?s?[\W_]*"
_NAMED = re.compile(rf"{_AFFIX}(?:(total|sum|mean|average|avg|median|stdev|stddev)|min|max|sd|std){_AFFIX}", re.I)
_PLAIN: list[Callable[..., Any]] = [np.nanmean, np.nansum]
_ALL: list[Callable[..., Any]] = [
    *_PLAIN,
    np.nanmedian,
    np.nanmin,
    np.nanmax,
    np.nanstd,
    lambda cells, axis: np.nanstd(cells, axis, ddof=1),
]
_LAST, _SAMPLE, _FEWEST_AGREEING = 5, 500, 5


def summaries(lines: Floats, names: list[str], kind: str, table: str, options: TableOptions) -> list[int]:
    """The lines to leave out. Arithmetic must prove each; one that has only the name or the place is asked about."""
    if options.summaries == "keep":
        return []
    filled = np.flatnonzero(np.isfinite(lines).any(axis=1)).tolist()
    named = {line: match for line in filled if (match := _NAMED.fullmatch(names[line]))}
    plain = [line for line in filled if line not in named]
    ends = range(max(len(plain) - _LAST, 2), len(plain))
    end = next((end for end in ends if _is_statistic(lines, plain[end], plain[:end], _PLAIN)), len(plain))
    suspects = [*plain[end:], *named]
    proved = [line for line in suspects if _is_statistic(lines, line, plain[:end], _ALL)]
    # Max may be a person, unless the line follows a summary.
    first = min(proved, default=len(lines))
    doubtful = [line for line in suspects if line not in proved and (line > first or named[line][1])]
    if doubtful and options.summaries == "auto" and (proved or options.layout != "wide"):
        raise UserError(
            f"In {table}, a {kind} may be a summary of the others: {shown([names[line] for line in doubtful])}. "
            "Set data.summaries=drop to leave it out, or data.summaries=keep to read it as ratings."
        )
    return sorted(proved + doubtful * (options.summaries == "drop"))


def _is_statistic(lines: Floats, line: int, others: list[int], statistics: list[Callable[..., Any]]) -> bool:
    """Whether it is one to the last digit shown, in cells where the others differ far more than that digit."""
    cells = np.flatnonzero(np.isfinite(lines[line]))[:_SAMPLE]
    stated, ratings = (
        lines[line, cells],
        np.nan_to_num(lines[np.ix_(np.array(others, dtype=int), cells)], nan=np.nan, posinf=np.nan),
    )
    decimals = next((digits for digits in range(1, 9) if np.allclose(stated, stated.round(digits), 0, 1e-12)), 9)
    rounding = 0.51 * 10.0**-decimals
    telling = np.fmax.reduce(ratings, initial=-np.inf) - np.fmin.reduce(ratings, initial=np.inf) > 10 * rounding
    if len(set(stated[telling])) < 3:
        return False
    # Where a summary row meets a summary column, the cell may sum up either.
    needed = max(_FEWEST_AGREEING, 0.8 * telling.sum())
    made = (statistic(ratings[:, telling], axis=0) for statistic in statistics)
    return any(np.count_nonzero(np.abs(values - stated[telling]) < rounding) >= needed for values in made)
