"""A picture of held-out ratings beside their predictions, which works for any model."""

import numpy as np

from jester_eval.common.arrays import Floats
from jester_eval.data import Ratings
from jester_eval.models.pictures import HeatMap

_MOST_USERS, _MOST_ITEMS = 60, 100


def actual_and_predicted(test: Ratings, predictions: Floats) -> HeatMap:
    """Make heat maps of the actual and the predicted ratings of the most tested users and items."""
    users, items = _most_tested(test.user_counts, _MOST_USERS), _most_tested(test.item_counts, _MOST_ITEMS)
    users = users[np.argsort(test.user_means()[users])]
    held_out, actual, answers = (
        test.matrix(values)[users][:, items].toarray() for values in (np.ones(len(test)), test.values, predictions)
    )
    return HeatMap(
        "Held-out ratings",
        {"actual": np.where(held_out, actual, np.nan), "predicted": np.where(held_out, answers, np.nan)},
        "test users, by mean rating",
        "items",
        test.scale,
        row_ids=test.user_ids[users].tolist(),
        column_ids=test.item_ids[items].tolist(),
        caption=f"The {len(users)} users and {len(items)} items with most held-out ratings. A blank cell has none.",
    )


def _most_tested(counts: np.ndarray, most: int) -> np.ndarray:
    return np.sort(np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts))])
