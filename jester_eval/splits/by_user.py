"""Schemes that test users whom the model has never seen, from a few ratings that they reveal."""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from jester_eval.common.arrays import Bools, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings, Task
from jester_eval.splits.revealing import AllButRandom, GaugeSet, RandomRatings, Revealing
from jester_eval.splits.sampling import EachOnce, OutOfBag, RandomShare, Sampling
from jester_eval.splits.scheme import FoldCount, Scheme, Share
from jester_eval.splits.split import GIVEN, TEST, TRAIN, UNUSED, Split

GivenCount = NonNegativeInt | Share
"""A number of ratings, or below 1 a share of the user's ratings."""


class UserScheme(Scheme):
    """A scheme over users. It makes two separate choices: who is tested in each fold, and what those users reveal."""

    def strategies(self) -> tuple[Sampling, Revealing]:
        """Return the rule that picks each fold's test users, and the rule for what they reveal."""
        raise NotImplementedError

    def divide(self, ratings: Ratings, reserved: Bools, seed: int) -> Split:
        if self.score_reserved:
            split = self.test(reserved[None], ratings, ~reserved, seed)
            split.roles[(split.roles == TRAIN) & ratings.per_rating(reserved)] = UNUSED
            return split
        drawn = self.strategies()[0].draw(int((~reserved).sum()), np.random.default_rng([seed, 2]))
        tested = np.zeros((len(drawn), ratings.n_users), dtype=bool)
        tested[:, ~reserved] = drawn
        return self.test(tested, ratings, ~reserved, seed)

    def test(self, tested: Bools, ratings: Ratings, available: Bools, seed: int) -> Split:
        """Make a fold for each row of `tested`, which marks its test users.

        A user with no rating to hold out only trains. `available` marks the users who are not reserved.
        """
        revealing = self.strategies()[1]
        roles = revealing.roles(ratings, seed)
        testable = _has_any(ratings, roles == TEST)
        tested = tested & testable
        if not tested.any(axis=1).all():
            raise UserError(
                f"{testable.sum():,} of {ratings.n_users:,} users can be tested, which leaves a fold empty. "
                + ("Use fewer folds or more data." if testable.all() else revealing.advice(ratings))
            )
        folds = np.stack([np.where(ratings.per_rating(users), roles, TRAIN) for users in tested])
        revealed = np.diff(np.searchsorted(np.flatnonzero(roles == GIVEN), ratings.starts))[testable]
        return Split(ratings, folds, task=Task(test_share=0.25, given=self.usually_revealed(revealed)))

    def usually_revealed(self, counts: Ints) -> float:
        """Return how many ratings a typical test user reveals, for a model that imitates this split."""
        return int(np.median(counts))

    def describe(self) -> str:
        sampling, revealing = self.strategies()
        return f"{'one fit that tested the reserved users' if self.score_reserved else sampling}, in which {revealing}"

    def warning(self, split: Split) -> str | None:
        ratings, revealing = split.ratings, self.strategies()[1]
        if 2 * split.user_tally["test_users"] >= ratings.n_users:
            return None
        testable = np.count_nonzero(_has_any(ratings, revealing.roles(ratings, 0) == TEST))
        if 2 * testable >= ratings.n_users:
            return None
        return f"Only {testable:,} of {ratings.n_users:,} users can be tested. {revealing.advice(ratings)}"


class GivenScheme(UserScheme):
    """A test user reveals `given` ratings at random."""

    given: GivenCount = 15
    max_given: NonNegativeInt | None = None
    """Hold out what this `given` would, so that a sweep over smaller values scores the same ratings."""

    def validate(self) -> None:
        super().validate()
        if self.max_given is not None and 0 < self.given < 1:
            raise UserError("split.max_given goes with a number of ratings in split.given, not a share. Leave it out.")
        if self.max_given is not None and self.max_given < self.given:
            raise UserError(f"split.max_given={self.max_given} must be at least split.given={self.given}.")

    def usually_revealed(self, counts: Ints) -> float:
        return self.given


class Given(GivenScheme):
    """Cross-validation over users. Each is tested once, after revealing `given` random ratings."""

    folds: FoldCount = 4

    def strategies(self) -> tuple[Sampling, Revealing]:
        return EachOnce(self.folds), RandomRatings(self.given, self.max_given)


class Holdout(GivenScheme):
    """Tests a random share of the users, `repeats` times. Each of them reveals `given` random ratings."""

    repeats: PositiveInt = 4
    test_share: Share = 0.25

    def strategies(self) -> tuple[Sampling, Revealing]:
        return RandomShare(self.repeats, self.test_share), RandomRatings(self.given, self.max_given)


class Bootstrap(GivenScheme):
    """Trains on a bootstrap sample of the users, and tests the others, who reveal `given` random ratings."""

    repeats: PositiveInt = 4

    def strategies(self) -> tuple[Sampling, Revealing]:
        return OutOfBag(self.repeats), RandomRatings(self.given, self.max_given)


class AllBut(UserScheme):
    """Cross-validation over users. Each test user reveals all but `held_out` random ratings."""

    folds: FoldCount = 4
    held_out: PositiveInt = 1

    def strategies(self) -> tuple[Sampling, Revealing]:
        return EachOnce(self.folds), AllButRandom(self.held_out)


class Gauge(UserScheme):
    """Cross-validation over users. Every test user reveals their ratings of the same `items`, the gauge set."""

    folds: FoldCount = 4
    items: Annotated[list[str], Field(min_length=1)]

    def strategies(self) -> tuple[Sampling, Revealing]:
        return EachOnce(self.folds), GaugeSet(self.items)


def _has_any(ratings: Ratings, flagged: Bools) -> Bools:
    """Mark the users who have at least one flagged rating."""
    return np.diff(np.searchsorted(np.flatnonzero(flagged), ratings.starts)) > 0
