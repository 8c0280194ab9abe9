"""Each user's best items, by a fitted model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import scipy

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.common.progress import progress
from jester_eval.data import Ratings
from jester_eval.evaluation.lists.ordering import NOT_A_CANDIDATE, Ordering
from jester_eval.evaluation.lists.screening import shortlist, take_by_row
from jester_eval.models import Model
from jester_eval.models.kernels.blocks import blocks, in_threads
from jester_eval.models.scorers import Factors, Scorer, cells_from_blocks

_CACHED_CELLS = 2_000_000
"""A block of this many scores is still in the processor's cache when it is searched."""
_SPARE_PLACES = 3
_WIDENING = 8
"""How much a shortlist grows when ties crowd its end."""


@dataclass(frozen=True)
class Lists:
    users: Ints
    items: Ints
    """Users x places, best first, and -1 where a user's candidates have run out."""
    scores: Floats
    """Unclipped. NaN for an item that the model did not answer, and for an empty place."""
    n_candidates: Ints
    allowed: Bools | None = None
    """For each item, whether it could be listed at all. None if all could."""


def top_lists(
    model: Model,
    given: Ratings,
    users: Ints,
    n: int,
    seed: int,
    *,
    allowed: Bools | None = None,
    excluded: Ratings | None = None,
    among: Ratings | None = None,
) -> Lists:
    """The `n` best candidates of each of `users`, which is sorted. Unanswered candidates come last.

    A user's candidates are the `allowed` items, less their own in `given` and in `excluded`. With `among`, only
    their items in it are. No list depends on who else is asked, and a longer list starts with the shorter.
    """
    if given.user_counts[users].sum() < len(given):
        given = given.of_users(users)
    barred = _cells(given, users) if excluded is None else _cells(given, users) + _cells(excluded, users)
    is_allowed = np.ones(given.n_items, dtype=bool) if allowed is None else allowed
    items, scores = np.full((len(users), n), -1, dtype=np.int32), np.full((len(users), n), np.nan)
    lists = Lists(users, items, scores, np.zeros(len(users), dtype=np.int64), allowed)
    if len(users):
        maker = _ListMaker(lists, barred, is_allowed, Ordering(given.user_ids[users], given.n_items, seed))
        if among is None:
            maker.rank_all(model, given)
        else:
            maker.rank_among(model, given, _cells(among, users))
    scores[~np.isfinite(scores) | (items < 0)] = np.nan
    np.minimum.accumulate(scores, axis=1, out=scores)  # Tied scores may differ in their last digits.
    return lists


@dataclass(frozen=True)
class _ListMaker:
    """Fills `lists`. A row is a position in `lists.users`."""

    lists: Lists
    barred: scipy.sparse.csr_array
    allowed: Bools
    ordering: Ordering

    def rank_all(self, model: Model, given: Ratings) -> None:
        users, n_items = self.lists.users, given.n_items
        self.lists.n_candidates[:] = self.allowed.sum() - self.barred @ self.allowed.astype(np.int32)
        scorer, rows = _own_scorer(model, given), np.arange(len(users))
        if scorer is None:  # A user's own `predict` need not be safe in threads.
            for part in progress(blocks(len(users), n_items), "lists"):
                self._rank_block(rows[part], self._predict_block(model, given, rows[part]))
            return
        rough = _SinglePrecision(scorer) if isinstance(scorer, Factors) else None

        def work(part: slice) -> None:
            block = (rough or scorer)(users[part])
            _require_shape(block, (len(users[part]), n_items), model, "list_scorer")
            self._rank_block(rows[part], np.require(block, np.result_type(block, np.float32), ["C", "W"]), rough)

        parts = blocks(len(users), n_items, _CACHED_CELLS)
        list(progress(in_threads(work, parts), "lists", len(parts)))

    def rank_among(self, model: Model, given: Ratings, cells: scipy.sparse.csr_array) -> None:
        rows, items = (cells > self.barred).nonzero()
        rows, items = rows[self.allowed[items]], items[self.allowed[items]]
        scores = _score_cells(model, given, self.lists.users[rows], items)
        order = np.lexsort((self.ordering.keys(scores, rows, items), rows))
        counts = self.lists.n_candidates
        counts[:] = np.bincount(rows, minlength=len(counts))
        places = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
        listed = places < self.lists.items.shape[1]
        self.lists.items[rows[listed], places[listed]] = items[order[listed]]
        self.lists.scores[rows[listed], places[listed]] = scores[order[listed]]

    def _predict_block(self, model: Model, given: Ratings, rows: Ints) -> Floats:
        users, is_candidate = self.lists.users[rows], self._is_candidate(rows)
        items = np.broadcast_to(np.arange(given.n_items, dtype=np.int32), is_candidate.shape)[is_candidate]
        block = np.full(is_candidate.shape, np.nan)
        block[is_candidate] = _predict(model, given.of_users(users), np.repeat(users, is_candidate.sum(axis=1)), items)
        return block

    def _is_candidate(self, rows: Ints) -> Bools:
        return self.allowed & ~self.barred[rows].toarray()

    def _rank_block(self, rows: Ints, block: Floats, rough: _SinglePrecision | None = None) -> None:
        """`rows` are consecutive. Only the rows that no shortlist settles have all their items ordered."""
        starts = self.barred.indptr[rows[0] : rows[-1] + 2]
        block[np.repeat(np.arange(len(rows)), np.diff(starts)), self.barred.indices[starts[0] : starts[-1]]] = np.nan
        if not self.allowed.all():
            block += np.where(self.allowed, 0, np.nan).astype(block.dtype)
        n, n_items = self.lists.items.shape[1], block.shape[1]
        width = n + _SPARE_PLACES
        while len(rows) and n and width * _WIDENING < n_items:
            users = self.lists.users[rows]
            items, is_sure = shortlist(block, n, width, rough.errors[users] if rough else 0.0)
            sure, items, scores = rows[is_sure], items[is_sure], take_by_row(block, items)[is_sure]
            if rough:
                scores = np.where(np.isnan(scores), np.nan, rough.exact_scores(users[is_sure], items))
            self._list_best(sure, items, scores, self.ordering.keys(scores, sure[:, None], items))
            rows, block, width = rows[~is_sure], block[~is_sure], width * _WIDENING
        if len(rows) and n:
            scores, items = rough.exact(self.lists.users[rows]) if rough else block, np.arange(n_items)
            keys = self.ordering.keys(scores, rows[:, None], items)
            keys[~self._is_candidate(rows)] = NOT_A_CANDIDATE
            self._list_best(rows, np.broadcast_to(items, keys.shape), scores, keys)

    def _list_best(self, rows: Ints, items: Ints, scores: Floats, keys: Ints) -> None:
        n = min(self.lists.items.shape[1], keys.shape[1])
        best = np.argpartition(keys, n - 1, axis=1)[:, :n]
        best = np.take_along_axis(best, np.argsort(take_by_row(keys, best), axis=1), axis=1)
        is_listed = take_by_row(keys, best) != NOT_A_CANDIDATE
        self.lists.items[rows, :n] = np.where(is_listed, np.take_along_axis(items, best, axis=1), -1)
        self.lists.scores[rows, :n] = take_by_row(scores, best)


class _SinglePrecision:
    """Factors in float32, which multiply twice as fast. They only draw up shortlists, which are scored again."""

    def __init__(self, exact: Factors) -> None:
        self.exact = exact
        self.items = np.ascontiguousarray(exact.items.T, dtype=np.float32)
        largest = np.fmax.reduce(np.abs(self.items), axis=1, initial=0)
        self.errors = (len(largest) + 2) * np.finfo(np.float32).eps * (np.abs(exact.users) @ largest)
        """For each user, a bound on the rounding error of any score."""

    def __call__(self, users: Ints) -> Floats:
        return self.exact.users[users].astype(np.float32) @ self.items

    def exact_scores(self, users: Ints, items: Ints) -> Floats:
        """Of each user's row of `items`."""
        scores = np.empty(items.shape)
        for part in blocks(len(users), items.shape[1] * len(self.items), _CACHED_CELLS):
            factors = self.exact.items.take(items[part], axis=0), self.exact.users[users[part]]
            scores[part] = np.einsum("uik,uk->ui", *factors)
        return scores


def _cells(ratings: Ratings, users: Ints) -> scipy.sparse.csr_array:
    """Which items each of those users has."""
    return ratings.matrix(np.ones(len(ratings), dtype=bool))[users]


def _own_scorer(model: Model, given: Ratings) -> Scorer | None:
    """None if a subclass has changed `predict`, of which an inherited `list_scorer` knows nothing."""
    nearest = next(vars(cls) for cls in type(model).__mro__ if vars(cls).keys() & {"predict", "list_scorer"})
    return model.list_scorer(given) if "list_scorer" in nearest else None


def _score_cells(model: Model, given: Ratings, users: Ints, items: Ints) -> Floats:
    scorer = _own_scorer(model, given)
    if isinstance(scorer, Factors):
        return scorer.cells(users, items)
    if scorer is None or type(model).predict is not Model.predict:
        return _predict(model, given, users, items)
    return cells_from_blocks(scorer, given.n_items, users, items)


def _predict(model: Model, given: Ratings, users: Ints, items: Ints) -> Floats:
    if not len(users):
        return np.empty(0)
    scores = np.asarray(model.predict(given, users.copy(), items.copy()), dtype=np.float64)
    _require_shape(scores, users.shape, model, "predict")
    return scores


def _require_shape(scores: Floats, shape: tuple[int, ...], model: Model, method: str) -> None:
    if np.shape(scores) != shape:
        raise UserError(
            f"{model.label} returned shape {np.shape(scores)} where {shape} was asked for. "
            f"Its {method} must give one number for each cell, or NaN."
        )
