"""What a test user reveals, and what is held out. A scheme over users pairs one of these with a `sampling`."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from jester_eval.common.arrays import Bools, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.splits.split import GIVEN, TEST, UNUSED

_SORTED_AT_ONCE = 1 << 16


class Revealing(Protocol):
    """A rule for which ratings a test user reveals. Its `str` describes it for a report's methods section."""

    def roles(self, ratings: Ratings, seed: int) -> Ints:
        """Return the role that each rating has when its user is tested."""

    def advice(self, ratings: Ratings) -> str:
        """Tell the user which setting would leave more users to test."""


@dataclass(frozen=True)
class RandomRatings:
    """Reveals a number of each user's ratings, or a share of them, at random.

    A larger `given` reveals the same ratings as a smaller one, and some more.
    """

    given: float
    max_given: int | None

    def roles(self, ratings: Ratings, seed: int) -> Ints:
        ranks = shuffled_ranks(ratings, seed)
        if 0 < self.given < 1:  # As in Mult-VAE, the held-out part is rounded down.
            n_held_out = np.floor((1 - self.given) * ratings.user_counts + 1e-9)
            return np.where(ranks < ratings.per_rating(ratings.user_counts - n_held_out), GIVEN, TEST)
        return np.where(ranks < self.given, GIVEN, np.where(ranks < (self.max_given or 0), UNUSED, TEST))

    def advice(self, ratings: Ratings) -> str:
        counts = ratings.user_counts
        if 0 < self.given < 1:
            needed = int(np.ceil(1 / (1 - self.given) - 1e-9))
            return f"With split.given={self.given:g}, a test user needs {needed} {ratings.noun}. Lower that share."
        key = "given" if self.max_given is None else "max_given"
        fits = max(int(np.quantile(counts, 0.25)) - 1, int(counts.max() > 1))
        remedy = f"split.given={fits}" + ("" if self.max_given is None else f" or less with split.max_given={fits}")
        return (
            f"A test user needs more than split.{key}={getattr(self, key)} {ratings.noun}; "
            f"{remedy} would test {np.count_nonzero(counts > fits):,} users."
            + (f" With so few {ratings.noun} each, split=ratings tests them all." if fits < 3 else "")
        )

    def __str__(self) -> str:
        if 0 < self.given < 1:
            return f"each test user revealed a random {self.given:.0%} of their items and the rest were held out"
        rest = "the rest" if self.max_given is None else f"all but {self.max_given}"
        return f"each test user revealed {self.given} of their items at random, and {rest} were held out"


@dataclass(frozen=True)
class AllButRandom:
    """Holds out `held_out` random ratings of each user, and reveals the rest."""

    held_out: int

    def roles(self, ratings: Ratings, seed: int) -> Ints:
        keeps_some = ratings.per_rating(ratings.user_counts > self.held_out)
        return np.where(keeps_some & (shuffled_ranks(ratings, seed) < self.held_out), TEST, GIVEN)

    def advice(self, ratings: Ratings) -> str:
        return (
            f"A test user needs more than split.held_out={self.held_out} {ratings.noun}, "
            f"and the median user has {np.median(ratings.user_counts):.0f}. Lower it."
        )

    def __str__(self) -> str:
        return f"{self.held_out} of each test user's items, drawn at random, were held out"


@dataclass(frozen=True)
class GaugeSet:
    """Every test user reveals the same items. Users who have not rated them all only train."""

    items: list[str]

    def roles(self, ratings: Ratings, seed: int) -> Ints:
        in_gauge = named_items(ratings, self.items)[ratings.items]
        complete = ratings.subset(in_gauge).merged().user_counts == len(set(self.items))
        return np.where(ratings.per_rating(complete) & ~in_gauge, TEST, GIVEN)

    def advice(self, ratings: Ratings) -> str:
        return "A test user has rated all of split.items and one more. List fewer or more popular items."

    def __str__(self) -> str:
        return f"each test user revealed the gauge set {', '.join(self.items)}"


def named_items(ratings: Ratings, names: list[str]) -> Bools:
    """Mark the items with those ids, and refuse an id that the data does not have."""
    if unknown := sorted(set(names) - set(ratings.item_ids)):
        raise UserError(
            f"split.items names {unknown[0]!r}, which is no item of this data. "
            f"List your own, such as split.items=[{','.join(ratings.item_ids[:2])}]."
        )
    return np.isin(ratings.item_ids, names)


def shuffled_ranks(ratings: Ratings, seed: int) -> Ints:
    """Shuffle each user's ratings, and return each rating's place in that order, counted from 0."""
    keys = np.random.default_rng([seed, 1]).random(len(ratings))
    keys *= 0.5  # Rounding must never carry a key over into the next user's range.
    keys += ratings.users
    places = np.arange(len(ratings), dtype=np.int32) - ratings.per_rating(ratings.starts[:-1])
    ranks = np.empty(len(ratings), dtype=np.int32)
    # Whole users at a time, few enough to stay in the cache.
    cuts = ratings.starts[np.searchsorted(ratings.starts, np.arange(0, len(ratings), _SORTED_AT_ONCE))]
    for start, stop in zip(cuts, [*cuts[1:], len(ratings)], strict=False):
        ranks[start:stop][np.argsort(keys[start:stop])] = places[start:stop]
    return ranks
