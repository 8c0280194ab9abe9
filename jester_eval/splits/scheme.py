"""What a `split=` config makes: a rule for turning ratings into folds."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, NonNegativeInt

from jester_eval.common.arrays import Bools, Ints
from jester_eval.common.errors import UserError
from jester_eval.common.settings import Settings
from jester_eval.data import Ratings
from jester_eval.splits.split import TEST, TRAIN, UNUSED, Fold, Split

FoldCount = Annotated[int, Field(ge=2)]


class Scheme(Settings):
    group: ClassVar[str] = "split"

    name: str = ""
    reserve: Annotated[float, Field(ge=0, lt=1)] = 0.0
    """The share of users that is set aside: they neither train nor are tested."""
    reserve_seed: NonNegativeInt = 0
    """Apart from `seed`, so that a sweep over seeds sets the same users aside in every run."""
    score_reserved: bool = False
    """Test the reserved users, and only them."""

    def validate(self) -> None:
        if self.score_reserved and not self.reserve:
            raise UserError("split.score_reserved needs reserved users. Set split.reserve, such as 0.2.")

    def split(self, ratings: Ratings, seed: int = 0) -> Split:
        reserved = self._reserved_users(ratings)
        if self.score_reserved:
            roles = self.roles_of_reserved(ratings, reserved, seed)
        else:
            roles = self.roles(ratings, ~reserved, seed)
            roles[:, ratings.per_rating(reserved)] = UNUSED
        numbers = self.fold_numbers(len(roles))
        for number, fold in zip(numbers, roles, strict=True):
            for role, purpose in ((TEST, "test"), (TRAIN, "train on")):
                if not (fold == role).any():
                    raise UserError(
                        f"Fold {number} of the split has no ratings to {purpose}. "
                        "Use fewer folds, a smaller split.reserve or more data."
                    )
        return Split(ratings, roles, numbers)

    def roles(self, ratings: Ratings, available: Bools, seed: int) -> Ints:
        """Folds x ratings. `available` marks the users who are not reserved."""
        raise NotImplementedError

    def roles_of_reserved(self, ratings: Ratings, reserved: Bools, seed: int) -> Ints:
        roles = self.roles(ratings, np.ones(ratings.n_users, dtype=bool), seed)
        roles[(roles == TEST) & ~ratings.per_rating(reserved)] = UNUSED
        return roles

    def fold_numbers(self, count: int) -> tuple[int, ...]:
        return tuple(range(count))

    def validation_fold(self, fold: Fold, seed: int) -> Fold:
        """A fold of the same kind, made of this fold's training ratings alone."""
        inner = self.replace(reserve=0, score_reserved=False)
        return next(iter(inner.split(fold.train.compact(), seed)))

    def warning(self, split: Split) -> str | None:
        """Advice, if few users can be tested."""
        return None

    def describe(self) -> str:
        """The protocol, as a phrase for a methods section."""
        raise NotImplementedError

    def _reserved_users(self, ratings: Ratings) -> Bools:
        order = np.random.default_rng([self.reserve_seed, 0]).permutation(ratings.n_users)
        return order < round(self.reserve * ratings.n_users)
