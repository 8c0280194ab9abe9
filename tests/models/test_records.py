"""Each bound lies below both the published record and myFM's error on that pair of files."""

import pytest

from jester_eval import api
from jester_eval.models import Bayes

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("train", "test", "bound"),
    [
        ("ml-100k/u1.base", "ml-100k/u1.test", 0.881),
        ("douban/train.csv.gz", "douban/test.csv.gz", 0.716),
        ("filmtrust/train.csv.gz", "filmtrust/test.csv.gz", 0.768),
    ],
)
def test_best_beats_the_records(sparse_dir, train, test, bound):
    ratings = api.load("file", path=sparse_dir / train, test=sparse_dir / test)
    best, *others = (api.evaluate(ratings, model, "fixed").metrics["rmse"] for model in ("best", "bayes", "gaussian"))
    assert best < min(bound, 1.002 * min(others))


def test_bayes_beats_myfm_with_features_and_times(sparse_dir):
    files = {"path": "u1.base", "test": "u1.test", "users": "u.user", "items": "u.item"}
    ratings = api.load("file", **{key: sparse_dir / "ml-100k" / name for key, name in files.items()})
    assert api.evaluate(ratings, Bayes(use_time=True), "fixed").metrics["rmse"] < 0.868
