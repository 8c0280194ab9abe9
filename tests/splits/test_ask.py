from dataclasses import replace

import numpy as np
import pytest

from jester_eval import api
from jester_eval.splits import Ask
from jester_eval.splits.split import TEST, TRAIN
from tests.support import _, from_matrix, random_ratings

RATINGS = random_ratings()
ORDERS = ["chosen", "popular", "random", "listed"]
LISTED = ["j3", "j1", "j2"]


@pytest.mark.parametrize("order", ORDERS)
def test_every_order_and_length_has_the_same_held_out_ratings_and_asks_none_of_them(order):
    few, many = (Ask(order=order, given=n, items=LISTED).split(RATINGS) for n in (2, 6))
    assert np.array_equal(few.roles == TEST, Ask(items=LISTED).split(RATINGS).roles == TEST)
    for short, long in zip(few, many, strict=True):
        assert np.array_equal(short.test.items, long.test.items) and not set(long.given.items) & set(long.test.items)
        assert (long.roles[short.roles == 1] == 1).all()
        assert 0 < len(short.given) < 2 * np.count_nonzero(short.test.user_counts)  # Some questions are spent.
        assert short.given.user_counts.max() == 2


def test_the_order_is_learnt_from_the_training_users_alone():
    roles = Ask().split(RATINGS).roles[0]
    other = replace(
        RATINGS, values=np.where(roles == TRAIN, RATINGS.values, 9 * np.sin(RATINGS.users * (RATINGS.items > 20)))
    )
    assert np.array_equal(Ask().split(other).roles[0], roles)


def test_chosen_asks_about_each_taste_once_and_skips_what_few_can_answer():
    rng = np.random.default_rng(0)
    matrix = np.repeat(rng.normal(0, 3, (400, 2)), [4, 3], axis=1) + rng.normal(
        0, [0.1, 0.5, 1, 1, 0.5, 1, 1], (400, 7)
    )
    matrix[40:, 0] = _
    assert api.questions(from_matrix(matrix, (-20, 20)), 2) == ["j2", "j5"]


@pytest.mark.slow
def test_on_jester_seven_chosen_match_ten_random_and_five_beat_the_gauge_set(data_dir):
    jester, gauge = api.load("jester1"), [f"j{n}" for n in (5, 7, 8, 13, 15, 16, 17, 18, 19, 20)]
    rmse = {
        (order, n): api.evaluate(jester, "gaussian", Ask(order=order, given=n, items=gauge, folds=2)).metrics["rmse"]
        for order, n in [("chosen", 5), ("chosen", 7), ("random", 10), ("listed", 10)]
    }
    assert rmse["chosen", 7] <= rmse["random", 10] and rmse["chosen", 5] < rmse["listed", 10]
