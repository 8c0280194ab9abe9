"""Who is tested in each fold. A scheme over users pairs one of these with a way of `revealing`."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from jester_eval.common.arrays import Bools
from jester_eval.splits.scheme import deal


class Sampling(Protocol):
    """A rule for which users each fold tests. Its `str` describes it for a report's methods section."""

    def draw(self, n_users: int, rng: np.random.Generator) -> Bools:
        """Return a row for each fold, which marks its test users."""


@dataclass(frozen=True)
class EachOnce:
    """Deals the users into folds, so that each is tested exactly once."""

    folds: int

    def draw(self, n_users: int, rng: np.random.Generator) -> Bools:
        return deal(n_users, "users", self.folds, rng)

    def __str__(self) -> str:
        return f"{self.folds}-fold cross-validation over users"


@dataclass(frozen=True)
class RandomShare:
    """Tests a fresh random share of the users in each repeat."""

    repeats: int
    share: float

    def draw(self, n_users: int, rng: np.random.Generator) -> Bools:
        size = max(1, round(self.share * n_users))
        return np.stack([rng.permutation(n_users) < size for _ in range(self.repeats)])

    def __str__(self) -> str:
        splits = "splits" if self.repeats > 1 else "split"
        return f"{self.repeats} random {splits} with {self.share:.0%} of the users tested"


@dataclass(frozen=True)
class OutOfBag:
    """Training users are drawn with replacement, and count once however often drawn. The rest are tested."""

    repeats: int

    def draw(self, n_users: int, rng: np.random.Generator) -> Bools:
        draws = rng.integers(n_users, size=(self.repeats, n_users))
        return np.stack([np.bincount(draw, minlength=n_users) == 0 for draw in draws])

    def __str__(self) -> str:
        draws = "draws" if self.repeats > 1 else "draw"
        return f"{self.repeats} bootstrap {draws} of users, tested out of bag"
