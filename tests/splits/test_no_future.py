"""With a fixed cut, nothing that happens after it may move a prediction or a list."""

import numpy as np
import pandas as pd
import pytest

from jester_eval import api
from jester_eval.evaluation.plan import Plan
from jester_eval.evaluation.predicting import FitNotes, predict_folds
from jester_eval.models import Model, as_model
from jester_eval.splits import Fixed, RatingFolds, Time
from tests.support import MODELS

CUT, DAY = pd.Timestamp("2024-03-01"), pd.Timedelta(days=1)
WORDS = np.array(["doctor", "lawyer", "engineer", "priest", "pilot", "farmer", "teacher"])
TEXTS = {f"j{n}": " ".join(np.random.default_rng(n).choice(WORDS, 3)) for n in range(60)}
USERS = pd.DataFrame({"user": [f"u{n}" for n in range(120)], "age": np.random.default_rng(0).integers(18, 70, 120)})


def events(rng, count, users, items, days, top_rating=5):
    odds = 1 / np.arange(4, len(items) + 4)
    return pd.DataFrame(
        {
            "user": [f"u{n}" for n in rng.choice(users, count)],
            "item": [f"j{n}" for n in rng.choice(items, count, p=odds / odds.sum())],
            "rating": rng.integers(1, top_rating + 1, count),
            "time": CUT + DAY * rng.uniform(*days, count),
        }
    )


def two_futures(seed):
    """Two logs with one past. Their later rows differ in users, items, repeats and scale, but for a shared few."""
    rng = np.random.default_rng(seed)
    past = events(rng, 900, range(0, 100, 2), range(0, 48, 2), (-60, 0))
    shared = events(rng, 150, range(0, 110, 2), range(0, 54, 2), (0, 1))
    first, second = (
        events(rng, 100, range(100), range(30), (1, 20)),
        events(rng, 400, range(120), range(60), (1, 30), 7),
    )
    return pd.concat([past, shared, first]), pd.concat([past, shared, second])


def answers(log, name, repeats, **options):
    """The first fold's predictions and listed items, by their ids."""
    if options.get("feedback"):
        log = log.rename(columns={"rating": "count"})
    ratings = api.from_frame(log, texts=TEXTS, users=USERS, duplicates="latest", **options)
    scheme, plan = Time(start=CUT, period="7d", folds=2), Plan(top_n=[5], good_rating=4, repeats=repeats)
    fold, output = next(predict_folds(as_model(name), scheme, scheme.split(ratings, 0, repeats), plan, FitNotes()))
    user_ids, item_ids = fold.ratings.user_ids, np.append(fold.ratings.item_ids, "none")
    lists = output.lists and pd.DataFrame(item_ids[output.lists.items], user_ids[output.lists.users])
    cells = [user_ids[fold.test.users], item_ids[fold.test.items]]
    return lists, output.ratings and pd.Series(output.ratings.values, cells)


def require_same(first, second):
    first, second = first.align(second, join="inner", axis=0)
    assert len(first) > 20
    (pd.testing.assert_frame_equal if first.ndim == 2 else pd.testing.assert_series_equal)(first, second, rtol=1e-9)


@pytest.mark.parametrize(("seed", "name"), list(enumerate(MODELS)), ids=MODELS)
def test_later_rows_move_no_answer_of_any_model(seed, name):
    ranks = not as_model(name).predicts_ratings
    options = {"feedback": "implicit"} if ranks else {}
    options |= {"min_item_ratings": 12, "min_user_ratings": 3} if seed % 3 == 0 else {}
    (lists, ratings), (other_lists, other_ratings) = (
        answers(log, name, ranks and seed % 2 == 0, **options) for log in two_futures(seed)
    )
    if name not in ("global_mean", "user_mean"):  # These give all items one score, and so make no lists.
        require_same(lists, other_lists)
    if not ranks:
        require_same(ratings, other_ratings)


def first_output(ratings, model, scheme, **plan):
    return next(predict_folds(model, scheme, scheme.split(ratings), Plan(**plan), FitNotes()))


def test_later_users_do_not_change_who_is_reserved():
    scheme, trained = Time(start=CUT, reserve=0.3), []
    for log in two_futures(0):
        (fold,) = scheme.split(api.from_frame(log, duplicates="latest"))
        trained.append(list(fold.train.compact().user_ids))
    assert trained[0] == trained[1]
    assert 25 < len(trained[0]) < 45  # About 70% of the 50 earlier users.


def test_the_size_of_a_later_test_file_moves_no_interval():
    widths = []
    for log in two_futures(0):
        log = log.sort_values("time").drop_duplicates(["user", "item"])
        ratings = api.from_frame(log[log.time < CUT], test=log[log.time >= CUT])
        fold, output = first_output(ratings, as_model("bias"), Fixed(), intervals=True)
        cells = [ratings.user_ids[fold.test.users], ratings.item_ids[fold.test.items]]
        widths.append(pd.Series(output.bounds["low_80"], cells))
    require_same(*widths)


class ByNumber(Model):
    """Rates the item jN at 1 + N / 20, so it needs every item that it is shown to have a real id."""

    offset: float = 1

    def fit(self, train):
        self.means = np.array([self.offset + int(item[1:]) / 20 for item in train.item_ids])
        return self

    def predict(self, given, users, items):
        return self.means[items]


@pytest.mark.parametrize("model", [ByNumber(), {"name": "hybrid", "members": [ByNumber()]}])
def test_an_own_model_is_shown_only_real_items(model):
    ratings = api.from_frame(two_futures(0)[1], duplicates="latest")
    tune = {"offset": [1, 9]} if isinstance(model, Model) else {}
    plan = {"top_n": [60], "good_rating": 4, "intervals": True, "tune": tune}
    fold, output = first_output(ratings, as_model(model), Time(start=CUT), **plan)
    numbers = np.array([int(item[1:]) for item in ratings.item_ids])
    np.testing.assert_allclose(output.ratings.values, 1 + numbers[fold.test.items] / 20)
    new_user = np.flatnonzero(fold.train.user_counts[output.lists.users] == 0)[0]
    listed = output.lists.items[new_user]
    assert numbers[listed[listed >= 0]].tolist() == list(range(46, -1, -2))  # The items from before the cut.


class ByLatestTime(Model):
    """Reads the times in its fit, although it does not declare `needs_times`."""

    def fit(self, train):
        self.means = train.item_means(train.times - train.times.min()) + train.item_means()
        return self

    def predict(self, given, users, items):
        return self.means[items]


def test_an_own_rating_model_lists_without_times_under_a_split_that_ignores_them():
    log = two_futures(0)[0].drop_duplicates(["user", "item"])
    timed, untimed = (
        first_output(api.from_frame(each), ByLatestTime(), RatingFolds(), top_n=[5], good_rating=4)[1].lists.items
        for each in (log, log.assign(time=log.time.to_numpy()[::-1]))
    )
    np.testing.assert_array_equal(timed, untimed)
