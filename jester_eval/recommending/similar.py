"""The items that are most similar to an item, for a product page."""

import numpy as np

from jester_eval.common.arrays import Bools, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.evaluation.lists.making import Lists, top_of_similarities
from jester_eval.models import Candidates, Model, Query


def nearest_items(model: Model, ratings: Ratings, items: Ints, n: int, allowed: Bools | None, seed: int) -> Lists:
    """List the `n` nearest other items to each of `items`, which is sorted. The lists' `users` are those items."""
    scorer = model.similar_items()
    if scorer is None:
        raise UserError(
            f"{model.label} has no notion of similar items. "
            "Use a model that has one, such as model=item_knn, model=ease or model=als."
        )
    # Each item plays a user who has had only that item, and so is never shown it.
    numbers = np.arange(ratings.n_items + 1, dtype=np.int32)
    selves = Ratings(numbers, numbers[:-1], np.ones(ratings.n_items), ratings.item_ids, ratings.item_ids, (0, 1))
    query = Query(selves, items, candidates=Candidates(allowed=allowed))
    return top_of_similarities(scorer, query, n, seed, model.label)
