"""Predicting from the items' texts and features, which even an item that nobody has rated has."""

from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from pydantic import PositiveFloat

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.models.content import vectors
from jester_eval.models.factors.base import FactorModel
from jester_eval.models.gaussian.units import centre_and_unit
from jester_eval.models.kernels.ridge import ridge_rows
from jester_eval.models.scorers import Factors
from jester_eval.models.similarity import cosines_of

_DAMPING = 5.0
_MEAN_PENALTIES = np.geomspace(0.3, 3000, 17)
_PRIOR_RATINGS = 10


class Content(FactorModel):
    """Predicts ratings from the items' texts and features, by ridge regression.

    r(u, i) = m(i) + b(u) + w(u) . x(i), where x(i) encodes the item's text, that text's length and its features.
    m(i) is the item's mean, damped toward a ridge regression of all items' means on x. b(u) is the user's damped mean
    residual, and w(u) is a ridge fit to what is left.

    Some users choose items that are better than their features suggest. On an item that nobody has rated they are
    expected to choose as well again, so there b(u) gains the damped mean by which their items beat the regression.
    """

    goes_by_history: ClassVar[bool] = True
    search_space: ClassVar = {"penalty": "log(1,100)"}

    penalty: PositiveFloat = 5.0
    """The ridge penalty on a user's tastes w(u)."""
    embedding: str | Path | None = None
    """A sentence embedding in place of TF-IDF: an ONNX model's name on the Hugging Face hub, or its folder."""

    def prepare(self, ratings: Ratings) -> None:
        if not vectors.item_information(ratings):
            raise UserError(
                "content needs the items' texts or features, and this data has none. Add data.texts=FILE, with the "
                "columns item and text, or data.items=FILE, or leave this model out."
            )
        vectors.prepare(ratings.item_features, self.embedding)

    def fit(self, train: Ratings) -> Self:
        self.vectors = vectors.encoded(train.item_features, train.n_items, self.embedding)
        self.used, self.is_rated = vectors.item_information(train), train.item_counts > 0
        expected, self.mean_penalty = _expected_means(train, self.vectors)
        self.surplus = train.item_means(train.values - expected[train.items], _DAMPING)
        self.means = expected + self.surplus
        squares = (
            np.sum((train.values - self.means[train.items]) ** 2) + _PRIOR_RATINGS * centre_and_unit(train)[1] ** 2
        )
        self.variance = float(squares / (len(train) + _PRIOR_RATINGS))
        self.unrated_variance = float(np.mean(self.surplus[train.items] ** 2))
        return self

    def list_scorer(self, given: Ratings) -> Factors:
        offsets, residuals = self._offsets(given)
        choice_quality = given.user_means(self.surplus[given.items], _DAMPING)
        tastes = ridge_rows(given.matrix(residuals), self.vectors, self.penalty)
        return Factors(
            np.column_stack([np.ones(given.n_users), offsets, choice_quality, tastes]),
            np.column_stack([self.means, np.ones(given.n_items), ~self.is_rated, self.vectors]),
        )

    def spread(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        squares = self._offsets(given)[1] ** 2
        variances = self.variance + given.user_means(squares - self.variance, _PRIOR_RATINGS)
        return np.sqrt(variances[users] + self.unrated_variance * ~self.is_rated[items])

    def side_information(self) -> list[str]:
        return self.used

    def facts(self) -> dict[str, float]:
        return {"dimensions": self.vectors.shape[1], "mean_penalty": self.mean_penalty}

    def similar_items(self) -> Factors:
        return cosines_of(self.vectors)

    def _offsets(self, given: Ratings) -> tuple[Floats, Floats]:
        """Return each user's b(u), and what is left of each rating after m(i) and b(u)."""
        residuals = given.values - self.means[given.items]
        offsets = given.user_means(residuals, _DAMPING)
        return offsets, residuals - given.per_rating(offsets)


def _expected_means(train: Ratings, features: Floats) -> tuple[Floats, float]:
    """Predict each item's mean from its features. Also return the ridge penalty, chosen by leave-one-out error.

    An item's weight is its number of ratings, as it is in the error on a test set.
    """
    rated, mean = train.item_counts > 0, train.values.mean()
    shares = train.item_counts[rated] / len(train)
    features = features - shares @ features[rated]
    roots = np.sqrt(shares / (shares @ shares))
    design, targets = roots[:, None] * features[rated], roots * (train.item_means()[rated] - mean)
    eigenvalues, axes = np.linalg.eigh(design.T @ design)
    design = design @ axes
    inverses = 1 / (eigenvalues[:, None] + _MEAN_PENALTIES)
    slopes = inverses * (targets @ design)[:, None]
    leverages = shares[:, None] + design**2 @ inverses
    errors = (targets[:, None] - design @ slopes) / np.maximum(1 - leverages, 1e-9)
    chosen = np.argmin(np.sum(errors**2, axis=0))
    return mean + features @ (axes @ slopes[:, chosen]), float(_MEAN_PENALTIES[chosen])
