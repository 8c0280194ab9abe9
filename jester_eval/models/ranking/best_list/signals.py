"""Fits every signal that `best_list` reads, on one training set."""

from typing import Self

import numpy as np
import scipy

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.settings import Settings
from jester_eval.models.ranking.best_list import tables
from jester_eval.models.ranking.best_list.histories import Histories, Layout
from jester_eval.models.ranking.best_list.sequences import sequence_tables
from jester_eval.models.ranking.best_list.tables import DAMPING, NEIGHBOURS, for_catalogue, unit_rows
from jester_eval.models.ranking.best_list.trends import Trends
from jester_eval.models.ranking.ease import ease_weights
from jester_eval.models.ranking.item_tables import rp3beta_table

TASTE_RANK = 64
CONTEXT_RANK = 128
_HOP_NEIGHBOURS = 50


class Signals(Settings):
    """Holds the fitted signals. Those that score a history are item-to-item tables, stored in one of three forms.

    - `tables` has the arrays of one CSR matrix with the sparse ones below each other, in the order of `table_names`.
    - `dense` has the kinds of EASE, for the most rated items. `head_places` gives each item's row and column.
    - `vectors` has low-rank ones, as a pair of arrays: a vector for each item of the history, and for each candidate.

    The rest describe an item alone: `likes`, `item_traits`, `trends`, and `charts`, whose rows order the items by
    their trend at some moments and, last, by their likes.
    """

    layout: Layout
    seed: int

    def fit(self, train: Histories) -> Self:
        """Fit the signals that the layout allows."""
        from jester_eval.models.kernels.top_k import csr_parts

        rated, liked = train.indicator(), train.indicator(train.is_liked)
        counts, likes = (np.bincount(matrix.indices, minlength=train.n_items) for matrix in (rated, liked))
        self.is_known, self.likes = counts > 0, likes.astype(np.float32)
        # Ties fall at random, because item numbers can tell which items came late.
        draws, n_known = np.random.default_rng(self.seed).random(train.n_items), int(self.is_known.sum())
        by_likes = np.lexsort((draws, -counts, -likes))[:n_known].astype(np.int32)
        head = np.lexsort((draws, -counts))[: min(tables.HEAD_ITEMS, n_known)]

        self._fit_items(train, counts, by_likes)
        user_scales, item_scales = np.maximum(np.diff(rated.indptr), 1) ** -0.25, (counts + DAMPING) ** -0.5
        self.head_places = np.full(train.n_items + 1, len(head), np.int32)
        self.head_places[head] = np.arange(len(head))
        self.dense = {"ease": tables.plain_ease(rated[:, head], liked[:, head])}
        if not self.layout.has_order:  # With an order, the tables of what comes next leave this one nothing to add.
            self.dense["balanced_ease"] = tables.balanced_ease(rated[:, head], user_scales, item_scales[head])
        if self.layout.liked_from is not None:
            surprises = train.sums(self.surprises(train))[:, head[: tables.SURPRISE_ITEMS]]
            self.dense["rating_ease"] = ease_weights(surprises, tables.SURPRISE_PENALTY)

        scales = np.sqrt(item_scales).astype(np.float32)
        linking = tables.scaled(rated + liked, user_scales, scales)[np.diff(rated.indptr) > 1]
        vectors = tables.singular_vectors(linking, TASTE_RANK, self.seed)
        self.vectors = {"taste": (vectors * scales[:, None], vectors / scales[:, None])}
        sparse = {
            "own": scipy.sparse.eye_array(train.n_items, format="csr", dtype=np.float32),
            "sparse_ease": tables.largest_weights(self.dense["ease"], head, train.n_items),
            "rp3beta": rp3beta_table(rated, for_catalogue(NEIGHBOURS, train.n_items), beta=0.3),
            "cosine": tables.damped_cosines(liked),
        }
        if self.layout.has_order:
            sparse |= self._fit_order(train)
        self.table_names, self.tables = list(sparse), csr_parts(scipy.sparse.vstack(list(sparse.values())))
        return self

    def table(self, name: str) -> tuple[Ints, Ints, Floats]:
        """Return one sparse table as the compiled loops take it, without copying its entries."""
        (starts, columns, values), n_items = self.tables, len(self.likes)
        first = self.table_names.index(name) * n_items
        return starts[first : first + n_items + 1], columns, values

    def surprises(self, histories: Histories) -> Floats:
        """Return how far each rating lies above what its item's and its user's means predict, in standard deviations.

        Only a user's first rating of an item counts.
        """
        above_item = (histories.values - self.mean_ratings[histories.items]) / self.rating_spread
        return (above_item - histories.user_means(above_item)[histories.users]) * histories.is_first

    def rating_scores(self, histories: Histories) -> Floats:
        """Return users x items: the predicted ratings, less each user's own mean. Only for data with ratings."""
        weights = self.dense["rating_ease"]
        head = np.argsort(self.head_places)[: len(weights)]
        scores = np.tile(np.where(self.is_known, self.mean_ratings, np.nan), (histories.n_users, 1))
        scores[:, head] += self.rating_spread * (histories.sums(self.surprises(histories))[:, head] @ weights)
        return scores

    def _fit_items(self, train: Histories, counts: Ints, by_likes: Ints) -> None:
        """Describe each item. The traits are relative, so that they mean the same after a fit on more data."""
        self.trends = Trends(layout=self.layout).fit(train, by_likes) if self.layout.span else None
        self.charts = np.vstack([self.trends.charts, by_likes]) if self.trends else by_likes[None]
        events = np.bincount(train.items, minlength=train.n_items)

        def above_average(per_event: Floats) -> Floats:
            return np.bincount(train.items, per_event - per_event.mean(), train.n_items) / (events + DAMPING)

        history_lengths = train.counts[train.users]
        traits = [np.log((counts + 1) / (counts[self.is_known] + 1).mean()), above_average(np.log(history_lengths))]
        if self.layout.liked_from is not None:
            self.mean_ratings = train.values.mean() + above_average(train.values)
            self.rating_spread = float(train.values.std()) or 1.0
            traits += [above_average(train.is_liked.astype(float)), above_average(train.values) / self.rating_spread]
        if self.layout.has_order:  # Whether the item tends to come early or late in a history.
            steps = train.positions - train.starts[train.users]
            traits += [above_average(np.log1p(steps)), above_average((steps + 0.5) / history_lengths)]
        if self.layout.repeats:
            traits.append(np.log((events + DAMPING) / (counts + DAMPING)))
        self.item_traits = np.stack(traits, axis=1, dtype=np.float32)

    def _fit_order(self, train: Histories) -> dict[str, scipy.sparse.csr_array]:
        """Add the vectors that come from the order of events, and return the sparse tables that do.

        Items with the same neighbours get similar "context" vectors, even if no user had both. An item's "next" vector
        is the mean context of what follows it, and its "previous" vector that of what comes before it. The
        blurred kind also describes a candidate by its neighbours, which steadies the vectors of rare items.
        """
        from jester_eval.models.kernels.top_k import top_k_product

        neighbours = for_catalogue(NEIGHBOURS, train.n_items)
        sparse = sequence_tables(train, neighbours, self.seed)
        nearest = top_k_product(scipy.sparse.eye_array(train.n_items), sparse["near"], _HOP_NEIGHBOURS)
        vectors = tables.singular_vectors(sparse["near"], for_catalogue(CONTEXT_RANK, train.n_items), self.seed)
        context = unit_rows(vectors)
        self.vectors["context"] = (context, context)
        self.vectors["next"] = (unit_rows(sparse["after"] @ vectors), context)
        self.vectors["previous"] = (context, unit_rows(sparse["before"] @ vectors))
        self.vectors["next_blurred"] = (unit_rows(sparse["after"] @ context), unit_rows(sparse["near"] @ context))
        return sparse | {"two_hops": top_k_product(nearest, nearest, neighbours)}
