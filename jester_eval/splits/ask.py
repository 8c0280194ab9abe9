"""`split=ask`: test users answer questions that a service chose, not ratings drawn at random."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

import numpy as np
from pydantic import NonNegativeInt

from jester_eval.common.arrays import Bools, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.splits.by_user import UserScheme
from jester_eval.splits.questions import most_rated, most_telling
from jester_eval.splits.revealing import Revealing, named_items
from jester_eval.splits.sampling import EachOnce, Sampling
from jester_eval.splits.scheme import FoldCount, Share
from jester_eval.splits.split import GIVEN, TEST, TRAIN, UNUSED, Split

_ORDERS = {
    "chosen": "the {} items that told most about the training users",
    "popular": "the {} items that most training users had rated",
    "random": "{} random items",
    "listed": "the first {} of a fixed list of items",
}


@dataclass(frozen=True)
class HeldOutItems:
    """A random share of the items is held out for every test user. The rest may be asked."""

    share: float
    kept_askable: list[str]

    def askable(self, ratings: Ratings, seed: int) -> Bools:
        """Mark the items that are not held out, and so may be asked about."""
        others = np.flatnonzero(~named_items(ratings, self.kept_askable))
        held_out = np.random.default_rng([seed, 7]).permutation(others)[: max(1, round(self.share * ratings.n_items))]
        return ~np.isin(np.arange(ratings.n_items), held_out)

    def roles(self, ratings: Ratings, seed: int) -> Ints:
        return np.where(self.askable(ratings, seed)[ratings.items], UNUSED, TEST)

    def advice(self, ratings: Ratings) -> str:
        return "A test user has rated one of the held-out items. Raise split.held_out_share."

    def __str__(self) -> str:
        return f"the ratings of a random {self.share:.0%} of the items were held out"


class Ask(UserScheme):
    """Each test user is asked about `given` items. A question about an item that they never rated still counts."""

    rival_settings: ClassVar[tuple[str, ...]] = ("order", "given")

    folds: FoldCount = 4
    given: NonNegativeInt = 5
    order: Literal["chosen", "popular", "random", "listed"] = "chosen"
    held_out_share: Share = 0.25
    items: list[str] = field(default_factory=list)
    """The questions of `order=listed`. They are never held out, under any order."""

    def validate(self) -> None:
        super().validate()
        if self.order == "listed" and not self.items:
            raise UserError("split.order=listed needs the questions. Add them, as in split.items=[j5,j7].")

    def strategies(self) -> tuple[Sampling, Revealing]:
        return EachOnce(self.folds), self._held_out

    def test(self, tested: Bools, ratings: Ratings, available: Bools, seed: int) -> Split:
        split, askable = super().test(tested, ratings, available, seed), self._held_out.askable(ratings, seed)
        for roles in split.roles:
            if self.order == "random":
                asked = self._asked_at_random(ratings, askable, seed)
            else:
                train = ratings.subset((roles == TRAIN) & ratings.per_rating(available)).merged()
                asked = np.isin(ratings.items, self.questions(train, askable))
            roles[asked & (roles == UNUSED)] = GIVEN
        return split

    def questions(self, train: Ratings, askable: Bools) -> Ints:
        """Return the items that every user is asked about, in order."""
        if self.order == "listed":
            return np.array([train.item_ids.tolist().index(item) for item in self.items[: self.given]], dtype=int)
        if self.order == "popular":
            return most_rated(train, askable)[: self.given]
        return most_telling(train, askable, self.given)

    def usually_revealed(self, counts: Ints) -> float:
        return self.given

    def describe(self) -> str:
        count = min(self.given, len(self.items)) if self.order == "listed" else self.given
        return f"{super().describe()} and each test user was asked about {_ORDERS[self.order].format(count)}"

    @property
    def _held_out(self) -> HeldOutItems:
        return HeldOutItems(self.held_out_share, self.items)

    def _asked_at_random(self, ratings: Ratings, askable: Bools, seed: int) -> Bools:
        """Mark the ratings of `given` random items for each user.

        The items stand in a shuffled circle, and each user is asked about those that follow a random place in it.
        """
        rng, count = np.random.default_rng([seed, 8]), max(int(askable.sum()), 1)
        places = rng.permutation(count)[np.cumsum(askable) - 1]
        return (
            places[ratings.items] - ratings.per_rating(rng.integers(count, size=ratings.n_users))
        ) % count < self.given
