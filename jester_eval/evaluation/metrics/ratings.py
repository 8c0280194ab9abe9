"""Metrics of predicted ratings."""

import math

import numpy as np

from jester_eval.common.arrays import Floats
from jester_eval.common.errors import UserError
from jester_eval.evaluation.metrics.base import Metric
from jester_eval.evaluation.metrics.judged import JudgedRatings


class RatingMetric(Metric):
    """A mean over the held-out ratings. A subclass gives `measure`."""

    higher_is_better = False

    def validate(self) -> None:
        if self.list_size:
            raise UserError(f"{type(self).__name__} judges ratings, so it takes no list_size. Leave that out.")

    def measure(self, ratings: JudgedRatings) -> Floats:
        """Return one number for each held-out rating, or NaN to leave it out of the mean."""
        raise NotImplementedError

    def weights(self, ratings: JudgedRatings) -> Floats:
        """Return the weight of each held-out rating in the mean. By default all weigh the same."""
        return np.ones(len(ratings.actual))

    def sums(self, ratings: JudgedRatings) -> dict[str, Floats]:
        """Return what each held-out rating adds to the mean's numerator and denominator, by their columns' names."""
        values = self.checked(self.measure(ratings), len(ratings.actual), "rating")
        weights = np.asarray(self.weights(ratings), dtype=np.float64)
        if weights.shape != values.shape or not np.all(np.isfinite(weights) & (weights >= 0)):
            raise UserError(f"The weights of the metric {self.name} must be one number of 0 or more for each rating.")
        weights = np.where(np.isnan(values), 0, weights)
        return {self.sum_column: np.nan_to_num(values) * weights, self.count_column: weights}


class _Error(RatingMetric):
    """An error that counts every held-out rating once. Their number is the column `tested` of a run's tables."""

    bounds = (0, math.inf)
    count_column = "tested"

    def sums(self, ratings: JudgedRatings) -> dict[str, Floats]:
        return {self.sum_column: self.measure(ratings)}


class MeanSquaredError(_Error):
    """The mean of the squared errors."""

    name = "mse"
    label = "MSE"
    sum_column = "squared_error"

    def measure(self, ratings: JudgedRatings) -> Floats:
        return np.square(ratings.errors)


class RootMeanSquaredError(MeanSquaredError):
    """The square root of the mean squared error, which is in the unit of the ratings."""

    name = "rmse"
    label = "RMSE"
    root = True


class MeanAbsoluteError(_Error):
    """The mean size of the errors, whatever their sign."""

    name = "mae"
    label = "MAE"
    sum_column = "absolute_error"

    def measure(self, ratings: JudgedRatings) -> Floats:
        return np.abs(ratings.errors)
