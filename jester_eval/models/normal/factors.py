"""A normal distribution with a low-rank covariance, for large, sparse or tiny data."""

from __future__ import annotations

from typing import Self

import numpy as np
import scipy
from pydantic import NonNegativeInt, PositiveInt

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.memory import require_memory
from jester_eval.common.progress import progress
from jester_eval.data import Ratings
from jester_eval.models.base import Model
from jester_eval.models.kernels.blocks import blocks, in_threads
from jester_eval.models.kernels.products import cell_dots, is_dense, row_view
from jester_eval.models.kernels.ridge import equal_length_rows, ridge_rows

_ROUNDS = 15
_PRIOR_ITEMS = 5
_PRIOR_USERS = 50
_PRIOR_RATINGS = 50
_BLOCK_CELLS = 500_000


class FactorNormal(Model):
    """Standardised r(u, i) = m(i) + w(i) . z(u) + noise(i), with z(u) ~ N(0, I), fitted by variational Bayes.

    Each item's (m, w) has a learnt normal prior, whose mean follows the item's popularity. So a rare item
    falls back on a typical mean and on the direction that all items share, which is the user's offset.
    """

    rank: PositiveInt = 16
    seed: NonNegativeInt = 0

    def fit(self, train: Ratings) -> Self:
        n_bytes = (12 * train.n_users + 40 * train.n_items) * (self.rank + 1) ** 2 + 60 * len(train)
        require_memory(n_bytes, f"A covariance of rank {self.rank}", "Use gaussian with a lower model.rank.")
        rated, values = train.matrix(np.ones(len(train), np.float32)), train.matrix(train.values.astype(np.float32))
        raters, item_values = rated.T.tocsr(), values.T.tocsr()
        squares = np.bincount(train.items, train.values**2, train.n_items)
        say = _say_in_prior(train)
        traits = _traits(train.item_counts, say)
        users = self._first_users(train)
        user_moments = _outer(users)
        width = users.shape[1]
        default_prior = np.diag([0.12, 0.01] + [0.004] * (width - 2))
        default_trend = np.zeros((2, width))
        default_trend[0, 1] = 0.5
        prior: Floats = default_prior
        trend: Floats = default_trend
        noise: Floats = np.full(train.n_items, 0.7)
        for remaining in progress(range(_ROUNDS)[::-1], "EM"):
            whiten = _whitening(user_moments)
            sums, targets = whiten @ _sum_symmetric(raters, user_moments) @ whiten.T, item_values @ users @ whiten.T
            prior_precision = np.linalg.inv(prior)
            doubts = _inverses(sums / noise[:, None, None] + prior_precision)
            items = _apply(doubts, targets / noise[:, None] + traits @ trend @ prior_precision)
            item_moments = doubts + _outer(items)
            errors = squares - 2 * np.vecdot(items, targets) + np.einsum("ijk,ijk->i", item_moments, sums)
            typical = (errors.sum() + 0.7 * _PRIOR_ITEMS) / (len(train) + _PRIOR_ITEMS)
            noise = (errors + _PRIOR_RATINGS * typical) / (train.item_counts + _PRIOR_RATINGS)
            if not remaining:
                break
            gram = (traits.T * say) @ traits + _PRIOR_ITEMS * np.eye(2)
            trend = np.linalg.solve(gram, (traits.T * say) @ items + _PRIOR_ITEMS * default_trend)
            scatter = np.tensordot(say, doubts + _outer(items - traits @ trend), 1)
            prior = (scatter + _PRIOR_ITEMS * default_prior) / (say.sum() + _PRIOR_ITEMS)
            users, user_moments = _users(rated, values, items / noise[:, None], item_moments / noise[:, None, None])
        self.means, self.loadings = items[:, 0].copy(), items[:, 1:].copy()
        self.noise = noise + np.trace(doubts, axis1=1, axis2=2)
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        deviations = np.sqrt(self.noise)
        residuals = given.matrix((given.values - self.means[given.items]) / deviations[given.items])
        tastes = ridge_rows(residuals, self.loadings / deviations[:, None], 1.0)
        return self.means[items] + cell_dots(tastes, self.loadings, users, items)

    def spread(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        rank = self.loadings.shape[1]
        whitened = self.loadings / np.sqrt(self.noise)[:, None]
        doubts = np.tile(np.eye(rank), (given.n_users, 1, 1))
        for rows, entries in equal_length_rows(given.starts, rank):
            seen = whitened[given.items[entries]]
            doubts[rows] = np.linalg.inv(seen.mT @ seen + np.eye(rank))
        products = _outer(self.loadings).reshape(given.n_items, -1)
        return np.sqrt(self.noise[items] + cell_dots(doubts.reshape(given.n_users, -1), products, users, items))

    def components(self, count: int) -> Floats:
        """Items x at most `count`: the leading principal axes, each as long as its standard deviation."""
        return self.loadings @ np.linalg.eigh(self.loadings.T @ self.loadings)[1][:, ::-1][:, :count]

    def _first_users(self, train: Ratings) -> Floats:
        """For each user a 1, their offset, and the leading components of what the offset leaves."""
        residuals = train.values - train.item_means(damping=5)[train.items]
        offsets = train.user_means(residuals, 2.5)
        rest = train.matrix((residuals - train.per_rating(offsets)) / train.per_rating(train.user_counts**0.5))
        rank = min(self.rank - 1, train.n_users, train.n_items)
        basis = np.random.default_rng(self.seed).normal(size=(train.n_users, rank))
        for _ in range(4):
            basis = np.linalg.qr(rest @ (rest.T @ basis))[0]
        return np.column_stack([np.ones(train.n_users), offsets / 0.5, basis * train.n_users**0.5]).astype(np.float32)


def _say_in_prior(train: Ratings) -> Floats:
    """Rare items would only echo the prior, and many items are little evidence if they share few users."""
    say = train.item_counts / (train.item_counts + 10)
    return say * train.n_users / (train.n_users + say.sum())


def _traits(counts: Ints, say: Floats) -> Floats:
    """For each item a 1 and its popularity, which is clipped so that no trend is carried beyond its evidence."""
    popularity = np.log1p(np.maximum(counts, np.quantile(counts, 0.03, weights=say, method="inverted_cdf")))
    return np.column_stack([np.ones(len(counts)), popularity - np.average(popularity, weights=say)])


def _whitening(moments: Floats) -> Floats:
    """The map that gives users' z zero mean and unit covariance. Without it, EM takes many rounds to get there."""
    total = moments.sum(axis=0, dtype=float) + _PRIOR_USERS * np.eye(moments.shape[1])
    return np.linalg.inv(np.linalg.cholesky(total / (len(moments) + _PRIOR_USERS)))


def _users(
    rated: scipy.sparse.csr_array, values: scipy.sparse.csr_array, items: Floats, item_moments: Floats
) -> tuple[Floats, Floats]:
    """The posterior mean and second moment of each user's (1, z), from items' moments divided by their noise."""
    moments = _sum_symmetric(rated, item_moments)
    users = values @ items.astype(np.float32)

    def update(rows: slice) -> None:
        doubts = np.linalg.inv(moments[rows, 1:, 1:] + np.eye(users.shape[1] - 1))
        users[rows, 1:] = _apply(doubts, users[rows, 1:] - moments[rows, 1:, 0])
        users[rows, 0] = 1
        moments[rows] = _outer(users[rows])
        moments[rows, 1:, 1:] += doubts

    list(in_threads(update, blocks(len(users), moments[0].size, _BLOCK_CELLS)))
    return users, moments


def _sum_symmetric(chosen: scipy.sparse.csr_array, matrices: Floats) -> Floats:
    """For each row, the sum of the matrices that its cells name. Only one triangle is added up."""
    rows, columns = np.triu_indices(matrices.shape[1])
    places = np.empty(matrices.shape[1:], dtype=int)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    triangles = np.ascontiguousarray(matrices[:, rows, columns], dtype=np.float32)
    sums, dense = np.empty((chosen.shape[0], *places.shape), np.float32), is_dense(chosen)

    def add(part: slice) -> None:
        block = row_view(chosen, part)
        sums[part] = ((block.toarray() if dense else block) @ triangles).take(places, axis=1)

    parts = blocks(len(sums), max(places.size, chosen.shape[1] // 4 if dense else 0), _BLOCK_CELLS)
    list(in_threads(add, parts))
    return sums


def _inverses(matrices: Floats) -> Floats:
    parts = [matrices[rows] for rows in blocks(len(matrices), matrices[0].size, _BLOCK_CELLS)]
    return np.concatenate(list(in_threads(np.linalg.inv, parts)))


def _outer(vectors: Floats) -> Floats:
    return vectors[:, :, None] * vectors[:, None, :]


def _apply(matrices: Floats, vectors: Floats) -> Floats:
    return np.einsum("njk,nk->nj", matrices, vectors)
