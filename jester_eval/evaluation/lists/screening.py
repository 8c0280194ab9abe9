"""Finding the few items that can make a list, in about one pass over a block of scores."""

from math import isqrt

import numpy as np

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.models.kernels.blocks import blocks
from jester_eval.models.scorers import Factors

_CELLS_AT_ONCE = 2_000_000


class SinglePrecision:
    """Scores with factors in float32, which multiply twice as fast.

    These rough scores only draw up shortlists, which are then scored again in full precision.
    """

    def __init__(self, exact: Factors) -> None:
        self.exact = exact
        self.items = np.ascontiguousarray(exact.items.T, dtype=np.float32)
        largest = np.fmax.reduce(np.abs(self.items), axis=1, initial=0)
        self.errors = (len(largest) + 2) * np.finfo(np.float32).eps * (np.abs(exact.users) @ largest)
        """For each user, a bound on the rounding error of any score."""

    def __call__(self, users: Ints) -> Floats:
        return self.exact.users[users].astype(np.float32) @ self.items

    def exact_scores(self, users: Ints, items: Ints) -> Floats:
        """Score each user's row of `items` in full precision."""
        scores = np.empty(items.shape)
        for part in blocks(len(users), items.shape[1] * len(self.items), _CELLS_AT_ONCE):
            factors = self.exact.items.take(items[part], axis=0), self.exact.users[users[part]]
            scores[part] = np.einsum("uik,uk->ui", *factors)
        return scores


def shortlist(scores: Floats, n: int, width: int, errors: Floats | float) -> tuple[Ints, Bools]:
    """Return the columns of each row's `width` highest scores, and whether its true best `n` are surely among them.

    A row's scores may each be off by its entry in `errors`. NaN counts as lowest.
    Columns are dealt into groups, and only the `width` groups with the highest maxima can hold what is sought.
    """
    n_rows, n_columns = scores.shape
    depth = isqrt(n_columns // width)
    n_groups = n_columns // depth
    dealt = depth * n_groups
    maxima = np.fmax.reduce(scores[:, :dealt].reshape(n_rows, depth, n_groups), axis=1, initial=-np.inf)
    groups = _highest(maxima, width)
    columns = np.empty((n_rows, depth * width + n_columns - dealt), dtype=np.intp)
    columns[:, : depth * width] = (groups[:, None] + np.arange(0, dealt, n_groups)[:, None]).reshape(n_rows, -1)
    columns[:, depth * width :] = np.arange(dealt, n_columns)
    values = np.fmax(take_by_row(scores, columns), -np.inf)
    places = _highest(values, width)
    ascending = np.sort(take_by_row(values, places), axis=1)
    nth, highest = ascending[:, -n], ascending[:, -1]
    with np.errstate(invalid="ignore"):
        is_sure = (nth - ascending[:, 0] > 2 * errors + 1e-6 * np.abs(nth)) & np.isfinite(highest)
    return take_by_row(columns, places), is_sure


def take_by_row(table: np.ndarray, columns: Ints) -> np.ndarray:
    """Pick each row's own `columns` from the table. This is `take_along_axis`, but several times as quick."""
    return table.take(columns + np.arange(0, table.size, table.shape[1])[:, None])


def _highest(values: Floats, count: int) -> Ints:
    """Return the columns of each row's `count` highest values, in no particular order.

    Comparing with the cut-off value is twice as quick as `argpartition`, which is only needed where values tie.
    """
    passing = np.flatnonzero(values >= np.partition(values, -count, axis=1)[:, -count, None])
    if len(passing) == len(values) * count:
        return passing.reshape(-1, count) % values.shape[1]
    return np.argpartition(values, -count, axis=1)[:, -count:]
