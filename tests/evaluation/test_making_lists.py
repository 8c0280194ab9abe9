import subprocess
import sys

import numpy as np
import pytest
import scipy
from hypothesis import given as for_any
from hypothesis import strategies as st

from jester_eval.common.errors import UserError
from jester_eval.evaluation.lists import making
from jester_eval.models import Model
from jester_eval.models.scorers import Factors, SparseScores
from tests.support import _, from_matrix, lists_of


class ByCell(Model):
    def knowing(self, scorer):
        self.scorer, self.cells_asked = scorer, 0
        return self

    def predict(self, given, users, items):
        self.cells_asked += len(users)
        return self.scorer(np.arange(given.n_users))[users, items]


class ByFactors(ByCell):
    def list_scorer(self, given):
        return self.scorer


class ByBlock(ByCell):
    predict = Model.predict

    def list_scorer(self, given):
        return lambda users: self.scorer(users)


def scoring(table, kind=ByCell):
    return kind().knowing(np.array(table, dtype=float).__getitem__)


def cells(mask):
    """Ratings in the cells of a mask, with every row kept."""
    return from_matrix(np.ones(mask.shape)).subset(mask.ravel())


@pytest.mark.parametrize("kind", [ByCell, ByBlock])
def test_best_first_then_unanswered_then_padding(kind):
    model = scoring([[99, -20, _, 3, 50], [1, 2, 3, 4, 5]], kind)
    given = from_matrix([[1, _, _, _, _], [1, 1, 1, 1, 1]])
    lists = lists_of(model, given, np.arange(2), 6, 0)
    assert lists.items.tolist() == [[4, 3, 1, 2, -1, -1], [-1] * 6]
    np.testing.assert_array_equal(lists.scores, [[50, 3, -20, _, _, _], [_] * 6])
    assert lists.n_candidates.tolist() == [4, 0]


@for_any(st.integers(0, 10**6), st.sampled_from([7, 150, 1100]), st.sampled_from([0, 1, 9]), st.floats(0, 1))
def test_every_route_gives_the_same_best_candidates(seed, n_items, digits, share_given):
    rng, shape = np.random.default_rng(seed), (9, n_items)
    factors = Factors(rng.normal(size=(9, 3)).round(digits), rng.normal(size=(n_items, 3)).round(digits))
    factors.users[0], factors.items[rng.random(n_items) < 0.1] = np.nan, np.nan
    seen, excluded = rng.random(shape) < share_given**0.5, rng.random(shape) < 0.1
    allowed, users = rng.random(n_items) < 0.9, np.array([0, 1, 2, 4, 7, 8])
    options = {"allowed": allowed, "excluded": cells(excluded)}
    lists = lists_of(ByFactors().knowing(factors), cells(seen), users, 5, seed, **options)
    for row, user in enumerate(users):
        candidates = np.flatnonzero(allowed & ~seen[user] & ~excluded[user])
        best = -np.sort(-(factors.items @ factors.users[user])[candidates])[:5]
        listed = lists.items[row, : len(best)]
        assert lists.n_candidates[row] == len(candidates)
        assert len(set(listed) & set(candidates)) == len(best) == np.count_nonzero(lists.items[row] >= 0)
        np.testing.assert_allclose(factors.items[listed] @ factors.users[user], best, atol=1e-9)
        np.testing.assert_allclose(lists.scores[row, : len(best)], best, atol=1e-9)
    for kind in (ByCell, ByBlock, ByFactors):
        model = kind().knowing(factors)
        for n, among in [(5, None), (40, None), (5, cells(np.ones(shape, dtype=bool)))]:
            other = lists_of(model, cells(seen), users, n, seed, among=among, **options)
            np.testing.assert_array_equal(other.items[:, :5], lists.items)
            np.testing.assert_array_equal(other.n_candidates, lists.n_candidates)


def test_a_list_is_the_same_alone_and_in_bulk_where_float32_cannot_tell_items_apart(monkeypatch):
    monkeypatch.setattr(making, "_CACHED_CELLS", 7000)
    rng = np.random.default_rng(0)
    items = np.repeat(rng.normal(size=(50, 12)), 20, axis=0)
    items[::2] += 1e-7 * rng.normal(size=(500, 12))
    factors, given = Factors(rng.normal(size=(30, 12)), items), cells(rng.random((30, 1000)) < 0.05)
    bulk = lists_of(ByFactors().knowing(factors), given, np.arange(30), 10, 3)
    np.testing.assert_array_equal(bulk.items, lists_of(ByCell().knowing(factors), given, np.arange(30), 10, 3).items)
    for user in range(30):
        model = ByFactors().knowing(Factors(factors.users[[user]], items))
        alone = lists_of(model, given.rows(np.array([user])), np.array([0]), 10, 3)
        assert alone.items[0].tolist() == bulk.items[user].tolist()


def test_ties_fall_evenly_and_change_with_the_seed():
    model, given = scoring(np.zeros((4000, 4))), cells(np.zeros((4000, 4), dtype=bool))
    first, second = (lists_of(model, given, np.arange(4000), 1, seed).items[:, 0] for seed in (0, 1))
    assert np.bincount(first) / 4000 == pytest.approx([1 / 4] * 4, abs=0.03)
    assert np.mean(first == second) == pytest.approx(1 / 4, abs=0.03)


def test_ranking_among_some_cells_predicts_only_those():
    model = scoring([[5, 4, 3, 2, 1], [1, 2, 3, 4, 5]])
    given, among = from_matrix([[1, _, _, _, _]] * 2), from_matrix([[_, _, 1, _, 1], [_, 1, 1, 1, _]])
    lists = lists_of(model, given, np.arange(2), 3, 0, among=among)
    assert (lists.items.tolist(), lists.n_candidates.tolist()) == ([[2, 4, -1], [3, 2, 1]], [2, 3])
    assert model.cells_asked == 5


def test_a_scorer_of_the_wrong_shape_is_named():
    with pytest.raises(UserError, match="list_scorer must give one number for each cell"):
        lists_of(scoring([[1, 2]], ByBlock), from_matrix([[1, _, _]]), np.array([0]), 1, 0)


def test_lists_do_not_import_numba():
    program = "import sys, jester_eval.evaluation.lists; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


class ByRows(ByCell):
    def list_scorer(self, given):
        return self.scorer


@for_any(st.integers(0, 10**6), st.sampled_from([7, 150]), st.sampled_from([0, 9]), st.floats(0, 0.9))
def test_sparse_scores_give_the_lists_of_their_dense_rows(seed, n_items, digits, share):
    rng, shape = np.random.default_rng(seed), (12, n_items)
    own = scipy.sparse.csr_array(rng.normal(size=shape).round(digits) * (rng.random(shape) < share / 3))
    background = np.where(rng.random(n_items) < 0.1, np.nan, rng.normal(size=n_items).round(digits))
    given, users, allowed = cells(rng.random(shape) < share), np.arange(12), rng.random(n_items) < 0.9
    dense = scoring(np.where(own.toarray() != 0, own.toarray(), background))
    sparse = ByRows().knowing(SparseScores(own.__getitem__, background))
    ours, expected = (lists_of(model, given, users, 5, seed, allowed) for model in (sparse, dense))
    np.testing.assert_array_equal(ours.items, expected.items)
    np.testing.assert_array_equal(ours.scores, expected.scores)


@pytest.mark.parametrize("digits", [0, 1, 9])
def test_users_with_one_history_share_the_work_but_keep_their_own_order_of_ties(digits):
    table, asked = np.random.default_rng(0).random((60, 60)).round(digits), []

    class Summed(Model):
        def list_scorer(self, given):
            return lambda users: asked.append(len(users)) or given.matrix()[users] @ table + table[0]

    class Shared(Summed):
        goes_by_history = True

    seen = np.zeros((300, 60), dtype=bool)
    seen[np.arange(100, 300), np.arange(200) % 10] = seen[np.arange(280, 300), np.arange(20, 40)] = True
    expected = lists_of(Summed(), cells(seen), np.arange(300), 5, 0)
    asked.clear()
    np.testing.assert_array_equal(lists_of(Shared(), cells(seen), np.arange(300), 5, 0).items, expected.items)
    assert sum(asked) == 11 + 20 or digits == 0  # There, ties run past the end of the shared list.
