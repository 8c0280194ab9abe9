"""Training examples for the networks of `best`. Each shows some of a user's ratings and hides the rest."""

from math import ceil
from typing import NamedTuple

import numpy as np

from jester_eval.common.arrays import Floats, Ints
from jester_eval.data import Ratings
from jester_eval.models.best.features import Describer, Inputs
from jester_eval.models.kernels.blocks import blocks, in_threads
from jester_eval.splits.revealing import shuffled_ranks

_BATCH = 256
_MOST_USERS = 20_000
_MOST_VIEWS_A_USER = 60
_MOST_WEIGHT_OF_A_VIEW = 200
_SHARE_NEAR_A_DOZEN, _USUAL_SHOWN, _USUAL_LOG_SPREAD = 0.75, 14, 0.6
_BLOCK_CELLS = 500_000


class Views(NamedTuple):
    """Training examples, one in each row. A view is a user with some ratings shown and the others hidden."""

    n_shown: Ints
    inputs: Inputs
    targets: Floats
    """The Gaussian's errors, as views x items. They only mean something where a rating is hidden."""
    importance: Floats
    """The weight of each target in the loss. It is 0 except where a rating is hidden."""

    def batches(self) -> list[Views]:
        """Cut the views into batches of about the size that a network learns from in one step."""
        n_shown, (users, items, personal), targets, importance = self
        count = 1 + len(users) // _BATCH  # Equal sizes, since a small last batch would give a noisy step.
        return [
            Views(n_shown[rows], Inputs(users[rows], items, personal[rows]), targets[rows], importance[rows])
            for rows in blocks(len(users), 1, ceil(len(users) / count))
        ]


def cross_fitted_views(
    train: Ratings, fitted_on_all: Describer, count: int, n_groups: int, rng: np.random.Generator
) -> list[list[Views]]:
    """Deal the users into groups, and return each group's batches of views.

    There are about `count` views in all, unless that would be more than `_MOST_VIEWS_A_USER` for each user.
    A group gets its features from a Gaussian that was fitted without it, as a new user does.
    """
    chosen = rng.permutation(train.n_users)[:_MOST_USERS]
    repeats = min(ceil(count / len(chosen)), _MOST_VIEWS_A_USER)
    generators = rng.spawn(n_groups)

    def of_group(number: int) -> list[Views]:
        members, own = chosen[number::n_groups], generators[number]
        others = train.subset(train.per_rating(~np.isin(np.arange(train.n_users), members)))
        describer = fitted_on_all.replace().fit(others, like=fitted_on_all.loadings)
        owners = own.permutation(members.repeat(repeats))
        parts = np.array_split(owners, ceil(len(owners) * train.n_items / _BLOCK_CELLS))
        return [batch for part in parts for batch in _views(train, part, describer, own).batches()]

    return list(in_threads(of_group, range(n_groups)))


def _views(train: Ratings, owners: Ints, describer: Describer, rng: np.random.Generator) -> Views:
    """Make one view for each entry of `owners`, by hiding a random part of that user's ratings."""
    copies = train.rows(owners)
    n_shown = numbers_shown(copies.user_counts, rng)
    is_hidden = shuffled_ranks(copies, int(rng.integers(2**32))) >= copies.per_rating(n_shown)
    given = copies.subset(~is_hidden)
    predictions = describer.gaussian.list_scorer(given)(np.arange(len(owners))).astype(np.float32)
    targets = copies.matrix(copies.values.astype(np.float32)).toarray() - predictions
    # Each hidden rating has a weight of 1, as in RMSE. A view's total is capped, so that no busy user dominates.
    weights = np.minimum(1, _MOST_WEIGHT_OF_A_VIEW / (copies.user_counts - n_shown), dtype=np.float32)
    importance = copies.matrix(is_hidden.astype(np.float32)).toarray() * weights[:, None]
    return Views(n_shown, describer.inputs(describer.user_features(given), predictions), targets, importance)


def numbers_shown(counts: Ints, rng: np.random.Generator) -> Ints:
    """Draw how many of each user's ratings are shown: from none to all but one, but mostly about a dozen."""
    common = rng.lognormal(np.log(_USUAL_SHOWN), _USUAL_LOG_SPREAD, len(counts))
    anywhere = (counts + 1) ** rng.random(len(counts)) - 1
    is_common = (rng.random(len(counts)) < _SHARE_NEAR_A_DOZEN) & (common < counts)
    return np.where(is_common, common, anywhere).astype(int)
