"""Finding a wide table's rows or columns of means or sums. Read as ratings, they would leak the answers."""

import re

import numpy as np
import pandas as pd

from jester_eval.common.arrays import Floats, Ids
from jester_eval.common.errors import UserError
from jester_eval.data.options import TableOptions
from jester_eval.data.reading.headers import shown

_AFFIX = r"[\W_]*(?:grand|user|item|row|column|overall|rating|score)?s?[\W_]*"
_NAMED = re.compile(rf"{_AFFIX}(?:(?P<telling>total|sum|mean|average|avg|median|stdd?ev)|min|max|sd|std){_AFFIX}", re.I)
_MEAN_AND_SUM = ["mean", "sum"]
_ALL_STATISTICS = ["mean", "sum", "median", "min", "max", "std"]
_LAST, _FEWEST_AGREEING = 5, 5
_SAMPLE, _MOST_CELLS = 200, 200_000


def summaries(lines: Floats, names: Ids, kind: str, table: str, options: TableOptions) -> list[int]:
    """Return the positions of the `lines`, which are rows or columns as `kind` says, that summarise the others.

    Arithmetic must prove each. The user is asked about a line that only has the name or the place of a summary.
    """
    if options.summaries == "keep":
        return []
    filled = np.flatnonzero(np.isfinite(lines).any(axis=1)).tolist()
    named = {line: match for line in filled if (match := _NAMED.fullmatch(names[line]))}
    others = [line for line in filled if line not in named]
    # The ratings end at the first of the last few lines that holds the means or sums of those before it.
    ends = range(max(len(others) - _LAST, 2), len(others))
    end = next((end for end in ends if _is_statistic(lines, others[end], others[:end], _MEAN_AND_SUM)), len(others))
    suspects = [*others[end:], *named]
    proved = [line for line in suspects if _is_statistic(lines, line, others[:end], _ALL_STATISTICS)]
    # "Max" may be a person, so such a name raises doubt only if the line follows a summary.
    first = min(proved, default=len(lines))
    doubtful = [line for line in suspects if line not in proved and (line > first or named[line]["telling"])]
    if doubtful and options.summaries == "auto" and (proved or options.layout != "wide"):
        # data.summaries=keep would read the proved summaries too.
        otherwise = f"delete {shown(list(names[proved]))} from the file" if proved else "set data.summaries=keep"
        raise UserError(
            f"In {table}, a {kind} may be a summary of the others: {shown(list(names[doubtful]))}. "
            f"Set data.summaries=drop to leave it out. If it holds ratings, {otherwise}."
        )
    return sorted(proved + doubtful if options.summaries == "drop" else proved)


def _is_statistic(lines: Floats, line: int, others: list[int], statistics: list[str]) -> bool:
    """Whether the line equals one of those statistics of the `others`, to the last digit that it shows.

    Only cells in which the others differ by far more than that digit count as evidence.
    """
    n_cells = np.clip(_MOST_CELLS // len(lines), 2 * _FEWEST_AGREEING, _SAMPLE)
    cells = np.flatnonzero(np.isfinite(lines[line]))[:n_cells]
    stated, ratings = lines[line, cells], lines[:, cells][others]
    ratings = pd.DataFrame(np.where(np.isinf(ratings), np.nan, ratings))
    decimals = next((digits for digits in range(1, 9) if np.allclose(stated, stated.round(digits), 0, 1e-12)), 9)
    rounding = 0.51 * 10.0**-decimals
    telling = ratings.max() - ratings.min() > 10 * rounding
    # Where a summary row meets a summary column, the cell may sum up either.
    needed = max(_FEWEST_AGREEING, 0.8 * telling.sum())
    agreeing = (telling & ((ratings.agg(statistic) - stated).abs() < rounding) for statistic in statistics)
    return len(set(stated[telling])) > 2 and any(agrees.sum() >= needed for agrees in agreeing)
