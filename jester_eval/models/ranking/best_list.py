"""The best lists that we can make without tuning: several recommenders, and a network that reranks their picks."""

from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from typing import Self

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.common.progress import progress
from jester_eval.data import Ratings
from jester_eval.models.kernels.blocks import blocks, in_threads
from jester_eval.models.ranking.base import Ranker
from jester_eval.models.ranking.ease import indicator
from jester_eval.models.ranking.reranker import Reranker
from jester_eval.models.ranking.signals import SHORTLIST, Shortlister, Signals
from jester_eval.models.scorers import Scorer

MOST_FOLDS = 4
HIDDEN_SHARE = 0.2
"""Of the ratings of a validation user who stays in the training set."""
NEW_USER_SHARE = 0.2
MOST_REVEALED = 0.7
"""A new user reveals from about one rating up to this share of them, evenly on a log scale."""
LIST_SIZE = 10
"""Validation users are weighted as nDCG at this size weights them."""
_CELLS_PER_PLACE = 100
"""About how many numbers the features and the network make for each place on a shortlist."""


class BestList(Ranker):
    """`Signals` shortlists each user's items, and `Reranker` orders them. All other items follow, in rough order.

    The reranker learns on validation folds cut from the training set, where the signals are fitted without the
    hidden ratings. Some validation users stay in that fit and some play new users, so it serves both kinds.
    """

    validation_users: PositiveInt = 5000
    """How many shortlists the reranker learns from. With fewer users than this, up to four folds are cut."""
    seed: NonNegativeInt = 0

    def prepare(self, ratings: Ratings) -> None:
        import_module("scipy.sparse.linalg")

    def fit(self, train: Ratings) -> Self:
        super().fit(train)
        train = replace(train.compact(), good_rating=self.liked_from)
        folds = progress(self._validation_folds(train), "validation folds")
        examples = [part for fold in folds for part in self._examples(*fold)]
        self.signals = Signals(seed=self.seed).fit(train)
        self.reranker = None
        if examples:
            self.reranker = Reranker(seed=self.seed).fit(*map(np.concatenate, zip(*examples, strict=True)))
        return self

    def list_scorer(self, given: Ratings) -> Scorer:
        shortlister = Shortlister(self.signals, given)

        def rerank(users: Ints) -> Floats:
            shortlists, rough = shortlister(users)
            scores = np.where(self.rated, rough, np.float64(np.nan))
            if self.reranker:
                # A user who gives nothing keeps the rough order, which is by popularity.
                rows, places = (shortlists.is_open & (given.user_counts[users, None] > 0)).nonzero()
                reranked = self.reranker.scores(shortlists.features)
                reranked += (rough.max(axis=1) + 1 - reranked.min(axis=1))[:, None]  # Above all other items.
                scores[rows, shortlists.items[rows, places]] = reranked[rows, places]
            return scores

        return lambda users: np.concatenate([rerank(users[part]) for part in _user_blocks(len(users), given)])

    def _validation_folds(self, train: Ratings) -> Iterator[tuple[Ratings, Ratings, Ratings]]:
        """The ratings to fit on, the given ones, and the hidden liked ones."""
        rng = np.random.default_rng(self.seed)
        draws, most = rng.random(len(train)), MOST_REVEALED * train.user_counts
        for fold in range(min(MOST_FOLDS, -(-self.validation_users // train.n_users))):
            takes_part = train.per_rating(rng.permutation(train.n_users) < self.validation_users)
            is_new = takes_part & train.per_rating(rng.random(train.n_users) < NEW_USER_SHARE)
            revealed = train.per_rating(np.minimum(most ** rng.random(train.n_users), most) / train.user_counts)
            hidden = takes_part & np.where(is_new, rng.random(len(train)) > revealed, draws // HIDDEN_SHARE == fold)
            fitted_on, targets = train.subset(~hidden & ~is_new), self.liked(train.subset(hidden))
            if len(fitted_on) and len(targets):
                yield fitted_on, train.subset(takes_part & ~hidden), targets

    def _examples(self, train: Ratings, given: Ratings, targets: Ratings) -> Iterator[tuple[Floats, Bools, Floats]]:
        """The arguments of `Reranker.fit`, in blocks."""
        shortlister = Shortlister(Signals(seed=self.seed).fit(train), given)
        users, is_target = np.flatnonzero((targets.user_counts > 0) & (given.user_counts > 0)), indicator(targets)
        counts = targets.user_counts[users]
        ideal_gains = np.cumsum(1 / np.log2(np.arange(LIST_SIZE) + 2))[np.minimum(counts, LIST_SIZE) - 1]
        weights = 1 / (ideal_gains * np.sqrt(np.maximum(counts / LIST_SIZE, 1)))

        def examples(part: slice) -> tuple[Floats, Bools, Floats]:
            shortlists, _ = shortlister(users[part])
            hits = np.take_along_axis(is_target[users[part]].toarray(), shortlists.items, axis=1) * shortlists.is_open
            useful, gains = hits.any(axis=1), (hits * weights[part, None]).astype(np.float32)
            return shortlists.features[useful].astype(np.float32), shortlists.is_open[useful], gains[useful]

        return in_threads(examples, _user_blocks(len(users), given))


def _user_blocks(n_users: int, ratings: Ratings) -> list[slice]:
    return blocks(n_users, ratings.n_items + _CELLS_PER_PLACE * min(SHORTLIST, ratings.n_items), 2_000_000)
