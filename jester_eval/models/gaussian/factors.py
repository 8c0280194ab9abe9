"""A normal distribution with a low-rank covariance, for large, sparse or tiny data."""

from typing import Self

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.memory import require_memory
from jester_eval.common.progress import progress
from jester_eval.common.settings import Settings
from jester_eval.data import Ratings
from jester_eval.models.kernels.blocks import serial_blas
from jester_eval.models.kernels.posteriors import SparseRows, outer_products, packed, single, solve, unpacked
from jester_eval.models.kernels.products import cell_dots
from jester_eval.models.kernels.ridge import ridge_rows
from jester_eval.models.kernels.subspace import leading_axes

_ROUNDS = 15

# What is assumed of standardised ratings before any is seen. The first loading is the one on the user's offset.
_MEAN_VARIANCE, _OFFSET_LOADING_VARIANCE, _LOADING_VARIANCE = 0.12, 0.01, 0.004
_OFFSET_LOADING = 0.5
_NOISE_VARIANCE = 0.7
# How much evidence those assumptions are worth.
_PRIOR_ITEMS, _PRIOR_USERS, _PRIOR_RATINGS = 5, 50, 50

_HALF_WEIGHT_COUNT = 10
"""An item with this many ratings counts half in learning the items' prior."""
_RAREST_SHARE = 0.03
_FIRST_ITEM_DAMPING, _FIRST_USER_DAMPING = 5, 2.5


class FactorNormal(Settings):
    """Models standardised ratings as r(u, i) = m(i) + w(i) . z(u) + noise(i), with z(u) ~ N(0, I).

    This is factor analysis with missing cells, fitted by variational Bayes (Ilin and Raiko, 2010). Each item's (m, w)
    has a learnt normal prior, whose mean follows the item's popularity. So a rare item falls back on a typical mean
    and on the direction that all items share, which is the user's offset.
    """

    rank: PositiveInt = 16
    seed: NonNegativeInt = 0

    def fit(self, train: Ratings) -> Self:
        """Learn each item's mean, loadings and noise variance from standardised ratings."""
        n_bytes = (4 * train.n_users + 10 * train.n_items) * (self.rank + 2) ** 2 + 60 * len(train)
        require_memory(n_bytes, f"A covariance of rank {self.rank}", "Use gaussian with a lower model.rank.")
        with serial_blas():
            items, variances = self._fitted_items(train)
        # Having no rating yet says nothing of an item's popularity, so it stands for the item of a random rating.
        unrated, shares = train.item_counts == 0, train.item_counts / len(train)
        typical = shares @ items
        variances[unrated] = shares @ (variances + np.sum((items - typical) ** 2, axis=1))
        items[unrated] = typical
        self.means, self.loadings, self.noise = items[:, 0].copy(), items[:, 1:].copy(), variances
        return self

    def factors(self, given: Ratings) -> tuple[Floats, Floats]:
        """Return user and item vectors whose dot product is the expected deviation from the item's mean."""
        deviations = np.sqrt(self.noise)
        residuals = given.matrix((given.values - self.means[given.items]) / deviations[given.items])
        return ridge_rows(residuals, self.loadings, 1.0, 1 / deviations[:, None]), self.loadings

    def spread(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        """Return the standard deviation of each pair's rating, given the user's ratings.

        To save time, it works only with those users, the items that they rated, and `items`.
        """
        asked, rows = np.unique(users, return_inverse=True)
        known = given.matrix()[asked]
        needed = np.zeros(len(self.noise), dtype=bool)
        needed[items] = needed[known.indices] = True
        rank, rated, noise = self.loadings.shape[1], SparseRows.of(known[:, needed]), self.noise[needed]
        products, columns = outer_products(self.loadings[needed]), (np.cumsum(needed) - 1)[items]
        precisions = rated.sums(slice(0, len(rated)), single(products / noise[:, None])) + packed(np.eye(rank))
        _, covariances, _ = solve(precisions, np.zeros((len(rated), rank)))
        times_in_matrix = packed(2 - np.eye(rank)).astype(float)
        return np.sqrt(noise[columns] + cell_dots(covariances, products * times_in_matrix, rows, columns))

    def components(self, count: int) -> Floats:
        """Return at most `count` principal axes as columns, each scaled by its standard deviation."""
        return self.loadings @ np.linalg.eigh(self.loadings.T @ self.loadings)[1][:, ::-1][:, :count]

    def _fitted_items(self, train: Ratings) -> tuple[Floats, Floats]:
        """Run EM, and return each item's (m, w) and the variance of its ratings about m + w . z."""
        by_user, values = SparseRows.of(train.matrix()), single(train.values)
        by_item, order = by_user.transposed()
        item_values, squares = values[order], np.bincount(train.items, train.values**2, train.n_items)
        user_moments = outer_products(self._first_users(train))
        prior = _ItemPrior(train, len(unpacked(user_moments[0])))
        noise: Floats = np.full(train.n_items, _NOISE_VARIANCE)
        for remaining in progress(range(_ROUNDS)[::-1], "EM"):
            items, moments, errors = _update_items(by_item, item_values, user_moments, noise, prior)
            errors = np.maximum(errors + squares, 0)
            typical = (errors.sum() + _NOISE_VARIANCE * _PRIOR_ITEMS) / (len(train) + _PRIOR_ITEMS)
            noise = (errors + _PRIOR_RATINGS * typical) / (train.item_counts + _PRIOR_RATINGS)
            if remaining:
                prior.update(items, moments)
                weights = single(1 / noise[:, None])
                _update_users(by_user, values, items * weights, moments * weights, user_moments)
        uncertainty = moments @ packed(np.eye(items.shape[1])) - np.vecdot(items, items)
        return items.astype(float), noise + np.maximum(uncertainty, 0)

    def _first_users(self, train: Ratings) -> Floats:
        """Return the user vectors that EM starts from: a 1, the offset, and the residuals' components."""
        residuals = train.values - train.item_means(damping=_FIRST_ITEM_DAMPING)[train.items]
        offsets = train.user_means(residuals, _FIRST_USER_DAMPING)
        rest = train.matrix((residuals - train.per_rating(offsets)) / train.per_rating(train.user_counts**0.5))
        components = leading_axes(rest.T, self.rank - 1, np.random.default_rng(self.seed))
        return np.column_stack([np.ones(train.n_users), offsets / _OFFSET_LOADING, components * train.n_users**0.5])


class _ItemPrior:
    """The prior of an item's (m, w): N(covariates @ trend, covariance), with a 1 and popularity as covariates."""

    def __init__(self, train: Ratings, width: int) -> None:
        # Rare items would only echo the prior, and many items are little evidence if they share few users.
        counts = train.item_counts
        self.weights = counts / (counts + _HALF_WEIGHT_COUNT)
        self.weights *= train.n_users / (train.n_users + self.weights.sum())
        # No trend is carried beyond its evidence.
        fewest = np.quantile(counts, _RAREST_SHARE, weights=self.weights, method="inverted_cdf")
        popularity = np.log1p(np.maximum(counts, fewest))
        popularity -= np.average(popularity, weights=self.weights)
        self.covariates = np.column_stack([np.ones(len(counts)), popularity])
        self.first_covariance = np.diag([_MEAN_VARIANCE, _OFFSET_LOADING_VARIANCE] + [_LOADING_VARIANCE] * (width - 2))
        self.first_trend = np.zeros((2, width))
        self.first_trend[0, 1] = _OFFSET_LOADING
        self.trend: Floats = self.first_trend
        self.covariance: Floats = self.first_covariance

    def update(self, items: Floats, moments: Floats) -> None:
        weighted = self.covariates.T * self.weights
        gram, products = weighted @ self.covariates, weighted @ items
        self.trend = np.linalg.solve(gram + _PRIOR_ITEMS * np.eye(2), products + _PRIOR_ITEMS * self.first_trend)
        explained = self.trend.T @ products
        scatter = unpacked(self.weights @ moments) - explained - explained.T + self.trend.T @ gram @ self.trend
        self.covariance = (scatter + _PRIOR_ITEMS * self.first_covariance) / (self.weights.sum() + _PRIOR_ITEMS)


def _update_items(
    by_item: SparseRows, values: Floats, user_moments: Floats, noise: Floats, prior: _ItemPrior
) -> tuple[Floats, Floats, Floats]:
    """Take EM's step for the items.

    Return each item's posterior mean and second moment of (m, w), and its expected squared error minus the sum of its
    squared ratings.
    """
    width, whiten = len(prior.covariance), _whitening(user_moments)
    whiten_moments = packed(whiten @ unpacked(np.eye(user_moments.shape[1])) @ whiten.T)
    users = single(user_moments[:, :width] @ single(whiten.T))
    precision, weights = np.linalg.inv(prior.covariance), single(1 / noise[:, None])
    prior_targets = single(prior.covariates @ (prior.trend @ precision))
    items, errors = np.empty((len(by_item), width), np.float32), np.empty(len(by_item))
    moments = np.empty((len(by_item), user_moments.shape[1]), np.float32)
    times_in_matrix = packed(2 - np.eye(width))

    def update(rows: slice) -> None:
        grams, targets = by_item.sums(rows, user_moments) @ whiten_moments, by_item.sums(rows, users, values)
        items[rows], covariances, _ = solve(
            grams * weights[rows] + packed(precision), targets * weights[rows] + prior_targets[rows]
        )
        moments[rows] = covariances + outer_products(items[rows])
        errors[rows] = np.vecdot(moments[rows], grams * times_in_matrix) - 2 * np.vecdot(items[rows], targets)

    by_item.in_blocks(update)
    return items, moments, errors


def _update_users(by_user: SparseRows, values: Floats, items: Floats, item_moments: Floats, moments: Floats) -> None:
    """Take EM's step for the users: set `moments` to the posterior second moment of each user's (1, z).

    `items` and `item_moments` must already be divided by each item's noise variance.
    """
    width, loadings = items.shape[1], single(items[:, 1:])

    def update(rows: slice) -> None:
        sums = by_user.sums(rows, item_moments)
        targets = by_user.sums(rows, loadings, values) - sums[:, 1:width]
        users, covariances, _ = solve(sums[:, width:] + packed(np.eye(width - 1)), targets)
        moments[rows, 1:width] = users
        moments[rows, width:] = covariances + outer_products(users)

    by_user.in_blocks(update)


def _whitening(moments: Floats) -> Floats:
    """Return the linear map that gives the users' z zero mean and unit covariance. It saves EM many rounds."""
    total = unpacked(moments.sum(axis=0, dtype=float))
    return np.linalg.inv(
        np.linalg.cholesky((total + _PRIOR_USERS * np.eye(len(total))) / (len(moments) + _PRIOR_USERS))
    )
