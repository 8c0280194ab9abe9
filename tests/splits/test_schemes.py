import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jester_eval.api import from_frame
from jester_eval.common.errors import UserError
from jester_eval.splits import AllBut, Bootstrap, Gauge, Given, Holdout, ItemFolds, RatingFolds
from jester_eval.splits.split import GIVEN, TEST, TRAIN, UNUSED
from tests.support import _, any_ratings, as_frame, from_matrix, random_ratings

seeds = st.integers(0, 1000)
SCHEMES = [
    Given(given=3),
    AllBut(),
    Holdout(given=3),
    Bootstrap(given=3),
    Gauge(items=["j1"]),
    RatingFolds(),
    ItemFolds(),
]


def users_of(ratings):
    return set(np.flatnonzero(ratings.user_counts))


@given(any_ratings, st.integers(0, 8), st.integers(2, 4), seeds)
def test_each_user_with_enough_ratings_is_tested_once_and_never_trains_there(ratings, n, folds, seed):
    times_tested = np.zeros(ratings.n_users, dtype=int)
    for fold in Given(given=n, folds=folds).split(ratings, seed):
        tested = fold.test.user_counts > 0
        times_tested += tested
        assert (fold.given.user_counts == n * tested).all()
        assert (fold.train.user_counts == ratings.user_counts * ~tested).all()
        assert len(fold.train) + len(fold.given) + len(fold.test) == len(ratings)
    assert (times_tested == (ratings.user_counts > n)).all()


@given(any_ratings, seeds)
def test_across_given_the_folds_stay_and_the_given_sets_nest(ratings, seed):
    few, many = (Given(given=n).split(ratings, seed).roles for n in (2, 6))
    tested_in_both = (many != TRAIN).any(axis=0)
    assert ((few == TRAIN) == (many == TRAIN))[:, tested_in_both].all()
    assert (many[(few == GIVEN) & tested_in_both] == GIVEN).all()


@given(any_ratings, seeds)
def test_max_given_holds_out_the_same_ratings(ratings, seed):
    few, many = Given(given=2, max_given=7).split(ratings, seed), Given(given=7).split(ratings, seed)
    assert ((few.roles == TEST) == (many.roles == TEST)).all()
    assert all(set(fold.given.user_counts) == {0, 2} and not users_of(fold.train) & users_of(fold.test) for fold in few)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_the_seed_decides_and_the_order_of_rows_does_not(scheme):
    frame = as_frame(random_ratings())
    shuffled = frame.sample(frac=1, random_state=1)
    first, same, other = (
        scheme.split(from_frame(f), s).fingerprint for f, s in [(frame, 1), (shuffled, 1), (frame, 2)]
    )
    assert first == same != other


@pytest.mark.parametrize("scheme", SCHEMES)
def test_reserved_users_are_untouched_under_every_seed_and_then_tested_alone(scheme):
    ratings, scheme = random_ratings(), scheme.replace(reserve=0.25)
    untouched = [(scheme.split(ratings, seed).roles == UNUSED).all(axis=0) for seed in (0, 1)]
    reserved = users_of(ratings.subset(untouched[0]))
    assert len(reserved) == 30
    assert (untouched[0] == untouched[1]).all()
    assert untouched[0].sum() == ratings.user_counts[list(reserved)].sum()
    final = set().union(*(users_of(fold.test) for fold in scheme.replace(score_reserved=True).split(ratings)))
    assert final <= reserved and len(final) > 20


@pytest.mark.parametrize("scheme", SCHEMES)
def test_validation_folds_hold_training_ratings_only(scheme):
    fold = next(iter(scheme.split(random_ratings())))
    assert as_frame(scheme.validation_fold(fold, 1).ratings).equals(as_frame(fold.train))


def test_users_with_nothing_to_hold_out_only_train_and_are_counted():
    split = Given(given=2, folds=2).split(from_matrix([[1, 2, 3]] * 6 + [[1, 2, _]] * 2))
    assert split.user_tally == {"test_users": 6, "train_only_users": 2, "reserved_users": 0}


def test_the_other_protocols():
    ratings = random_ratings(400)
    assert all(set(fold.test.user_counts) == {0, 3} for fold in AllBut(held_out=3).split(ratings))
    assert [len(users_of(fold.test)) for fold in Holdout(given=2, repeats=3, test_share=0.1).split(ratings)] == [40] * 3
    out_of_bag = np.mean([len(users_of(fold.test)) for fold in Bootstrap(given=2, repeats=30).split(ratings)])
    assert out_of_bag / 400 == pytest.approx(1 / np.e, abs=0.02)
    for fold in Gauge(items=["j2", "j5"]).split(ratings):
        assert set(fold.given.items) == {1, 4} and set(fold.given.user_counts) == {0, 2}
    for scheme in (RatingFolds(), ItemFolds()):
        assert ((scheme.split(ratings).roles == TEST).sum(axis=0) == 1).all()
    assert all(not set(fold.train.items) & set(fold.test.items) for fold in ItemFolds().split(ratings))


def test_a_given_that_tests_few_or_none_comes_with_one_that_fits():
    ratings = from_matrix([[1, 2, 3, 4, _, _]] * 30 + [[1, 2, 3, 4, 5, 6]] * 12)
    with pytest.raises(UserError, match=r"0 of 42 users can be tested.*split.given=3 would test 42"):
        Given().split(ratings)
    scheme = Given(given=5, folds=2)
    assert "Only 12 of 42" in scheme.warning(scheme.split(ratings))
