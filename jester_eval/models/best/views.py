"""Training examples for the networks of `best`: users seen through a few of their ratings."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from jester_eval.common.arrays import Floats, Ints
from jester_eval.data import Ratings
from jester_eval.models.best.features import Describer
from jester_eval.models.kernels.blocks import blocks, in_threads
from jester_eval.splits.revealing import shuffled_ranks

_GROUPS = 4
_MOST_USERS = 20_000
_MOST_VIEWS_A_USER = 60
_ASKED = 48
_MOST_IMPORTANCE = 200
_SHARE_NEAR_A_DOZEN, _USUAL_SHOWN, _USUAL_LOG_SPREAD = 0.75, 14, 0.6
_BLOCK_CELLS = 500_000


class Views(NamedTuple):
    """Training examples, one in each row. A view is a user with some ratings shown and the others hidden.

    The targets are the Gaussian's errors on up to `_ASKED` of the hidden ratings.
    """

    owners: Ints
    n_shown: Ints
    users: Floats
    cells: Floats
    targets: Floats
    importance: Floats


def cross_fitted_views(train: Ratings, whole: Describer, count: int, rng: np.random.Generator) -> Views:
    """Make about `count` views. Each group of users gets its features from a Gaussian fitted without it."""
    size = min(-(-train.n_users // _GROUPS), _MOST_USERS)
    chosen = rng.permutation(train.n_users)[: _MOST_USERS // size * size]
    repeats = min(-(-count // len(chosen)), _MOST_VIEWS_A_USER)
    groups = blocks(len(chosen), 1, size)
    generators = rng.spawn(len(groups))

    def of_group(number: int) -> list[Views]:
        members = chosen[groups[number]]
        others = train.subset(train.per_rating(~np.isin(np.arange(train.n_users), members)))
        describer, owners = whole.replace().fit(others, like=whole.loadings), members.repeat(repeats)
        parts = blocks(len(owners), len(train) // train.n_users, _BLOCK_CELLS)
        return [_views(train, owners[part], describer, generators[number]) for part in parts]

    views = chain.from_iterable(in_threads(of_group, range(len(groups))))
    return Views(*map(np.concatenate, zip(*views, strict=True)))


def _views(train: Ratings, owners: Ints, describer: Describer, rng: np.random.Generator) -> Views:
    """Make one view for each entry of `owners`, by hiding a random part of that user's ratings."""
    copies = train.rows(owners)
    n_shown = numbers_shown(copies.user_counts, rng)
    columns = shuffled_ranks(copies, int(rng.integers(2**32))) - copies.per_rating(n_shown)
    is_asked = (columns >= 0) & (columns < _ASKED)
    given, asked = copies.subset(columns < 0), copies.subset(is_asked)
    places = asked.users * _ASKED + columns[is_asked]

    def in_rows(values: np.ndarray, dtype: type = np.float32) -> np.ndarray:
        padded: np.ndarray = np.zeros(len(owners) * _ASKED, dtype)
        padded[places] = values
        return padded.reshape(-1, _ASKED)

    base = describer.gaussian.predict(given, asked.users, asked.items)
    users = describer.users(given)
    cells = describer.cells(users, in_rows(asked.items, int), in_rows(base))
    # A view stands for all its hidden ratings, as in a pooled error, but no single user may rule.
    importance = asked.per_rating(np.minimum(copies.user_counts - n_shown, _MOST_IMPORTANCE) / asked.user_counts)
    return Views(owners, n_shown, users, cells, in_rows(asked.values - base), in_rows(importance))


def numbers_shown(counts: Ints, rng: np.random.Generator) -> Ints:
    """Draw how many of each user's ratings are shown: from none to all but one, but mostly about a dozen."""
    common = rng.lognormal(np.log(_USUAL_SHOWN), _USUAL_LOG_SPREAD, len(counts))
    anywhere = (counts + 1) ** rng.random(len(counts)) - 1
    is_common = (rng.random(len(counts)) < _SHARE_NEAR_A_DOZEN) & (common < counts)
    return np.where(is_common, common, anywhere).astype(int)
