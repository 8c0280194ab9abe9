"""Which items to ask a new user about, learnt from other users' ratings."""

import numpy as np

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.data import Ratings

_MOST_ITEMS = 500
"""Only the most rated items are weighed up: few users could answer about the others."""
_PRIOR_RATERS = 20
_USERS_AT_ONCE = 10_000


def most_rated(ratings: Ratings, askable: Bools) -> Ints:
    """Return the askable items, the most rated first."""
    order = np.argsort(-ratings.item_counts, kind="stable")
    return order[askable[order]]


def most_telling(ratings: Ratings, askable: Bools, count: int) -> Ints:
    """Choose the `count` items whose ratings tell most about a user's other ratings.

    Each step takes the item that is expected to lower the summed variance of all the others the most.

    Ratings are taken as multivariate normal. An item's gain, and its weight in the sum, go by the share of users
    who rated it, since a question that the user cannot answer is wasted.
    """
    items = most_rated(ratings, ratings.item_counts > 0)[:_MOST_ITEMS]
    answered = ratings.item_counts[items] / np.count_nonzero(ratings.user_counts)
    covariance, open_questions, chosen = _covariance(ratings, items), askable[items], []
    for _ in range(min(count, int(open_questions.sum()))):
        variances = covariance.diagonal()
        gains = answered * (answered @ covariance**2 - answered * variances**2) / variances
        best = int(np.argmax(np.where(open_questions, gains, -np.inf)))
        covariance = covariance - answered[best] * np.outer(covariance[best], covariance[best]) / variances[best]
        np.fill_diagonal(covariance, np.maximum(covariance.diagonal(), 1e-9))
        open_questions[best] = False
        chosen.append(items[best])
    rest = most_rated(ratings, askable)
    return np.append(chosen, rest[~np.isin(rest, chosen)]).astype(int)[:count]


def _covariance(ratings: Ratings, items: Ints) -> Floats:
    """Estimate the covariance of those items' standardised ratings, from the users who rated both of a pair.

    For implicit feedback it is the covariance of having clicked, over all users.
    """
    rated = ratings.matrix(np.ones(len(ratings)))[:, items]
    residuals = ratings.values - ratings.item_means()[ratings.items]
    residuals = ratings.matrix(residuals / (residuals.std() or 1))[:, items]
    products, pairs = np.zeros((2, len(items), len(items)))
    for start in range(0, ratings.n_users, _USERS_AT_ONCE):
        for total, matrix in ((products, residuals), (pairs, rated)):
            block = matrix[start : start + _USERS_AT_ONCE].toarray()
            total += block.T @ block
    if ratings.implicit:
        shares = pairs / np.count_nonzero(ratings.user_counts)
        covariance = shares - np.outer(shares.diagonal(), shares.diagonal())
    else:
        covariance = (products + _PRIOR_RATERS * np.eye(len(items))) / (pairs + _PRIOR_RATERS)
    # Pairs have different raters, so the whole need not be a covariance until it is made one.
    values, vectors = np.linalg.eigh(covariance)
    return (vectors * np.maximum(values, 1e-3 * max(values.mean(), 1e-6))) @ vectors.T
