"""Each model that has item similarities finds the groups that the data was made from."""

import numpy as np
import pytest

from jester_eval.models import as_model
from tests.support import MODELS, from_matrix

GROUPS = np.arange(12) % 3
WITH_SIMILARITIES = [
    *("item_knn", "rp3beta", "slim", "als", "gaussian", "item_cf", "ibcf", "content", "hybrid"),
    *({"name": name, "rank": 3} for name in ("svd", "svd_imputed", "svd_ridge", "svd_biased", "content_svd")),
    {"name": "implicit_als", "rank": 3, "regularization": 10},
    {"name": "gaussian", "covariance": "low_rank"},
]


@pytest.fixture(scope="module")
def ratings():
    """Each user likes or dislikes a whole group of items, and the items of a group have words in common."""
    random = np.random.default_rng(0)
    matrix = 4 * random.normal(size=(400, 3))[:, GROUPS] + random.normal(size=(400, 12))
    matrix[random.random(matrix.shape) < 0.2] = np.nan
    words = ["doctor nurse", "lawyer judge", "engineer bridge"]
    return from_matrix(matrix.clip(-10, 10)).with_texts([words[group] for group in GROUPS])


@pytest.mark.parametrize("model", WITH_SIMILARITIES, ids=str)
def test_the_most_similar_items_are_of_the_same_group(ratings, model):
    similarities = as_model(model).fit(ratings).similar_items()(np.arange(12))
    np.fill_diagonal(similarities, np.nan)
    assert (GROUPS[np.argsort(-similarities, axis=1)[:, :3]] == GROUPS[:, None]).all()


@pytest.mark.parametrize("name", [name for name in MODELS if as_model(name).goes_by_history])
def test_a_model_that_goes_by_history_answers_a_renumbered_user_the_same(ratings, name):
    model, items = as_model(name).fit(ratings), np.arange(12)
    alone = model.predict(ratings.rows(np.array([7])), np.zeros(12, int), items)
    assert alone == pytest.approx(model.predict(ratings, np.full(12, 7), items), rel=1e-4, nan_ok=True)
