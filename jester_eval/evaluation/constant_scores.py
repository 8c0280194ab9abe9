"""Catching a model that has nothing to say, so that its random lists are never ranked as if they were its own."""

from dataclasses import replace

import numpy as np

from jester_eval.evaluation.lists.making import Lists, list_scores
from jester_eval.evaluation.plan import Plan
from jester_eval.evaluation.predictor import query_of
from jester_eval.models import BuyAgain, Model, MostPopular, Predictions, Trending
from jester_eval.splits import Fold

_PROBED_CELLS = 500_000
_FEWEST_PROBED_USERS = 20


def has_constant_scores(model: Model, lists: Lists, fold: Fold, plan: Plan) -> bool:
    """Whether the fitted model, which made these lists, gives all of a user's candidates the same score.

    A list that is tied from top to bottom does not prove it, since the items below may score less. So if every list
    is tied, all the scores of some users are looked at. The simple baselines pass, since every table shows them.
    """
    if type(model) in (MostPopular, Trending, BuyAgain):
        return False
    answered = np.flatnonzero(np.isfinite(lists.scores[:, 0]))
    if not len(answered) or _any_row_varies(lists.scores):
        return False
    query = query_of(fold, plan)
    n_users = max(_FEWEST_PROBED_USERS, _PROBED_CELLS // query.given.n_items)
    users = lists.users[answered[:: len(answered) // n_users + 1]]
    query = replace(query, given=query.given.of_users(users), users=users)
    is_candidate = query.is_candidate(users)
    rows, items = np.nonzero(is_candidate)
    scores = np.full(is_candidate.shape, np.nan)
    scores[rows, items] = list_scores(model, query, users[rows], items.astype(np.int32))
    return bool(np.isfinite(scores).sum(axis=1).max() > 1) and not _any_row_varies(scores)


def constant_scores_message(model: Model) -> str:
    """Say why a model with constant scores fails."""
    if isinstance(model, Predictions):
        remedy = "Give the better items higher scores, such as minus their rank."
    else:
        remedy = "Check its settings, or use a model that tells items apart, such as item_knn."
    return f"{model.label} gives all of a user's items the same score, so its lists would be random. {remedy}"


def _any_row_varies(scores: np.ndarray) -> bool:
    """Whether the scores of any row differ by more than rounding error. NaN is no score."""
    highest, lowest = np.fmax.reduce(scores, axis=1), np.fmin.reduce(scores, axis=1)
    return bool(np.any(highest - lowest > 1e-9 * np.abs(highest)))
