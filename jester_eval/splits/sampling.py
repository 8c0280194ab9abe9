"""Who is tested in each fold. A scheme over users pairs one of these with a way of `revealing`."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from jester_eval.common.arrays import Bools
from jester_eval.splits.scheme import deal


class Sampling(Protocol):
    """Its `str` is a phrase for a methods section."""

    def draw(self, n_users: int, rng: np.random.Generator) -> Bools:
        """Folds x users."""


@dataclass(frozen=True)
class EachOnce:
    folds: int

    def draw(self, n_users: int, rng: np.random.Generator) -> Bools:
        return deal(n_users, "users", self.folds, rng)

    def __str__(self) -> str:
        return f"{self.folds}-fold cross-validation over users"


@dataclass(frozen=True)
class RandomShare:
    repeats: int
    share: float

    def draw(self, n_users: int, rng: np.random.Generator) -> Bools:
        size = max(1, round(self.share * n_users))
        return np.stack([rng.permutation(n_users) < size for _ in range(self.repeats)])

    def __str__(self) -> str:
        return f"{self.repeats} random split{'s' * (self.repeats > 1)} with {self.share:.0%} of the users tested"


@dataclass(frozen=True)
class OutOfBag:
    """Training users are drawn with replacement, and count once however often drawn. The rest are tested."""

    repeats: int

    def draw(self, n_users: int, rng: np.random.Generator) -> Bools:
        draws = rng.integers(n_users, size=(self.repeats, n_users))
        return np.stack([np.bincount(draw, minlength=n_users) == 0 for draw in draws])

    def __str__(self) -> str:
        return f"{self.repeats} bootstrap draw{'s' * (self.repeats > 1)} of users, tested out of bag"
