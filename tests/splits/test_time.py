from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jester_eval import api
from jester_eval.common.errors import UserError
from jester_eval.models import Bias
from jester_eval.splits import Fixed, Last, RatingFolds, SplitFile, Time, write_split
from jester_eval.splits.split import TEST, TRAIN, UNUSED
from tests.support import _, any_ratings, as_frame, dated, from_matrix, random_ratings

RATINGS = dated(random_ratings())
TEN_DAYS = replace(
    from_matrix([[1, 2, 3, _], [1, 2, 3, 4], [1, 2, 3, _]]), times=np.array([0.0, 1, 2, 3, 4, 5, 9, 7, 6, 8])
)


def test_time_by_hand():
    split = Time(test_share=0.4, folds=2).split(TEN_DAYS)
    assert split.roles[:, 6:].tolist() == [[UNUSED, TEST, TEST, UNUSED], [TEST, TRAIN, TRAIN, TEST]]
    assert [TEN_DAYS.times[fold.validation].tolist() for fold in split] == [[4, 5], [5, 7, 6]]
    assert [fold.without_history for fold in split] == [(2, 0), (0, 1)]


def test_last_by_hand():
    (fold,) = Last().split(TEN_DAYS)
    assert fold.test.times.tolist() == [2, 9, 8] and TEN_DAYS.times[fold.validation].tolist() == [1, 5, 7]


@given(any_ratings, st.integers(1, 3), st.floats(0.1, 0.5))
def test_no_fold_trains_or_validates_on_its_future(ratings, folds, share):
    scheme = Time(test_share=share, folds=folds)
    for fold in scheme.split(dated(ratings)):
        inner = scheme.validation_fold(fold, 0)
        assert inner.train.times.max() < inner.test.times.min() <= inner.test.times.max() < fold.test.times.min()


@pytest.mark.parametrize("scheme", [Time(folds=2), Last(held_out=2)])
def test_every_fit_of_tuning_and_intervals_knows_only_the_past_of_what_it_is_asked(scheme):
    asked = []

    class Witness(Bias):
        needs_times = True

        def fit(self, train):
            self.latest = train.matrix(train.times).max(axis=1).toarray()
            return super().fit(train)

        def predict_at_times(self, given, users, items, times):
            asked.append((times > self.latest.max() if isinstance(scheme, Time) else times >= self.latest[users]).all())
            return self.predict(given, users, items)

    api.evaluate(RATINGS, Witness(), scheme, tune={"user_damping": [1, 5]}, intervals=True)
    assert asked == [True] * 4 * len(scheme.split(RATINGS))


@pytest.mark.parametrize("scheme", [Time(folds=2), Last(held_out=2)])
def test_a_split_file_keeps_the_validation_even_without_times(tmp_path, scheme):
    split, file = scheme.split(RATINGS), SplitFile(path=tmp_path / "folds.csv")
    write_split(split, file.path)
    read = file.split(replace(RATINGS, times=None))
    assert read.fingerprint == split.fingerprint
    for ours, theirs in zip(split, read, strict=True):
        assert np.array_equal(scheme.validation_fold(ours, 0).roles, file.validation_fold(theirs, 0).roles)


def test_the_api_exports_a_split_but_replaces_no_other_file(tmp_path):
    for _twice in range(2):
        api.export_split(RATINGS, tmp_path / "folds.csv", "time")
    assert SplitFile(path=tmp_path / "folds.csv").split(RATINGS).fingerprint == Time().split(RATINGS).fingerprint
    with pytest.raises(UserError, match="exists"):
        api.export_split(RATINGS, tmp_path / "folds.csv", "last")


def test_a_pair_that_was_cut_by_time_validates_by_time():
    (fold,) = Fixed().split(replace(RATINGS, in_test_file=RATINGS.times > np.quantile(RATINGS.times, 0.8)))
    inner = Fixed().validation_fold(fold, 0)
    assert inner.train.times.max() < inner.test.times.min()


def test_a_pair_is_scored_as_it_comes_and_never_merged():
    frame = as_frame(RATINGS)
    pair = api.from_frame(frame[frame.index % 5 > 0], test=frame[::5])
    result = api.evaluate(pair, "global_mean", "fixed")
    assert result.metrics["mae"] == pytest.approx(
        (frame["rating"][::5] - frame["rating"][frame.index % 5 > 0].mean()).abs().mean()
    )
    with pytest.raises(UserError, match="split=fixed"):
        RatingFolds().split(pair)


def test_ratings_of_one_moment_cannot_be_split_by_time():
    with pytest.raises(UserError, match="1 distinct times"):
        Time().split(replace(RATINGS, times=RATINGS.times * 0))


def test_where_times_tie_the_cut_is_the_nearest_one():
    split = Time().split(replace(TEN_DAYS, times=np.array([0.0, *[1] * 8, 2])))
    assert np.count_nonzero(split.roles == TEST) == 1 and "10% are tested" in Time().warning(split)


def test_a_later_repeat_of_a_click_changes_nothing_before_the_cut():
    clicks = as_frame(RATINGS).assign(time=RATINGS.times).drop(columns="rating")
    repeated = pd.concat([clicks, clicks[:300].assign(time=2e9)])
    first, second = (next(iter(Time().split(api.from_frame(rows, feedback="implicit")))) for rows in (clicks, repeated))
    assert as_frame(first.train).equals(as_frame(second.train))
