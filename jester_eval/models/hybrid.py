"""A weighted mean of any models."""

from dataclasses import field
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.models.base import Model, as_model


class Hybrid(Model):
    """r(u, i) = the weighted mean of the members' predictions, over the members that have an answer."""

    members: Annotated[list[Any], Field(min_length=1)] = field(
        default_factory=lambda: ["item_cf_centered", "svd_ridge"]
    )
    """Each is a model's name, or a mapping of `name` or `_target_` and parameters."""
    weights: list[NonNegativeFloat] | None = None
    """Null weighs the members equally."""
    seed: NonNegativeInt = 0

    def validate(self) -> None:
        self.members = [as_model(member, self.seed).replace() for member in self.members]
        if self.weights is not None and (len(self.weights) != len(self.members) or not any(self.weights)):
            raise UserError(f"model.weights needs {len(self.members)} numbers, one for each member, not all 0.")

    @property
    def folds_in(self) -> bool:  # type: ignore[override]
        return all(member.folds_in for member in self.members)

    def prepare(self, ratings: Ratings) -> None:
        for member in self.members:
            member.prepare(ratings)

    def fit(self, train: Ratings) -> Self:
        self.fitted = [member.replace().fit(train) for member in self.members]
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        totals, weights = np.zeros(len(users)), np.zeros(len(users))
        for member, weight in zip(self.fitted, self.weights or [1.0] * len(self.fitted), strict=True):
            predictions = member.predict(given, users, items)
            answered = np.isfinite(predictions)
            totals += weight * np.where(answered, np.clip(predictions, *given.scale), 0)
            weights += weight * answered
        return np.divide(totals, weights, out=np.full(len(users), np.nan), where=weights > 0)
