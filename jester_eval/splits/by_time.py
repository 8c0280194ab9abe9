"""Schemes that hold out the latest ratings, and validate on the latest of the rest."""

import numpy as np
from pydantic import PositiveInt

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.splits.scheme import Scheme, Share
from jester_eval.splits.split import TEST, TRAIN, UNUSED, Split


class Time(Scheme):
    """All users are cut at one moment. The latest `test_share` of the ratings is tested in `folds` periods.

    A fold trains on all that came strictly before its period, and uses nothing that came after.
    """

    test_share: Share = 0.2
    folds: PositiveInt = 1

    def divide(self, ratings: Ratings, available: Bools, seed: int) -> Split:
        times = ratings.require_times("split=time")
        starts = _moments(times, self.test_share * np.arange(self.folds, 0, -1) / self.folds)
        if len(set(starts)) < self.folds or starts[0] == times.min():
            raise UserError(
                f"The ratings' {len(np.unique(times)):,} distinct times leave a period of split=time empty. "
                "Use fewer split.folds, a column with finer times, or split=ratings."
            )
        periods = zip(starts, [*starts[1:], np.inf], strict=True)
        roles = np.stack(
            [np.where(times < start, TRAIN, np.where(times < end, TEST, UNUSED)) for start, end in periods]
        )
        validation = [(times >= _moments(times[times < start], self.test_share)) & (times < start) for start in starts]
        return Split(ratings, roles, validation=np.stack(validation))

    def describe(self) -> str:
        periods = "" if self.folds == 1 else f" in {self.folds} successive periods, each"
        cut = f"a cut at the moment that leaves nearest to {self.test_share:.0%} of the ratings after it"
        return f"{cut}, which were tested{periods} after training on all earlier ones"

    def warning(self, split: Split) -> str | None:
        share = 1 - np.mean(split.roles[0] == TRAIN)
        if abs(share / self.test_share - 1) < 0.2 or self.reserve:
            return None
        return f"Many ratings share a time, so {share:.0%} are tested, and not split.test_share={self.test_share:g}."


class Last(Scheme):
    """Each user's latest ratings are held out. One who would have none left only trains."""

    held_out: PositiveInt = 1

    def divide(self, ratings: Ratings, available: Bools, seed: int) -> Split:
        age = _ranks_from_latest(ratings, ratings.require_times("split=last"), seed)
        counts = ratings.per_rating(ratings.user_counts)
        tested = (age < self.held_out) & (counts > self.held_out)
        if not tested.any():
            raise UserError(
                f"No user has more than split.held_out={self.held_out} ratings. Lower it, or use split=time."
            )
        validation = ~tested & (age < 2 * self.held_out) & (counts > 2 * self.held_out)
        return Split(ratings, np.where(tested, TEST, TRAIN)[None], validation=validation[None])

    def describe(self) -> str:
        latest = "latest rating" if self.held_out == 1 else f"{self.held_out} latest ratings"
        return f"one split that held out each user's {latest}"


def _moments(times: Floats, latest_shares: Floats | float) -> Floats:
    """The times from which as nearly as possible those shares of the ratings were made. One moment stays together."""
    moments, counts = np.unique(times, return_counts=True)
    shares = counts[::-1].cumsum()[::-1] / len(times)
    first = min(1, len(moments) - 1)  # Something must come before the cut.
    return moments[[first + np.abs(shares[first:] - wanted).argmin() for wanted in np.atleast_1d(latest_shares)]]


def _ranks_from_latest(ratings: Ratings, times: Floats, seed: int) -> Ints:
    """0 for each user's latest rating. Ties fall at random, since the order of ids often follows popularity."""
    order = np.lexsort((np.random.default_rng([seed, 6]).random(len(ratings)), -times, ratings.users))
    ranks = np.empty(len(ratings), dtype=np.int32)
    ranks[order] = np.arange(len(ratings)) - ratings.per_rating(ratings.starts[:-1])
    return ranks
