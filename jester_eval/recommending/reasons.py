"""Why an item is on a list: the item of the user's history that raised its score the most."""

from dataclasses import replace

import numpy as np

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.common.progress import progress
from jester_eval.evaluation.lists.making import Lists, list_scores
from jester_eval.models import Model, Query

_ROUNDING = 1e-6
"""A score that falls by less than this share of itself has not fallen."""


def reasons(model: Model, query: Query, lists: Lists) -> Ints:
    """Return, for each place of each list, the history's item without which that score is lowest.

    It is -1 where no item raises the score. The model is asked again without each item in turn, so the answer is true
    of any model. All users drop their first item at once, then their second, and so on.
    """
    if not model.folds_in:
        raise UserError(
            f"{model.label} would have to be fitted again for each item of a history, so it cannot explain its lists. "
            "Leave explain out, or use a model that takes new users, such as als or ease."
        )
    given, counts = query.given, query.given.user_counts[lists.users]
    items, every_row = np.maximum(lists.items, 0), np.arange(len(lists.users))
    whole = _scores(model, query, lists.users, items, np.ones(len(given), dtype=bool))
    lowest, because = whole - _ROUNDING * np.abs(whole), np.full(items.shape, -1)
    for step in progress(range(counts.max(initial=0)), "explaining"):
        rows = every_row[counts > step]
        dropped = given.starts[lists.users[rows]] + step
        kept = given.per_rating(np.isin(np.arange(given.n_users), lists.users[rows]))
        kept[dropped] = False
        scores = _scores(model, query, lists.users[rows], items[rows], kept)
        scores[np.isnan(scores)] = -np.inf  # Without that item the model has no answer at all.
        is_lowest = scores < lowest[rows]
        lowest[rows] = np.where(is_lowest, scores, lowest[rows])
        because[rows] = np.where(is_lowest, given.items[dropped, None], because[rows])
    return because


def _scores(model: Model, query: Query, users: Ints, items: Ints, kept: np.ndarray) -> Floats:
    """Score each user's row of `items`, from the marked ratings of their history alone."""
    query = replace(query, given=query.given.subset(kept), users=users)
    return list_scores(model, query, np.repeat(users, items.shape[1]), items.ravel()).reshape(items.shape).astype(float)
