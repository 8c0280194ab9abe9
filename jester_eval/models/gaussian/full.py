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
    """Models a user's standardised ratings as a draw from N(m, S), with a full covariance matrix S."""

    shrinkage: PositiveFloat = 1000.0

    def fit(self, train: Ratings) -> Self:
        """Learn m and S by EM. Each round shrinks S toward a covariance of a few factors plus noise."""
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
            covariance = _positive_definite(weight * _few_factors(scatter) + (1 - weight) * scatter)
        self.covariance: Floats = np.zeros((train.n_items, train.n_items))
        self.covariance[np.ix_(rated_items, rated_items)] = covariance
        if len(rated_items) < train.n_items:
            self._make_typical(train.item_counts == 0, train.item_counts / len(train))
        return self

    def _make_typical(self, unrated: Bools, shares: Floats) -> None:
        """Give each unrated item the mean and covariances of a typical item, and noise of its own.

        The typical item is the average of all items, weighted by their `shares` of the ratings.
        """
        mean, variances = shares @ self.means, self.covariance.diagonal().copy()
        with_others = (self.covariance @ shares - variances * shares) / (1 - shares)
        with_others[unrated] = shares @ with_others
        self.covariance[unrated], self.covariance[:, unrated] = with_others, with_others[:, None]
        variances[unrated] = shares @ (variances + (self.means - mean) ** 2)
        np.fill_diagonal(self.covariance, variances)
        self.means[unrated], self.covariance = mean, _positive_definite(self.covariance)

    def factors(self, given: Ratings) -> tuple[Floats, Floats]:
        """Return user and item vectors whose dot product is the expected deviation from the item's mean."""
        residuals = given.values - self.means[given.items]
        weights = np.zeros((given.n_users, given.n_items))
        for rows, entries in equal_length_rows(given.starts, given.n_items):
            seen = given.items[entries]
            solved = np.linalg.solve(_submatrices(self.covariance, seen), residuals[entries][:, :, None])
            weights[rows[:, None], seen] = solved[:, :, 0]
        return weights, self.covariance

    def spread(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        """Return the standard deviation of each pair's rating, given the user's ratings."""
        explained = np.zeros((given.n_users, given.n_items))
        for rows, entries in equal_length_rows(given.starts, given.n_items):
            seen = given.items[entries]
            links = self.covariance[seen]
            explained[rows] = np.einsum(
                "ugi,ugi->ui", np.linalg.inv(_submatrices(self.covariance, seen)) @ links, links
            )
        return np.sqrt(np.maximum(self.covariance.diagonal()[items] - explained[users, items], _TINY))

    def components(self, count: int) -> Floats:
        """Return at most `count` principal axes as columns, each scaled by its standard deviation."""
        values, vectors = np.linalg.eigh(self.covariance)
        return (vectors * np.sqrt(values - values[0]))[:, ::-1][:, :count]


def _submatrices(matrix: Floats, chosen: Ints) -> Floats:
    """Return `matrix[c][:, c]` for each row c of `chosen`."""
    return matrix.take(chosen[:, :, None] * len(matrix) + chosen[:, None, :])


def _pairwise_covariance(residuals: Floats, rated: Floats) -> Floats:
    """Estimate the covariance that EM starts from, using the users who rated both items of a pair.

    Entries that rest on few users are shrunk toward the average variance or covariance.
    """
    products, pairs = (residuals.T @ residuals).astype(float), rated.T @ rated
    average = np.full(pairs.shape, products.sum() / pairs.sum())
    np.fill_diagonal(average, products.trace() / pairs.trace())
    return _few_factors(_positive_definite((products + _PRIOR_PAIRS * average) / (pairs + _PRIOR_PAIRS)))


def _improve_fill(filled: Floats, gaps: Floats, precision: Floats) -> None:
    """Move each missing rating toward its conditional mean, by conjugate gradients for all users at once."""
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
    """Return the conditional covariance of each two missing ratings, averaged over users who lack both.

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
    """Approximate the covariance by a few factors plus noise. The variances stay as they are."""
    deviations = np.sqrt(np.maximum(covariance.diagonal(), _LEAST_VARIANCE))
    scales = np.outer(deviations, deviations)
    values, vectors = np.linalg.eigh(covariance / scales)
    rank = min(_TARGET_RANK, len(values) // 3)
    rest = len(values) - rank
    common = (vectors[:, rest:] * (values[rest:] - values[:rest].mean())) @ vectors[:, rest:].T
    np.fill_diagonal(common, 1)
    return common * scales


def _positive_definite(covariance: Floats) -> Floats:
    """Make the covariance positive definite, by raising any eigenvalue that is too small."""
    values, vectors = np.linalg.eigh(covariance)
    return (vectors * np.maximum(values, _LEAST_VARIANCE)) @ vectors.T
