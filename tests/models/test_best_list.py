"""`best_list`, on made-up logs whose best lists are known."""

from dataclasses import replace

import numpy as np
import pytest
import scipy
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

from jester_eval.data import Ratings, Task
from jester_eval.evaluation.lists import top_lists
from jester_eval.models import BestList, BuyAgain, Trending
from jester_eval.models.kernels import blocks
from jester_eval.models.query import Candidates, Query
from jester_eval.models.ranking.best_list import reranker, tables
from jester_eval.models.ranking.best_list.cuts import validation_cuts
from jester_eval.models.ranking.best_list.histories import Histories, Layout
from jester_eval.models.ranking.best_list.sequences import sequence_tables
from jester_eval.models.ranking.best_list.trends import Trends
from jester_eval.splits import Last
from tests.support import _, dated, from_matrix, lists_of, random_ratings

DAY = 86_400.0
LAYOUT = Layout(has_order=True, span=100.0, half_life=10.0, own_moments=True, repeats=False, liked_from=None)


def log_of(rows, times=None, n_items=None, **changes):
    """Clicks, from each user's items in order. Without `times` there is an order but no clock."""
    users, items = np.repeat(np.arange(len(rows)), [len(row) for row in rows]), np.concatenate(rows)
    order = np.concatenate([np.arange(len(row)) for row in rows] if times is None else times).astype(float)
    ids = [f"u{n}" for n in range(len(rows))], [f"i{n}" for n in range(n_items or items.max() + 1)]
    events = Ratings.from_codes(users, items, np.ones(len(items)), *ids, (0, 1), order)
    return replace(events, implicit=True, has_clock=times is not None, merge_rule="sum", **changes).merged()


def walks(n_users=300, n_items=150, length=7):
    """Each user walks along one ring of items, from anywhere."""
    rng = np.random.default_rng(0)
    return rng.permutation(n_items)[(rng.integers(n_items, size=(n_users, 1)) + np.arange(length)) % n_items]


def everyones_lists(model, ratings, n=10, moments=None, **candidates):
    return top_lists(model, Query(ratings, np.arange(ratings.n_users), moments, Candidates(**candidates)), n, 0)


def share_of_right_first_items(ratings, repeats=False):
    fold = next(iter(Last().split(ratings, 0, repeats)))
    lists = everyones_lists(BestList().fit(fold.train), fold.given, 1, fold.moments, repeats=repeats)
    return np.mean(lists.items[:, 0] == fold.test.items)


@pytest.fixture(scope="module")
def walkers():
    ratings = log_of(walks())
    return BestList().fit(ratings), ratings


def test_it_reads_the_order():
    """Without the order, the item before a walk would be as likely as the one after it."""
    assert share_of_right_first_items(log_of(walks())) > 0.95


def test_the_reranker_learns_what_no_single_signal_knows(monkeypatch):
    """Users go round a cycle of five items of their own. The next is the one that they have not had for longest."""
    rng = np.random.default_rng(0)
    ratings = log_of([np.resize(rng.permutation(40)[:5], rng.integers(11, 16)) for _ in range(200)])
    assert share_of_right_first_items(ratings, repeats=True) > 0.9
    monkeypatch.setattr(reranker, "LEARNING_RATE", 0)
    assert share_of_right_first_items(ratings, repeats=True) < 0.4


def test_where_only_popularity_matters_it_lists_the_most_popular():
    """On data this small, the reranker passes validation by luck about one time in eight."""
    rng, chances, exact = np.random.default_rng(0), 1 / np.arange(2, 62), []
    for _trial in range(4):
        rows = [rng.choice(60, 6, replace=False, p=chances / chances.sum()) for _ in range(200)]
        ratings = log_of(rows, task=Task())
        listed = ratings.item_counts[everyones_lists(BestList().fit(ratings), ratings, 5).items]
        exact.append(listed.tolist() == [sorted(np.delete(ratings.item_counts, row))[:-6:-1] for row in rows])
    assert sum(exact) >= 2


def test_with_nothing_but_habits_to_learn_it_lists_what_buy_again_does():
    """Each user draws at random from four items of their own, so the counts say all that can be known."""
    rng = np.random.default_rng(0)
    rows = [rng.choice(rng.permutation(300)[:4], 30, p=[0.55, 0.25, 0.15, 0.05]) for _ in range(100)]
    ratings = log_of(rows, task=Task("last", repeats=True))
    ours, theirs = (
        everyones_lists(model.fit(ratings), ratings, 60, repeats=True) for model in (BestList(), BuyAgain())
    )
    assert_array_equal(ratings.item_counts[ours.items], ratings.item_counts[theirs.items])


def test_a_user_without_a_history_gets_what_is_trending():
    """Item 150 has only come out on the last day, when 8 users took it. Each other item has had about 14 users."""
    times = DAY * (np.random.default_rng(0).integers(90, size=(300, 1)) + np.arange(7))
    ratings = log_of([*walks(), *[[150]] * 8], times=[*times, *[[100 * DAY]] * 8])
    nobody, models = ratings.rows(np.array([-1])), (BestList().fit(ratings), Trending().fit(ratings))
    ours, trending = (everyones_lists(model, nobody, 5, np.array([np.inf])).items for model in models)
    assert_array_equal(ours, trending)
    assert models[0].best_signal != "trending"
    assert 150 in ours


def test_the_number_of_threads_changes_no_score(monkeypatch):
    ratings, scores = dated(random_ratings(300, 1100, density=0.02)), []
    for threads in (1, 3):
        monkeypatch.setattr(blocks, "n_threads", lambda threads=threads: threads)
        with threadpool_limits(threads):
            model = BestList().fit(replace(ratings, task=Task(test_share=0.5)))
            scores.append((model.signals.dense["ease"], everyones_lists(model, ratings).scores))
    for one, several in zip(*scores, strict=True):
        assert_array_equal(one, several)


def test_equal_times_and_users_without_ratings_change_nothing():
    ratings = random_ratings(80, 40, density=0.3)
    padded = dated(ratings).at_one_time(DAY).rows(np.r_[-1, 0:40, -1, 40:80])
    expected = everyones_lists(BestList().fit(ratings), ratings)
    assert_array_equal(everyones_lists(BestList().fit(padded), dated(ratings)).scores, expected.scores)


def test_a_list_does_not_depend_on_who_else_is_asked(walkers):
    model, ratings = walkers
    alone = everyones_lists(model, ratings.rows(np.array([200])))
    assert model.reranker
    assert_array_equal(alone.scores[0], everyones_lists(model, ratings).scores[200])


def test_lists_stay_full_and_a_longer_one_starts_with_the_shorter(walkers):
    model, ratings = walkers
    short, long = (everyones_lists(model, ratings, n) for n in (10, 143))
    assert_array_equal(long.items[:, :10], short.items)
    assert all(len(set(row)) == 143 for row in long.items) and np.isfinite(long.scores).all()
    allowed = np.arange(150) % 7 == 0
    in_stock = everyones_lists(model, ratings, 12, allowed=allowed)
    assert allowed[in_stock.items].all()
    assert (in_stock.scores > 2).all(), "each item comes from the shortlist"


def test_items_that_are_known_to_be_rated_are_ordered_by_their_predicted_rating():
    """Two circles rate eight items each. A few in each have also found item 16, and love it."""
    rng = np.random.default_rng(0)
    matrix = np.where((np.arange(200)[:, None] % 2 == np.arange(17) // 8) & (rng.random((200, 17)) < 0.7), 3.0, _)
    matrix[1:11, 16], matrix[0, 0] = 5, _
    ratings = replace(from_matrix(matrix), good_rating=3)
    model, among = BestList().fit(ratings), from_matrix([[1] + [_] * 15 + [1]] * 200)
    assert lists_of(model, ratings, np.array([0]), 1, 0).items[0, 0] < 8
    assert lists_of(model, ratings, np.array([0]), 2, 0, among=among).items.tolist() == [[16, 0]]


def test_similar_items_are_those_with_the_highest_damped_cosine(walkers):
    model, ratings = walkers
    cells = ratings.matrix().toarray()
    item, shared = walks()[0, 3], cells.T @ cells
    cosines = shared[item] / (np.sqrt(shared[item, item] * shared.diagonal()) + tables.DAMPING)
    cosines[item] = 0
    assert_allclose(np.nan_to_num(model.similar_items()(np.array([item]))[0]), cosines, rtol=1e-6)


def test_it_finds_a_users_circle_beyond_the_dense_head(monkeypatch):
    """In each of 20 circles, users pick half of its 10 items. A perfect list has the other five on top."""
    monkeypatch.setattr(tables, "HEAD_ITEMS", 20)
    rng = np.random.default_rng(0)
    picked = (np.arange(400)[:, None] % 20 == np.arange(200) // 10) & (rng.random((400, 200)) < 0.5)
    ratings = replace(from_matrix(np.where(picked, 1, _)), implicit=True)
    lists = lists_of(BestList().fit(ratings), ratings, np.arange(ratings.n_users), 1, 0)
    assert np.mean(lists.items[:, 0] // 10 == ratings.items[ratings.starts[:-1]] // 10) > 0.95


def test_the_tables_of_order_by_hand():
    """Items 1 and 2 share a basket, 1.5 steps after item 0. Each sum is divided by sqrt(1 + 3) for both items."""
    histories = Histories.of(log_of([[0, 1, 2]], times=[[1, 2, 2]]), LAYOUT)
    found = {name: 4 * table.toarray() for name, table in sequence_tables(histories, 10, 0).items()}
    after = np.array([[0, 2 / 3, 2 / 3], [0, 0, 1 / 2], [0, 1 / 2, 0]])
    for name, expected in {"after": after, "before": after.T, "near": after + after.T}.items():
        assert_allclose(found[name], expected, rtol=1e-6)


def test_a_trend_counts_only_what_came_before_the_moment():
    histories = Histories.of(log_of([[0], [0], [0], [1]], times=[[0], [10], [20], [30]]), LAYOUT)
    trends = Trends(layout=LAYOUT).fit(histories, np.arange(2, dtype=np.int32))
    moments, items = trends.clamped(np.array([0, 20, np.inf])), np.tile(np.arange(2, dtype=np.int32), (3, 1))
    assert_allclose(trends.at(moments, items)[:, 0], [[0, 0], [1 / 4 + 1 / 2, 0], [1 / 8 + 1 / 4 + 1 / 2, 1]])


@pytest.mark.parametrize("task", [Task("last"), Task("last", held_out=2), Task("time"), Task()], ids=str)
def test_no_cut_trains_on_its_answers_or_shows_them(task):
    ratings = replace(dated(random_ratings(30, 30, density=0.5)), implicit=True)
    cuts = list(validation_cuts(ratings, task, LAYOUT, 0))
    assert len(cuts) >= 3
    for cut in cuts:
        assert cut.answers.nnz
        assert not (cut.answers * (cut.train.indicator()[cut.askers] + cut.questions.indicator())).nnz


def test_the_rerankers_gradients_are_those_of_its_loss():
    rng = np.random.default_rng(0)
    inputs, is_filled = rng.normal(size=(3, 4, 6)), np.tile(np.arange(6) < 5, (3, 1))
    gains = rng.random((3, 6)) * is_filled
    weights = {name: rng.normal(size=array.shape) for name, array in reranker.first_weights(4, rng).items()}

    def loss():
        scores = reranker.forward(weights, inputs)[0]
        return -np.sum(gains[:, :5] * scipy.special.log_softmax(scores[:, :5], axis=1)) / 3

    for name, gradient in reranker.gradients(weights, inputs, is_filled, gains).items():
        before, step = loss(), 1e-7 * rng.normal(size=gradient.shape)
        weights[name] += step
        assert loss() - before == pytest.approx(np.sum(gradient * step), rel=1e-3)
