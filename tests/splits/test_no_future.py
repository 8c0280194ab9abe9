"""With a fixed cut, nothing that happens after it may move a prediction or a list."""

import numpy as np
import pandas as pd
import pytest

from jester_eval import api
from jester_eval.evaluation.plan import Plan
from jester_eval.evaluation.predicting import FitNotes, predict_folds
from jester_eval.models import as_model
from jester_eval.splits import Time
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
    lists = pd.DataFrame(item_ids[output.lists.items], user_ids[output.lists.users])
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
    require_same(lists, other_lists)
    if not ranks:
        require_same(ratings, other_ratings)
