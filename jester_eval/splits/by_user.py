"""Schemes that test users whom the model has never seen, from a few ratings that they reveal."""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveInt

from jester_eval.common.arrays import Bools, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.splits.scheme import FoldCount, Scheme
from jester_eval.splits.split import GIVEN, TEST, TRAIN, UNUSED, Split


def shuffled_ranks(ratings: Ratings, seed: int) -> Ints:
    """Each rating's place in a random order of its user's ratings."""
    keys = np.random.default_rng([seed, 1]).random(len(ratings))
    keys *= 0.5  # Rounding must never carry a key over into the next user's range.
    keys += ratings.users
    ranks = np.empty(len(ratings), dtype=np.int32)
    ranks[np.argsort(keys)] = np.arange(len(ratings), dtype=np.int32) - ratings.per_rating(ratings.starts[:-1])
    return ranks


class UserScheme(Scheme):
    """Two choices that do not depend on each other: who is tested in a fold, and what they reveal."""

    def test_users(self, n_users: int, rng: np.random.Generator) -> Bools:
        """Folds x users."""
        raise NotImplementedError

    def reveal(self, ratings: Ratings, seed: int) -> Ints:
        """Each rating's role when its user is tested."""
        raise NotImplementedError

    def advice(self, ratings: Ratings) -> str:
        """The setting that would leave more users to test."""
        raise NotImplementedError

    def roles(self, ratings: Ratings, available: Bools, seed: int) -> Ints:
        chosen = self.test_users(int(available.sum()), np.random.default_rng([seed, 2]))
        tested = np.zeros((len(chosen), ratings.n_users), dtype=bool)
        tested[:, available] = chosen
        return self._roles_of(tested, ratings, seed)

    def roles_of_reserved(self, ratings: Ratings, reserved: Bools, seed: int) -> Ints:
        roles = self._roles_of(reserved[None], ratings, seed)
        roles[(roles == TRAIN) & ratings.per_rating(reserved)] = UNUSED
        return roles

    def warning(self, split: Split) -> str | None:
        ratings = split.ratings
        if 2 * split.user_tally["test_users"] >= ratings.n_users:
            return None
        testable = np.count_nonzero(ratings.subset(self.reveal(ratings, 0) == TEST).user_counts)
        if 2 * testable >= ratings.n_users:
            return None
        return f"Only {testable:,} of {ratings.n_users:,} users can be tested. {self.advice(ratings)}"

    def _roles_of(self, tested: Bools, ratings: Ratings, seed: int) -> Ints:
        revealed = self.reveal(ratings, seed)
        testable = ratings.subset(revealed == TEST).user_counts > 0
        tested = tested & testable
        if not tested.any(axis=1).all():
            raise UserError(
                f"{testable.sum():,} of {ratings.n_users:,} users can be tested, which leaves a fold empty. "
                + ("Use fewer folds or more data." if testable.all() else self.advice(ratings))
            )
        return np.stack([np.where(ratings.per_rating(users), revealed, TRAIN) for users in tested])


class UserFolds(UserScheme):
    """Users are dealt into folds, so that each is tested once."""

    folds: FoldCount = 4

    def test_users(self, n_users: int, rng: np.random.Generator) -> Bools:
        if self.folds > n_users:
            raise UserError(f"split.folds={self.folds} is more than the {n_users:,} users. Use fewer folds.")
        return rng.permutation(n_users) % self.folds == np.arange(self.folds)[:, None]


class RevealsGiven(UserScheme):
    """A test user reveals `given` ratings at random. A larger `given` only adds to them."""

    given: NonNegativeInt = 15
    max_given: NonNegativeInt | None = None
    """Hold out what this `given` would, so that a sweep over smaller values scores the same ratings."""

    def validate(self) -> None:
        super().validate()
        if self.max_given is not None and self.max_given < self.given:
            raise UserError(f"split.max_given={self.max_given} must be at least split.given={self.given}.")

    def reveal(self, ratings: Ratings, seed: int) -> Ints:
        ranks = shuffled_ranks(ratings, seed)
        hidden = np.where(ranks < (self.max_given or 0), UNUSED, TEST)
        return np.where(ranks < self.given, GIVEN, hidden)

    def advice(self, ratings: Ratings) -> str:
        counts = ratings.user_counts
        key = "given" if self.max_given is None else "max_given"
        fits = max(int(np.quantile(counts, 0.25)) - 1, int(np.median(counts) > 1))
        remedy = f"split.given={fits}" + ("" if self.max_given is None else f" or less with split.max_given={fits}")
        return (
            f"A test user needs more than split.{key}={getattr(self, key)} ratings; "
            f"{remedy} would test {np.count_nonzero(counts > fits):,} users."
            + (" With so few ratings each, split=ratings tests them all." if fits < 3 else "")
        )

    def _reveals(self) -> str:
        rest = "the rest" if self.max_given is None else f"all but {self.max_given}"
        return f"each test user revealed {self.given} random ratings and {rest} were held out"


class Given(RevealsGiven, UserFolds):
    def describe(self) -> str:
        return f"{self.folds}-fold cross-validation over users, in which {self._reveals()}"


class Holdout(RevealsGiven):
    repeats: PositiveInt = 4
    test_share: Annotated[float, Field(gt=0, lt=1)] = 0.25

    def test_users(self, n_users: int, rng: np.random.Generator) -> Bools:
        size = max(1, round(self.test_share * n_users))
        return np.stack([rng.permutation(n_users) < size for _ in range(self.repeats)])

    def describe(self) -> str:
        return f"{self.repeats} random splits that test {self.test_share:.0%} of users, in which {self._reveals()}"


class Bootstrap(RevealsGiven):
    """Training users are drawn with replacement, and count once however often drawn. The rest are tested."""

    repeats: PositiveInt = 4

    def test_users(self, n_users: int, rng: np.random.Generator) -> Bools:
        draws = rng.integers(n_users, size=(self.repeats, n_users))
        return np.stack([np.bincount(draw, minlength=n_users) == 0 for draw in draws])

    def describe(self) -> str:
        return f"{self.repeats} bootstrap draws of users, tested out of bag, in which {self._reveals()}"


class AllBut(UserFolds):
    held_out: PositiveInt = 1

    def reveal(self, ratings: Ratings, seed: int) -> Ints:
        keeps_some = ratings.per_rating(ratings.user_counts > self.held_out)
        return np.where(keeps_some & (shuffled_ranks(ratings, seed) < self.held_out), TEST, GIVEN)

    def advice(self, ratings: Ratings) -> str:
        return (
            f"A test user needs more than split.held_out={self.held_out} ratings, "
            f"and the median user has {np.median(ratings.user_counts):.0f}. Lower it."
        )

    def describe(self) -> str:
        return (
            f"{self.folds}-fold cross-validation over users, "
            f"in which {self.held_out} random ratings of each test user were held out"
        )


class Gauge(UserFolds):
    """Every test user reveals the same items. Users who have not rated them all only train."""

    items: Annotated[list[str], Field(min_length=1)]

    def reveal(self, ratings: Ratings, seed: int) -> Ints:
        if unknown := sorted(set(self.items) - set(ratings.item_ids)):
            raise UserError(
                f"split.items names {unknown[0]!r}, which is no item of this data. "
                f"List your own gauge set, such as split.items=[{','.join(ratings.item_ids[:2])}]."
            )
        in_gauge = np.isin(ratings.item_ids, self.items)[ratings.items]
        complete = ratings.subset(in_gauge).user_counts == len(set(self.items))
        return np.where(ratings.per_rating(complete) & ~in_gauge, TEST, GIVEN)

    def advice(self, ratings: Ratings) -> str:
        return "A test user has rated all of split.items and one more. List fewer or more popular items."

    def describe(self) -> str:
        return (
            f"{self.folds}-fold cross-validation over users, "
            f"in which each test user revealed the gauge set {', '.join(self.items)}"
        )
