"""The cheap recommenders whose scores `best_list` combines."""

from __future__ import annotations

from typing import Self

import numpy as np
import scipy
from pydantic import NonNegativeInt

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.data import Ratings
from jester_eval.models.factors.als import ALS
from jester_eval.models.kernels.blocks import blocks, in_threads
from jester_eval.models.kernels.products import row_view, with_data
from jester_eval.models.kernels.spectrum import truncated_svd
from jester_eval.models.ranking.base import Ranker
from jester_eval.models.ranking.ease import ease_weights, indicator
from jester_eval.models.ranking.reranker import Shortlists

SHORTLIST = 100
HEAD_ITEMS = 5000
"""EASE is dense, so it covers only this many of the most rated items. The other signals cover all."""
PLAIN_PENALTY = 1500.0
BALANCED_PENALTY = 5.0
"""For a matrix whose columns have a mean squared length of 1."""
WALK_NEIGHBOURS = 300
SVD_RANKS = (6, 12, 20, 32, 64)
SHORTLISTING_RANK = 12
_PRIOR_RATINGS = 3
"""An item's rates and means are damped as if it had this many more ratings."""
_POPULARITY_WEIGHT = 1e-3


class Signals(Ranker):
    """Fits four kinds of scores, each of which takes a new user.

    - EASE, plain and balanced (with busy users and popular items scaled down), from rated and from liked items.
    - A random walk from a rated item through a user to a liked item (P3: Cooper and others, 2014).
    - The projection on the leading singular vectors (PureSVD: Cremonesi and others, 2010), at several ranks.
    - The taste part of `als`, which alone reads how high the ratings are.
    """

    seed: NonNegativeInt = 0

    def fit(self, train: Ratings) -> Self:
        super().fit(train := train.compact())
        rated, liked = indicator(train), indicator(self.liked(train))
        self.head = np.sort(np.argsort(-train.item_counts, kind="stable")[: min(HEAD_ITEMS, self.rated.sum())])
        user_scales, item_scales = train.user_counts**-0.25, (train.item_counts + _PRIOR_RATINGS) ** -0.5
        self.plain = ease_weights(scipy.sparse.vstack([rated, liked], format="csr")[:, self.head], PLAIN_PENALTY)
        self.balanced = _balanced_ease(rated[:, self.head], user_scales, item_scales[self.head])
        walks = _likeliest_walks(rated, liked)
        self.walks = [walks.data, walks.indices, walks.indptr]
        self.svd_scales = np.sqrt(item_scales)
        self.vectors = truncated_svd(_scaled(rated + liked, user_scales, self.svd_scales), max(SVD_RANKS)).vectors
        self.als = None if train.implicit else ALS(rank=8, iterations=4, seed=self.seed).fit(train)
        # All are relative, so that they mean the same after a fit on more ratings.
        counts, busyness = train.item_counts + 1, np.log(train.user_counts / train.user_counts.mean())
        self.item_traits = np.column_stack(
            [
                np.log(counts / counts.mean()),
                train.item_means(self.is_liked(train) - self.is_liked(train).mean(), _PRIOR_RATINGS),
                train.item_means(train.per_rating(busyness), _PRIOR_RATINGS),
            ]
        )
        return self


class Shortlister:
    """Draws up the shortlists of the users in `given`, with the features that the reranker reads."""

    def __init__(self, signals: Signals, given: Ratings) -> None:
        self.signals, liked = signals, signals.liked(given)
        self.rated, self.liked = indicator(given), indicator(liked)
        self.walks = scipy.sparse.csr_array(tuple(signals.walks), (given.n_items, given.n_items))
        self.item_vectors = signals.vectors / signals.svd_scales[:, None]
        self.user_vectors = (self.rated + self.liked) @ (signals.vectors * signals.svd_scales[:, None])
        self.tastes = signals.als.tastes(given) / signals.als.unit if signals.als else None
        self.head_places = np.full(given.n_items, -1)
        self.head_places[signals.head] = np.arange(len(signals.head))
        self.prior = np.where(signals.rated, _POPULARITY_WEIGHT * signals.popularity(), -np.inf).astype(np.float32)
        mean_popularity = given.user_means(signals.item_traits[given.items, 0], damping=1)
        like_rate = (liked.user_counts + 1) / (given.user_counts + 2)
        self.user_traits = np.column_stack([np.log1p(given.user_counts), like_rate, mean_popularity])

    def __call__(self, users: Ints) -> tuple[Shortlists, Floats]:
        """Also each user's rough score for every item: a blend of the signals that needs no learning."""
        signals, rated, liked = self.signals, self.rated[users], self.liked[users]
        inputs = [matrix[:, signals.head] for matrix in (liked, rated)]
        ease = [rows @ weights for rows in inputs for weights in (signals.plain, signals.balanced)]
        starts = rated + liked
        walk = (_scaled(starts, 1 / np.maximum(starts.sum(axis=1), 1)).astype(np.float32) @ self.walks).toarray()
        vectors, leading = self.user_vectors[users], slice(SHORTLISTING_RANK)
        projection = (vectors[:, leading] @ self.item_vectors[:, leading].T).astype(np.float32)

        own, own_in_head = rated.nonzero(), inputs[1].nonzero()
        rough = _peaking_at_one(walk, own) + _peaking_at_one(projection, own) + self.prior
        rough[:, signals.head] += _peaking_at_one(ease[0], own_in_head) + _peaking_at_one(ease[1], own_in_head)
        own_scores, rough[own] = rough[own], -np.inf
        size = min(SHORTLIST, rough.shape[1])
        items = np.argpartition(rough, -size, axis=1)[:, -size:]
        rows = np.arange(len(users))[:, None]
        is_open, rough[own] = rough[rows, items] > -np.inf, own_scores

        places, item_vectors = self.head_places[items], self.item_vectors[items]
        scores = [rough[rows, items], 10 * walk[rows, items], *(block[rows, places] * (places >= 0) for block in ease)]
        scores += [np.einsum("uik,uk->ui", item_vectors[:, :, :rank], vectors[:, :rank]) for rank in SVD_RANKS]
        if signals.als and self.tastes is not None:
            scores.append(np.einsum("uik,uk->ui", signals.als.factors[items], self.tastes[users]))
        user_traits = np.repeat(self.user_traits[users, None], size, axis=1)
        features = [*_score_features(np.stack(scores, axis=2), is_open), signals.item_traits[items], user_traits]
        return Shortlists(items, is_open, np.concatenate(features, axis=2)), rough


def _score_features(scores: Floats, is_open: Bools) -> list[Floats]:
    """Each score standardised within its user's shortlist, and as it is, with large values squashed."""
    scores = np.where(is_open[:, :, None], scores, 0)
    shares = is_open / np.maximum(is_open.sum(axis=1, keepdims=True), 1)
    centred = scores - np.einsum("ui,uis->us", shares, scores)[:, None]
    deviations = np.sqrt(np.einsum("ui,uis->us", shares, centred**2))[:, None]
    return [centred / (deviations + 1e-6) * is_open[:, :, None], np.arcsinh(10 * scores)]


def _peaking_at_one(block: Floats, own: tuple[Ints, Ints]) -> Floats:
    """Each row over its highest score, once the scores of the user's own items are set to 0 in place."""
    block[own] = 0
    return block / (block.max(axis=1, keepdims=True, initial=0) + 1e-6)


def _scaled(matrix: scipy.sparse.csr_array, rows: Floats, columns: Floats | None = None) -> scipy.sparse.csr_array:
    values = matrix.data * np.repeat(rows, np.diff(matrix.indptr))
    return with_data(matrix, values if columns is None else values * columns[matrix.indices])


def _balanced_ease(rated: scipy.sparse.csr_array, user_scales: Floats, item_scales: Floats) -> Floats:
    balanced = _scaled(rated, user_scales, item_scales)
    balanced.data /= np.sqrt(np.sum(balanced.data**2) / len(item_scales))
    weights = ease_weights(balanced.astype(np.float32), BALANCED_PENALTY)
    weights *= item_scales[:, None]
    weights /= item_scales
    return weights


def _likeliest_walks(rated: scipy.sparse.csr_array, liked: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    """Items x items: the chance of a walk from each item to the likeliest others."""
    raters = rated.T.tocsr()
    to_users = _scaled(raters, 1 / np.maximum(np.diff(raters.indptr), 1)).astype(np.float32)
    to_items = _scaled(liked, 1 / np.diff(rated.indptr)).astype(np.float32)

    def from_items(part: slice) -> scipy.sparse.csr_array:
        chances = row_view(to_users, part) @ to_items
        for row in np.flatnonzero(np.diff(chances.indptr) > WALK_NEIGHBOURS):
            values = chances.data[chances.indptr[row] : chances.indptr[row + 1]]
            values[np.argpartition(values, -WALK_NEIGHBOURS)[:-WALK_NEIGHBOURS]] = 0
        chances.eliminate_zeros()
        return chances.copy()  # Frees the dropped cells.

    n_items = rated.shape[1]
    return scipy.sparse.vstack(list(in_threads(from_items, blocks(n_items, n_items))), format="csr")
