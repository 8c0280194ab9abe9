"""A weighted mean of any models."""

from dataclasses import field, replace
from threading import Lock
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings, Task
from jester_eval.models.base import Model, as_model
from jester_eval.models.query import Query
from jester_eval.models.ranking.base import score_cells_as_listed
from jester_eval.models.scorers import Scorer


class Hybrid(Model):
    """Blends other models, its members, by a weighted mean.

    If they all predict ratings, so does the hybrid: it averages the members that have an answer. If any of them only
    ranks, so does the hybrid. Each member's scores for a user are then first standardised, to a mean of 0 and a
    standard deviation of 1 over the items, so that no member counts more because its numbers are larger.
    """

    members: Annotated[list[Any], Field(min_length=1)] = field(
        default_factory=lambda: ["item_cf_centered", "svd_ridge"]
    )
    """Each is a model's name, or a mapping of `name` or `_target_` and parameters."""
    weights: list[NonNegativeFloat] | None = None
    """One for each member. Null weighs the members equally."""
    seed: NonNegativeInt = 0

    def validate(self) -> None:
        self.members = [as_model(member, self.seed).replace() for member in self.members]
        if self.weights is not None and (len(self.weights) != len(self.members) or not any(self.weights)):
            raise UserError(f"model.weights needs {len(self.members)} numbers, one for each member, not all 0.")

    @property
    def predicts_ratings(self) -> bool:  # type: ignore[override]
        """Whether all members predict ratings."""
        return all(member.predicts_ratings for member in self.members)

    @property
    def folds_in(self) -> bool:  # type: ignore[override]
        """Whether all members can answer for new users."""
        return all(member.folds_in for member in self.members)

    @property
    def goes_by_history(self) -> bool:  # type: ignore[override]
        """Whether all members' answers follow from the given ratings alone."""
        return all(member.goes_by_history for member in self.members)

    @property
    def needs_times(self) -> bool:  # type: ignore[override]
        """Whether any member needs the times of the held-out ratings."""
        return any(member.needs_times for member in self.members)

    @property
    def search_space(self) -> dict[str, str | list[Any]]:  # type: ignore[override]
        """Try equal weights, and let each member in turn count two and five times as much as the others."""
        count = len(self.members)
        favoured = [
            [float(weight if n == member else 1) for n in range(count)] for weight in (2, 5) for member in range(count)
        ]
        return {"weights": [None, *favoured]}

    def seeded(self, seed: int) -> Self:
        """Pass the run's seed on to each member that was not given one of its own."""
        if "seed" in self.typed_keys:
            return self
        members = [m.replace(seed=seed) if getattr(m, "seed", None) == self.seed else m for m in self.members]
        return self.replace(seed=seed, members=members)

    def side_information(self) -> list[str]:
        return [used for member in self.fitted for used in member.side_information()]

    def holds_own_code(self) -> bool:
        return super().holds_own_code() or any(member.holds_own_code() for member in self.members)

    def tells_new_items_apart(self) -> bool:
        return any(member.tells_new_items_apart() for member in self.fitted)

    def caveat(self, ratings: Ratings, task: Task) -> str | None:
        return " ".join(filter(None, (member.caveat(ratings, task) for member in self.members))) or None

    def prepare(self, ratings: Ratings) -> None:
        for member in self.members:
            member.prepare(ratings)

    def fit(self, train: Ratings) -> Self:
        self.fitted = [member.replace().fit(train) for member in self.members]
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        if self.predicts_ratings:
            return self._mean_rating(given, users, items, None)
        return score_cells_as_listed(self, given, users, items)

    def predict_at_times(self, given: Ratings, users: Ints, items: Ints, times: Floats) -> Floats:
        if self.predicts_ratings:
            return self._mean_rating(given, users, items, times)
        return self.predict(given, users, items)

    def query_scorer(self, query: Query) -> Scorer | None:
        if self.predicts_ratings:
            return None
        whole_rows = replace(query, length=None)  # An item that one member ranks low can still make the list.
        return _blend([(_row_scorer(member, whole_rows), weight) for member, weight in self._weighted_members()])

    def similar_items(self) -> Scorer | None:
        """Blend the similarities of the members that have any, in the same way as scores."""
        scorers = [(member.similar_items(), weight) for member, weight in self._weighted_members()]
        present = [(scorer, weight) for scorer, weight in scorers if scorer is not None]
        return _blend(present) if present else None

    def _weighted_members(self) -> list[tuple[Model, float]]:
        weights = self.weights or [1.0] * len(self.fitted)
        return [(member, weight) for member, weight in zip(self.fitted, weights, strict=True) if weight]

    def _mean_rating(self, given: Ratings, users: Ints, items: Ints, times: Floats | None) -> Floats:
        totals, weights = np.zeros(len(users)), np.zeros(len(users))
        for member, weight in self._weighted_members():
            predictions = _predictions(member, given, users, items, times)
            answered = np.isfinite(predictions)
            totals += weight * np.where(answered, np.clip(predictions, *given.scale), 0)
            weights += weight * answered
        return np.divide(totals, weights, out=np.full(len(users), np.nan), where=weights > 0)


def _predictions(model: Model, given: Ratings, users: Ints, items: Ints, times: Floats | None) -> Floats:
    if times is not None and model.needs_times:
        return model.predict_at_times(given, users, items, times)
    return model.predict(given, users, items)


def _row_scorer(model: Model, query: Query) -> Scorer:
    """Return the model's own way to score whole rows, or else one that asks it for every cell."""
    if model.scores_whole_rows and (scorer := model.query_scorer(query)) is not None:
        return scorer
    n_items, lock = query.given.n_items, Lock()

    def scores(asking: Ints) -> Floats:
        users, items = np.repeat(asking, n_items), np.tile(np.arange(n_items, dtype=np.int32), len(asking))
        times = None if query.moments is None else query.moments[users]
        with lock:  # A user's own `predict` need not be safe in threads.
            return np.reshape(_predictions(model, query.given, users, items, times), (len(asking), n_items))

    return scores


def _blend(weighted_scorers: list[tuple[Scorer, float]]) -> Scorer:
    """Return the weighted mean of the standardised scores. A cell that no scorer answers stays unanswered."""
    total_weight = sum(weight for _, weight in weighted_scorers)

    def scores(rows: Ints) -> Floats:
        blend: Any = 0.0
        is_answered: Any = False
        for scorer, weight in weighted_scorers:
            block = scorer(rows)
            is_answered |= np.isfinite(block)
            blend += weight / total_weight * _standardised(block)
        return np.where(is_answered, blend, np.nan)

    return scores


def _standardised(block: Floats) -> Floats:
    """Give each row's scores a mean of 0 and a standard deviation of 1, or all 0 if they are equal.

    A cell with no answer gets its row's lowest score, since a list would put it last.
    """
    is_answered = np.isfinite(block)
    counts = np.maximum(is_answered.sum(axis=1, keepdims=True), 1)
    means = block.sum(axis=1, keepdims=True, where=is_answered, dtype=np.float64) / counts
    centred = np.where(is_answered, block - means, 0)
    deviations = np.sqrt(np.einsum("ui,ui->u", centred, centred)[:, None] / counts)
    centred /= np.where(deviations > 1e-9 * np.abs(means), deviations, np.inf)
    return np.where(is_answered, centred, centred.min(axis=1, keepdims=True))
