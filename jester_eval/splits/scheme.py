"""What a `split=` config makes: a rule for turning ratings into folds."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, NonNegativeInt

from jester_eval.common.arrays import Bools
from jester_eval.common.errors import UserError
from jester_eval.common.settings import Settings
from jester_eval.data import Ratings
from jester_eval.splits.split import TEST, TRAIN, UNUSED, Fold, Split

FoldCount = Annotated[int, Field(ge=2)]
Share = Annotated[float, Field(gt=0, lt=1)]


class Scheme(Settings):
    """A subclass writes `divide` and `describe`."""

    group: ClassVar[str] = "split"
    rival_settings: ClassVar[tuple[str, ...]] = ()
    """Settings that leave the held-out ratings as they are, and whose values compete on one leaderboard."""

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
        self.check_pair(ratings)
        reserved = self._reserved_users(ratings)
        if self.score_reserved:
            split = self.divide_reserved(ratings, reserved, seed)
        else:
            split = self.divide(ratings, ~reserved, seed)
            if reserved.any():
                split.roles[:, ratings.per_rating(reserved)] = UNUSED
        for number, roles in zip(split.fold_numbers, split.roles, strict=True):
            for role, purpose in ((TEST, "test"), (TRAIN, "train on")):
                if not (roles == role).any():
                    raise UserError(
                        f"Fold {number} of the split has no ratings to {purpose}. "
                        "Use fewer folds, a smaller split.reserve or more data."
                    )
        return split

    def divide(self, ratings: Ratings, available: Bools, seed: int) -> Split:
        """`available` marks the users who are not reserved."""
        raise NotImplementedError

    def describe(self) -> str:
        """The protocol, as a phrase for a methods section."""
        raise NotImplementedError

    def divide_reserved(self, ratings: Ratings, reserved: Bools, seed: int) -> Split:
        split = self.divide(ratings, np.ones(ratings.n_users, dtype=bool), seed)
        split.roles[(split.roles == TEST) & ~ratings.per_rating(reserved)] = UNUSED
        return split

    def check_pair(self, ratings: Ratings) -> None:
        if ratings.in_test_file is not None and ratings.in_test_file.any():
            raise UserError(
                f"split={self.name or type(self).__name__} would mix data.test into the training ratings. "
                "Add split=fixed, or leave data.test out."
            )

    def validation_fold(self, fold: Fold, seed: int) -> Fold:
        """A fold like this one, made of its training ratings alone."""
        try:
            if fold.validation is None:
                return next(iter(self.inner_scheme(fold).split(fold.train.compact(), seed)))
            held_out = fold.validation[fold.roles == TRAIN]
            if held_out.all() or not held_out.any():
                raise UserError("They have no earlier and later part. Use more data, or hold less out.")
            return Fold(fold.train, np.where(held_out, TEST, TRAIN))
        except UserError as error:
            raise UserError(
                f"A fold's training data are too few to spare some for tune or intervals: {error}"
            ) from None

    def inner_scheme(self, fold: Fold) -> "Scheme":
        """The scheme that draws a validation fold from that fold's training ratings."""
        return self.replace(reserve=0, score_reserved=False)

    def warning(self, split: Split) -> str | None:
        """Advice, if few users can be tested."""
        return None

    def _reserved_users(self, ratings: Ratings) -> Bools:
        order = np.random.default_rng([self.reserve_seed, 0]).permutation(ratings.n_users)
        return order < round(self.reserve * ratings.n_users)


def deal(count: int, what: str, folds: int, rng: np.random.Generator) -> Bools:
    """Folds x things, with each thing in one fold."""
    if folds > count:
        raise UserError(f"split.folds={folds} is more than the {count:,} {what}. Use fewer folds.")
    return rng.permutation(count) % folds == np.arange(folds)[:, None]
