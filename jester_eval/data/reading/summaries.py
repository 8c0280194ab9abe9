"""A wide table's rows or columns that hold the others' means or sums. Read as ratings, they would leak the answers."""

import re

import numpy as np
import pandas as pd

from jester_eval.common.arrays import Floats, Ids
from jester_eval.common.errors import UserError
from jester_eval.data.options import TableOptions
from jester_eval.data.reading.headers import shown

_AFFIX = r"[\W_]*(?:grand|user|item|row|column|overall|rating|score)?s?[\W_]*"
_NAMED = re.compile(rf"{_AFFIX}(?:(?P<telling>total|sum|mean|average|avg|median|stdd?ev)|min|max|sd|std){_AFFIX}", re.I)
_PLAIN, _ALL = ["mean", "sum"], ["mean", "sum", "median", "min", "max", "std"]
_LAST, _FEWEST_AGREEING = 5, 5
_SAMPLE, _MOST_CELLS = 200, 200_000


def summaries(lines: Floats, names: Ids, kind: str, table: str, options: TableOptions) -> list[int]:
    """The lines to leave out. Arithmetic must prove each; one that has only the name or the place is asked about."""
    filled = [] if options.summaries == "keep" else np.flatnonzero(np.isfinite(lines).any(axis=1)).tolist()
    named = {line: match for line in filled if (match := _NAMED.fullmatch(names[line]))}
    plain = [line for line in filled if line not in named]
    ends = range(max(len(plain) - _LAST, 2), len(plain))
    end = next((end for end in ends if _is_statistic(lines, plain[end], plain[:end], _PLAIN)), len(plain))
    suspects = [*plain[end:], *named]
    proved = [line for line in suspects if _is_statistic(lines, line, plain[:end], _ALL)]
    # Max may be a person, unless the line follows a summary.
    first = min(proved, default=len(lines))
    doubtful = [line for line in suspects if line not in proved and (line > first or named[line]["telling"])]
    if doubtful and options.summaries == "auto" and (proved or options.layout != "wide"):
        raise UserError(
            f"In {table}, a {kind} may be a summary of the others: {shown([names[line] for line in doubtful])}. "
            "Set data.summaries=drop to leave it out, or data.summaries=keep to read it as ratings."
        )
    return sorted(proved + doubtful if options.summaries == "drop" else proved)


def _is_statistic(lines: Floats, line: int, others: list[int], statistics: list[str]) -> bool:
    """Whether it is one to the last digit shown, in cells where the others differ far more than that digit."""
    cells = np.flatnonzero(np.isfinite(lines[line]))[
        : np.clip(_MOST_CELLS // len(lines), 2 * _FEWEST_AGREEING, _SAMPLE)
    ]
    stated, ratings = lines[line, cells], lines[:, cells][others]
    ratings = pd.DataFrame(np.where(np.isinf(ratings), np.nan, ratings))
    decimals = next((digits for digits in range(1, 9) if np.allclose(stated, stated.round(digits), 0, 1e-12)), 9)
    rounding = 0.51 * 10.0**-decimals
    telling = ratings.max() - ratings.min() > 10 * rounding
    # Where a summary row meets a summary column, the cell may sum up either.
    needed = max(_FEWEST_AGREEING, 0.8 * telling.sum())
    agreeing = (telling & ((ratings.agg(statistic) - stated).abs() < rounding) for statistic in statistics)
    return len(set(stated[telling])) > 2 and any(agrees.sum() >= needed for agrees in agreeing)
