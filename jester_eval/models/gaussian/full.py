"""A normal distribution with a free covariance, for a small catalogue that is densely rated."""

from typing import Self

import numpy as np
from pydantic import PositiveFloat

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.common.settings import Settings
from jester_eval.data import Ratings
from jester_eval.models.kernels.ridge import equal_length_rows

_ROUNDS = 3
_SAMPLED_PATTERNS = 150
_GRADIENT_STEPS = 3
_TARGET_RANK = 8
_LEAST_VARIANCE = 1e-3
_PRIOR_PAIRS = 20
_TINY = 1e-20


class FullNormal(Settings):
    """Standardised ratings r ~ N(m, S). Each round of EM shrinks S toward a few factors plus noise."""

    shrinkage: PositiveFloat = 1000.0

    def fit(self, train: Ratings) -> Self:
        rated_items = np.flatnonzero(train.item_counts)
        is_rated = train.matrix(np.ones(len(train), dtype=bool)).toarray().take(rated_items, axis=1)
        gaps = (~is_rated).astype(np.float32)
        self.means = train.item_means(damping=1)
        residuals = train.values - self.means[train.items]
        filled = train.matrix(residuals.astype(np.float32)).toarray().take(rated_items, axis=1)
        covariance = _pairwise_covariance(filled, 1 - gaps)
        gap_pairs = gaps.T @ gaps
        weight = self.shrinkage / (self.shrinkage + train.n_users)
        for _ in range(_ROUNDS):
            precision = np.linalg.inv(covariance)
            _improve_fill(filled, gaps, precision.astype(np.float32))
            shift = filled.mean(axis=0)
            filled -= shift
            self.means[rated_items] += shift
            scatter = (filled.T @ filled + gap_pairs * _gap_covariance(gaps, precision)) / train.n_users
            covariance = _positive(weight * _few_factors(scatter) + (1 - weight) * scatter)
        self.covariance: Floats = np.zeros((train.n_items, train.n_items))
        self.covariance[np.ix_(rated_items, rated_items)] = covariance
        if len(rated_items) < train.n_items:
            self._make_typical(train.item_counts == 0, train.item_counts / len(train))
        return self

    def _make_typical(self, unrated: Bools, shares: Floats) -> None:
        """An unrated item stands for the item of a random rating, with noise of its own."""
        mean, variances = shares @ self.means, self.covariance.diagonal().copy()
        with_others = (self.covariance @ shares - variances * shares) / (1 - shares)
        with_others[unrated] = shares @ with_others
        self.covariance[unrated], self.covariance[:, unrated] = with_others, with_others[:, None]
        variances[unrated] = shares @ (variances + (self.means - mean) ** 2)
        np.fill_diagonal(self.covariance, variances)
        self.means[unrated], self.covariance = mean, _positive(self.covariance)

    def factors(self, given: Ratings) -> tuple[Floats, Floats]:
        """A vector for each user and for each item, whose product is the expected deviation from the item's mean."""
        residuals = given.values - self.means[given.items]
        weights = np.zeros((given.n_users, given.n_items))
        for rows, entries in equal_length_rows(given.starts, given.n_items):
            seen = given.items[entries]
            solved = np.linalg.solve(_submatrices(self.covariance, seen), residuals[entries][:, :, None])
            weights[rows[:, None], seen] = solved[:, :, 0]
        return weights, self.covariance

    def spread(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        explained = np.zeros((given.n_users, given.n_items))
        for rows, entries in equal_length_rows(given.starts, given.n_items):
            seen = given.items[entries]
            links = self.covariance[seen]
            explained[rows] = np.einsum(
                "ugi,ugi->ui", np.linalg.inv(_submatrices(self.covariance, seen)) @ links, links
            )
        return np.sqrt(np.maximum(self.covariance.diagonal()[items] - explained[users, items], _TINY))

    def components(self, count: int) -> Floats:
        """Items x at most `count`: the leading principal axes, each as long as its standard deviation."""
        values, vectors = np.linalg.eigh(self.covariance)
        return (vectors * np.sqrt(values - values[0]))[:, ::-1][:, :count]


def _submatrices(matrix: Floats, chosen: Ints) -> Floats:
    """matrix[c][:, c] for each row c of `chosen`."""
    return matrix.take(chosen[:, :, None] * len(matrix) + chosen[:, None, :])


def _pairwise_covariance(residuals: Floats, rated: Floats) -> Floats:
    """The start for EM. Items and pairs that few users rated lean on the average variance and covariance."""
    products, pairs = (residuals.T @ residuals).astype(float), rated.T @ rated
    average = np.full(pairs.shape, products.sum() / pairs.sum())
    np.fill_diagonal(average, products.trace() / pairs.trace())
    return _few_factors(_positive((products + _PRIOR_PAIRS * average) / (pairs + _PRIOR_PAIRS)))


def _improve_fill(filled: Floats, gaps: Floats, precision: Floats) -> None:
    """Move every gap toward its conditional mean, by conjugate gradients for all users at once."""
    residual = -(filled @ precision) * gaps
    direction, squared_norm = residual.copy(), np.vecdot(residual, residual)
    for _ in range(_GRADIENT_STEPS):
        curvature = (direction @ precision) * gaps
        step = (squared_norm / (np.vecdot(direction, curvature) + _TINY))[:, None]
        filled += step * direction
        residual -= step * curvature
        previous, squared_norm = squared_norm, np.vecdot(residual, residual)
        direction = residual + (squared_norm / (previous + _TINY))[:, None] * direction


def _gap_covariance(gaps: Floats, precision: Floats) -> Floats:
    """The conditional covariance of two gaps, averaged over a sample of the users who have both.

    It depends on where a user's gaps are but not on the ratings, and only weakly, so a sample is enough.
    """
    sample = gaps[:: max(1, len(gaps) // _SAMPLED_PATTERNS)]
    total = np.diag(1 / precision.diagonal())
    for pattern in sample:
        missing = np.flatnonzero(pattern)
        cells = missing[:, None] * len(precision) + missing
        total.ravel()[cells] += np.linalg.inv(precision.take(cells))
    return total / np.maximum(sample.T @ sample + np.eye(len(precision)), 1)


def _few_factors(covariance: Floats) -> Floats:
    """The leading components less the noise in them, with the variances left as they were."""
    deviations = np.sqrt(np.maximum(covariance.diagonal(), _LEAST_VARIANCE))
    scales = np.outer(deviations, deviations)
    values, vectors = np.linalg.eigh(covariance / scales)
    rank = min(_TARGET_RANK, len(values) // 3)
    rest = len(values) - rank
    common = (vectors[:, rest:] * (values[rest:] - values[:rest].mean())) @ vectors[:, rest:].T
    np.fill_diagonal(common, 1)
    return common * scales


def _positive(covariance: Floats) -> Floats:
    values, vectors = np.linalg.eigh(covariance)
    return (vectors * np.maximum(values, _LEAST_VARIANCE)) @ vectors.T
