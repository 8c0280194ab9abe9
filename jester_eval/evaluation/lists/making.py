"""Each user's best items, by a fitted model."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import scipy

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.common.progress import progress
from jester_eval.data.events import gather_rows
from jester_eval.evaluation.lists.ordering import NOT_A_CANDIDATE, Ordering
from jester_eval.evaluation.lists.screening import SinglePrecision, shortlist, take_by_row
from jester_eval.evaluation.lists.sharing import first_alike
from jester_eval.models import Model, Ranker
from jester_eval.models.kernels.blocks import blocks, in_threads
from jester_eval.models.query import Query
from jester_eval.models.scorers import Factors, Scorer, SparseScores, score_cells

_CACHED_CELLS = 2_000_000
"""A block of this many scores is still in the processor's cache when it is searched."""
_SPARE_PLACES = 3
_WIDENING = 8
"""How much a shortlist grows when ties crowd its end."""
_SHORTLISTS_AT_ONCE = 1000
_SPARE_BACKGROUND_ITEMS = 50
_SHARING_PAYS_FROM, _FEWEST_WHO_SHARE = 100, 4
_FEW_USERS = 8
"""For fewer users than this, preparing a quicker search costs more than it saves."""
_SYMMETRY_PAYS_FROM, _LONGEST_BY_SYMMETRY = 10_000, 50
"""For fewer items, loading the compiled search costs more than it saves. Longer lists slow it down."""


@dataclass(frozen=True)
class Lists:
    """The top-N lists of some users."""

    users: Ints
    items: Ints
    """Users x places, best first, and -1 where a user's candidates have run out."""
    scores: Floats
    """Unclipped. NaN for an item that the model did not answer, and for an empty place."""
    n_candidates: Ints
    allowed: Bools | None = None
    """For each item, whether it could be listed at all. None if all could."""


def top_lists(model: Model, query: Query, n: int, seed: int) -> Lists:
    """Return the `n` best candidates of each user of the query. Candidates that the model does not answer come last.

    No list depends on who else is asked, and a longer list starts with the shorter. Users who have the same history, or
    none, share one pass over the items.
    """
    maker = _ListMaker(query, n, seed)
    rows: Ints = np.arange(len(query.users))
    if len(rows) >= _SHARING_PAYS_FROM:
        firsts = first_alike(model, query)
        is_shared = np.bincount(firsts)[firsts] >= _FEWEST_WHO_SHARE
        if is_shared.any():
            leaders, of_member = np.unique(firsts[is_shared], return_inverse=True)
            longer = _unshared_lists(model, replace(query, users=query.users[leaders]), 2 * n + _SPARE_PLACES, seed)
            is_shared[is_shared] = maker.copy_shared(rows[is_shared], longer, of_member)
            rest = _unshared_lists(model, replace(query, users=query.users[~is_shared]), n, seed)
            maker.items[~is_shared], maker.scores[~is_shared] = rest.items, rest.scores
            return maker.finished()
    return maker.ranked_by(model)


def _unshared_lists(model: Model, query: Query, n: int, seed: int) -> Lists:
    return _ListMaker(query, n, seed).ranked_by(model)


def top_of_similarities(scorer: Scorer, query: Query, n: int, seed: int, label: str) -> Lists:
    """Do as `top_lists` does, for a query whose users stand for items. These lists may end where the scores do."""
    maker, rows = _ListMaker(query, n, seed), None
    is_symmetric = isinstance(scorer, Factors) and scorer.users is scorer.items
    if is_symmetric and len(query.users) == query.given.n_items >= _SYMMETRY_PAYS_FROM and n <= _LONGEST_BY_SYMMETRY:
        rows = maker.rank_by_symmetry(cast(Factors, scorer))
    maker.rank_by_scorer(scorer, label, rows, with_unanswered=False)
    return maker.finished()


def own_scorer(model: Model, query: Query) -> Scorer | None:
    """Return the model's way to score whole rows, or None if its lists must come from `predict`."""
    return model.query_scorer(query) if model.scores_whole_rows else None


def list_scores(model: Model, query: Query, users: Ints, items: Ints) -> Floats:
    """Return the scores by which a list would order the cells (users[n], items[n]), which are sorted by user."""
    scorer = own_scorer(model, replace(query, length=None))
    # A few cells cost less than whole rows, but a ranking model's `predict` is not told the moment of asking.
    has_own_predict = type(model).predict not in (Model.predict, Ranker.predict)
    can_predict = has_own_predict and (model.predicts_ratings or query.moments is None)
    if scorer is None or (can_predict and not isinstance(scorer, Factors)):
        return _predict(model, query, users, items)
    return score_cells(scorer, query.given.n_items, users, items)


class _ListMaker:
    """Fills the lists of one query. A row is a position in `query.users`."""

    def __init__(self, query: Query, n: int, seed: int) -> None:
        given = query.given
        if given.user_counts[query.users].sum() < len(given):
            given = given.of_users(query.users)
        self.query = query = replace(query, given=given, length=n)
        self.n, self.users, self.allowed = n, query.users, query.allowed
        self.items = np.full((len(self.users), n), -1, dtype=np.int32)
        self.scores = np.full((len(self.users), n), np.nan)
        self.ordering = Ordering(query.given.user_ids[self.users], query.given.n_items, seed)
        rows, items = self._barred_cells(np.arange(len(self.users)))
        self.n_candidates = self.allowed.sum() - np.bincount(rows[self.allowed[items]], minlength=len(self.users))

    def ranked_by(self, model: Model) -> Lists:
        """Fill every list by the quickest way that the model offers."""
        if not len(self.users):
            return self.finished()
        if (among := self.query.candidates.among) is not None:
            self.rank_among(model, among)
        elif (scorer := own_scorer(model, self.query)) is None:
            self.rank_by_predictions(model)
        else:
            self.rank_by_scorer(scorer, model.label)
        return self.finished()

    def copy_shared(self, rows: Ints, longer: Lists, of_row: Ints) -> Bools:
        """Fill those rows from the longer lists of users like them, and break ties in each user's own order.

        Return which rows that settles. It does not where a tie runs from inside a list past the end of the longer one.
        """
        nth, last = longer.scores[:, self.n - 1], longer.scores[:, -1]
        is_settled = np.isfinite(nth) & ~(nth - last <= 1e-6 * np.abs(nth))
        settled = np.flatnonzero(is_settled[of_row])
        for part in blocks(len(settled), longer.items.shape[1], _CACHED_CELLS):
            own_rows, sources = rows[settled[part]], of_row[settled[part]]
            items, scores = longer.items[sources], longer.scores[sources]
            self._list_best(own_rows, items, scores, self.ordering.keys(scores, own_rows[:, None], items))
        return is_settled[of_row]

    def finished(self) -> Lists:
        """Return the lists, with NaN for missing scores and with scores that never rise down a list."""
        self.scores[~np.isfinite(self.scores) | (self.items < 0)] = np.nan
        np.minimum.accumulate(self.scores, axis=1, out=self.scores)  # Tied scores may differ in their last digits.
        return Lists(self.users, self.items, self.scores, self.n_candidates, self.query.candidates.allowed)

    def rank_by_predictions(self, model: Model) -> None:
        """Ask `predict` for every candidate. A user's own `predict` need not be safe in threads, so none are used."""
        given = self.query.given
        for part in progress(blocks(len(self.users), given.n_items), "lists"):
            users = self.users[part]
            is_candidate = self.query.is_candidate(users)
            items = np.broadcast_to(np.arange(given.n_items, dtype=np.int32), is_candidate.shape)[is_candidate]
            block, query = np.full(is_candidate.shape, np.nan), replace(self.query, given=given.of_users(users))
            block[is_candidate] = _predict(model, query, np.repeat(users, is_candidate.sum(axis=1)), items)
            self._rank_block(np.arange(part.start, part.stop), block)

    def rank_by_scorer(
        self, scorer: Scorer, label: str, rows: Ints | None = None, with_unanswered: bool = True
    ) -> None:
        """Fill those rows' lists, or all, from a scorer of whole rows, by the quickest search that its type allows."""
        rows = np.arange(len(self.users)) if rows is None else rows
        n_items = self.query.given.n_items
        if isinstance(scorer, SparseScores) and len(rows) >= _FEW_USERS:
            rows = self._rank_sparse(scorer, with_unanswered)
        rough = SinglePrecision(scorer) if isinstance(scorer, Factors) and len(rows) >= _FEW_USERS else None

        def work(part: slice) -> None:
            block = (rough or scorer)(self.users[rows[part]])
            _require_shape(block, (len(rows[part]), n_items), label, "list_scorer")
            self._rank_block(rows[part], np.require(block, np.result_type(block, np.float32), ["C", "W"]), rough)

        parts = blocks(len(rows), n_items, _CACHED_CELLS)
        work_done = in_threads(work, parts)
        list(progress(work_done, "lists", len(parts)) if len(parts) > 1 else work_done)

    def rank_by_symmetry(self, scorer: Factors) -> Ints:
        """List each item's nearest others by the products of their vectors. Return the rows that this cannot settle."""
        from jester_eval.models.kernels.largest_dots import largest_dots

        rough = SinglePrecision(scorer)
        shortlists, least = largest_dots(scorer.items, self.n + 1 + _SPARE_PLACES, self.allowed)

        def work(part: slice) -> None:
            rows, items = np.arange(part.start, part.stop), shortlists[part]
            scores = rough.exact_scores(rows, items)
            keys = self.ordering.keys(scores, rows[:, None], items)
            keys[(items < 0) | (items == rows[:, None])] = NOT_A_CANDIDATE
            self._list_best(rows, items, scores, keys)

        list(in_threads(work, blocks(len(shortlists), 1, _SHORTLISTS_AT_ONCE)))
        nth = self.scores[:, -1]
        is_settled = (least == -np.inf) | (nth - least > rough.errors + 1e-6 * np.abs(nth))
        return np.flatnonzero(~is_settled)

    def rank_among(self, model: Model, among: scipy.sparse.csr_array) -> None:
        """Order only the marked cells of each user."""
        rows, items = (among[self.users] > self.query.barred[self.users]).nonzero()
        rows, items = rows[self.allowed[items]], items[self.allowed[items]]
        scores = list_scores(model, self.query, self.users[rows], items)
        order = np.lexsort((self.ordering.keys(scores, rows, items), rows))
        self.n_candidates = counts = np.bincount(rows, minlength=len(self.users))
        places = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
        listed = places < self.n
        self.items[rows[listed], places[listed]] = items[order[listed]]
        self.scores[rows[listed], places[listed]] = scores[order[listed]]

    def _barred_cells(self, rows: Ints) -> tuple[Ints, Ints]:
        """Return the items that those rows must not list, each with its position in `rows`."""
        starts, positions = gather_rows(self.query.barred.indptr, self.users[rows])
        return np.repeat(np.arange(len(rows)), np.diff(starts)), self.query.barred.indices[positions]

    def _rank_sparse(self, scorer: SparseScores, with_unanswered: bool) -> Ints:
        """List from each user's own scores and the best of the background. Return the rows that this cannot settle."""
        background = np.where(self.allowed & np.isfinite(scorer.background), scorer.background, -np.inf)
        by_background, n_leaders = np.argsort(-background), 2 * self.n + _SPARE_BACKGROUND_ITEMS
        leaders = by_background[:n_leaders][np.isfinite(background[by_background[:n_leaders]])]
        best_of_the_rest = background[by_background[n_leaders:]].max(initial=-np.inf)
        bar = best_of_the_rest + 1e-6 * abs(best_of_the_rest) if np.isfinite(best_of_the_rest) else -np.inf

        def work(part: slice) -> None:
            rows = np.arange(part.start, part.stop)
            own = scorer.rows(self.users[rows]) + self.query.barred[self.users[rows]] * np.nan
            sizes = np.diff(own.indptr)
            groups = np.frexp(sizes // max(self.n, 1))[1]  # Rows of like size are padded to one width.
            for group in np.unique(groups):
                members = np.flatnonzero(groups == group)
                items, scores = _with_leaders(own[members], leaders, scorer.background)
                scores[~self.allowed[items]] = np.nan
                keys = self.ordering.keys(scores, rows[members, None], items)
                keys[~np.isfinite(scores)] = NOT_A_CANDIDATE
                self._list_best(rows[members], items, scores, keys)

        parts = blocks(len(self.users), 1, _SHORTLISTS_AT_ONCE)
        list(progress(in_threads(work, parts), "lists", len(parts)))
        if bar == -np.inf and not with_unanswered:
            return np.empty(0, dtype=np.intp)
        is_full = (self.items[:, -1] >= 0) & (self.scores[:, -1] > bar)
        return np.flatnonzero(~is_full)

    def _rank_block(self, rows: Ints, block: Floats, rough: SinglePrecision | None = None) -> None:
        """List from a block of whole rows. Only the rows that no shortlist settles have all their items ordered."""
        block[self._barred_cells(rows)] = np.nan
        if self.query.candidates.allowed is not None:
            block += np.where(self.allowed, 0, np.nan).astype(block.dtype)
        n, n_items = self.n, block.shape[1]
        width = n + _SPARE_PLACES
        while len(rows) and n and width * _WIDENING < n_items:
            users = self.users[rows]
            items, is_sure = shortlist(block, n, width, rough.errors[users] if rough else 0.0)
            sure, items, scores = rows[is_sure], items[is_sure], take_by_row(block, items)[is_sure]
            if rough:
                scores = np.where(np.isnan(scores), np.nan, rough.exact_scores(users[is_sure], items))
            self._list_best(sure, items, scores, self.ordering.keys(scores, sure[:, None], items))
            rows, block, width = rows[~is_sure], block[~is_sure], width * _WIDENING
        if len(rows) and n:
            scores, items = rough.exact(self.users[rows]) if rough else block, np.arange(n_items)
            keys = self.ordering.keys(scores, rows[:, None], items)
            keys[self._barred_cells(rows)] = keys[:, ~self.allowed] = NOT_A_CANDIDATE
            self._list_best(rows, np.broadcast_to(items, keys.shape), scores, keys)

    def _list_best(self, rows: Ints, items: Ints, scores: Floats, keys: Ints) -> None:
        """Fill those rows' lists with the items that have the smallest keys."""
        n = min(self.n, keys.shape[1])
        if not n:
            return
        best = np.argpartition(keys, n - 1, axis=1)[:, :n]
        best = np.take_along_axis(best, np.argsort(take_by_row(keys, best), axis=1), axis=1)
        is_listed = take_by_row(keys, best) != NOT_A_CANDIDATE
        self.items[rows, :n] = np.where(is_listed, np.take_along_axis(items, best, axis=1), -1)
        self.scores[rows, :n] = take_by_row(scores, best)


def _with_leaders(own: scipy.sparse.csr_array, leaders: Ints, background: Floats) -> tuple[Ints, Floats]:
    """Lay out the leaders and then each row's own entries, as items and scores. An empty place scores NaN."""
    sizes = np.diff(own.indptr)
    shape = len(sizes), len(leaders) + sizes.max(initial=0)
    items, scores = np.zeros(shape, dtype=np.int32), np.full(shape, np.nan)
    items[:, : len(leaders)], scores[:, : len(leaders)] = leaders, background[leaders]
    rows = np.repeat(np.arange(len(sizes)), sizes)
    leader_places = np.full(len(background), -1)
    leader_places[leaders] = np.arange(len(leaders))
    places = leader_places[own.indices]
    places = np.where(places >= 0, places, len(leaders) + np.arange(own.nnz) - own.indptr[rows])
    items[rows, places], scores[rows, places] = own.indices, own.data
    return items, scores


def _predict(model: Model, query: Query, users: Ints, items: Ints) -> Floats:
    """Ask for single cells. A model that needs times is told each user's moment of asking."""
    if not len(users):
        return np.empty(0)
    if model.needs_times and query.moments is not None:
        answers = model.predict_at_times(query.given, users.copy(), items.copy(), query.moments[users])
    else:
        answers = model.predict(query.given, users.copy(), items.copy())
    scores = np.asarray(answers, dtype=np.float64)
    _require_shape(scores, users.shape, model.label, "predict")
    return scores


def _require_shape(scores: Floats, shape: tuple[int, ...], label: str, method: str) -> None:
    if np.shape(scores) != shape:
        raise UserError(
            f"{label} returned shape {np.shape(scores)} where {shape} was asked for. "
            f"Its {method} must give one number for each cell, or NaN."
        )
