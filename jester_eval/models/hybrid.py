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
        if rankers := [member.label for member in self.members if not member.predicts_ratings]:
            raise UserError(f"A hybrid averages ratings, and {rankers[0]} gives scores. Leave it out.")
        if self.weights is not None and (len(self.weights) != len(self.members) or not any(self.weights)):
            raise UserError(f"model.weights needs {len(self.members)} numbers, one for each member, not all 0.")

    @property
    def folds_in(self) -> bool:  # type: ignore[override]
        return all(member.folds_in for member in self.members)

    @property
    def needs_times(self) -> bool:  # type: ignore[override]
        return any(member.needs_times for member in self.members)

    @property
    def search_space(self) -> dict[str, str | list[Any]]:  # type: ignore[override]
        """Equal weights, and each member in turn counting more."""
        count = len(self.members)
        favoured = [
            [float(weight if n == member else 1) for n in range(count)] for weight in (2, 5) for member in range(count)
        ]
        return {"weights": [None, *favoured]}

    def seeded(self, seed: int) -> Self:
        if "seed" in self.typed_keys:
            return self
        followers = [m.replace(seed=seed) if getattr(m, "seed", None) == self.seed else m for m in self.members]
        return self.replace(seed=seed, members=followers)

    def side_information(self) -> list[str]:
        return [used for member in self.fitted for used in member.side_information()]

    def prepare(self, ratings: Ratings) -> None:
        for member in self.members:
            member.prepare(ratings)

    def fit(self, train: Ratings) -> Self:
        self.fitted = [member.replace().fit(train) for member in self.members]
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        return self._mean(given, users, items, None)

    def predict_at_times(self, given: Ratings, users: Ints, items: Ints, times: Floats) -> Floats:
        return self._mean(given, users, items, times)

    def _mean(self, given: Ratings, users: Ints, items: Ints, times: Floats | None) -> Floats:
        totals, weights = np.zeros(len(users)), np.zeros(len(users))
        for member, weight in zip(self.fitted, self.weights or [1.0] * len(self.fitted), strict=True):
            timed = times is not None and member.needs_times
            predictions = (
                member.predict_at_times(given, users, items, times) if timed else member.predict(given, users, items)
            )
            answered = np.isfinite(predictions)
            totals += weight * np.where(answered, np.clip(predictions, *given.scale), 0)
            weights += weight * answered
        return np.divide(totals, weights, out=np.full(len(users), np.nan), where=weights > 0)
