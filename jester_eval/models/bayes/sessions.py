"""A user's mood: a random offset for each day, ten minutes, minute and second in which they rated."""

import numpy as np

from jester_eval.common.arrays import Floats, Ints

SPANS = (86_400, 600, 60, 1)
_FIRST_PRECISION = 50.0


class Sessions:
    """Holds an offset for each user and each span of time in which they rated.

    The first entries of `users` and `times` are ratings, from which the offsets are learnt. Any further entries are
    pairs to predict, which only read the offsets.
    """

    def __init__(self, users: Ints, times: Floats) -> None:
        self.groups = [_groups(users, times // span) for span in SPANS]
        self.offsets = [np.zeros(groups.max(initial=-1) + 1) for groups in self.groups]
        self.precisions = np.full(len(SPANS), _FIRST_PRECISION)
        self.totals: Floats = np.zeros(len(users))
        """Each cell's sum over the spans."""

    def update(self, errors: Floats, weights: Floats, rng: np.random.Generator | None = None) -> None:
        """Draw the offsets and their precisions or, without a generator, set the offsets to their conditional means.

        `errors` are the ratings' residuals after the present offsets, and are kept so. `weights` are their precisions.
        """
        for span, (groups, offsets) in enumerate(zip(self.groups, self.offsets, strict=True)):
            rated = groups[: len(errors)]
            precisions = np.bincount(rated, weights, len(offsets)) + self.precisions[span]
            new = np.bincount(rated, weights * (errors + offsets[rated]), len(offsets)) / precisions
            if rng:
                new += rng.normal(size=len(new)) / np.sqrt(precisions)
                self.precisions[span] = rng.gamma(1 + len(new) / 2, 1 / (1 / _FIRST_PRECISION + new @ new / 2))
            changes = (new - offsets)[groups]
            errors -= changes[: len(errors)]
            self.totals += changes
            offsets[:] = new


def _groups(users: Ints, periods: Floats) -> Ints:
    """Number the distinct pairs of a user and a period, and return each entry's number."""
    distinct, numbers = np.unique(periods, return_inverse=True)
    return np.unique(users.astype(np.int64) * len(distinct) + numbers, return_inverse=True)[1]
