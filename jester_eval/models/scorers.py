"""How a fitted model scores a block of users against all items, for top-N lists."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy

from jester_eval.common.arrays import Floats, Ints
from jester_eval.models.kernels.blocks import blocks, in_threads
from jester_eval.models.kernels.products import cell_dots


@dataclass(frozen=True)
class Factors:
    """score(u, i) = users[u] . items[i]. A bias is one more column, and a row of NaN is no answer."""

    users: Floats
    items: Floats

    @classmethod
    def of_biases(cls, user_biases: Floats, item_biases: Floats) -> Factors:
        no_columns = cls(np.empty((len(user_biases), 0)), np.empty((len(item_biases), 0)))
        return no_columns.plus(user_biases, item_biases)

    def plus(self, user_biases: Floats, item_biases: Floats) -> Factors:
        """The same scores with a bias added for each user and for each item."""
        return Factors(
            np.column_stack([self.users, user_biases, np.ones(len(self.users))]),
            np.column_stack([self.items, np.ones(len(self.items)), item_biases]),
        )

    def __call__(self, users: Ints) -> Floats:
        return self.users[users] @ self.items.T

    def cells(self, users: Ints, items: Ints) -> Floats:
        """The scores of the cells (users[n], items[n]), sorted by user."""
        return cell_dots(self.users, self.items, users, items)


@dataclass(frozen=True)
class SparseScores:
    """Scores of a few items for each user. All other items take a background score, which is the same for everyone.

    Lists are made from these without a pass over the whole catalogue.
    """

    rows: Callable[[Ints], scipy.sparse.csr_array]
    """From some users' numbers to those users x items. An entry of 0 counts as absent."""
    background: Floats
    """For each item, its score where a user's row has no entry. NaN is no answer."""

    @classmethod
    def for_everyone(cls, scores: Floats) -> SparseScores:
        """Give every user the same scores."""
        return cls(lambda users: scipy.sparse.csr_array((len(users), len(scores))), scores)

    def __call__(self, users: Ints) -> Floats:
        own = self.rows(users).toarray()
        return np.where(own != 0, own, self.background)


Scorer = Callable[[Ints], Floats]
"""From some users' numbers to a new array of users x items, with NaN for no answer. Threads call it at once."""


def score_cells(scorer: Scorer, n_items: int, users: Ints, items: Ints) -> Floats:
    """Return the scores of the cells (users[n], items[n]), which are sorted by user."""
    if isinstance(scorer, Factors):
        return scorer.cells(users, items)
    return cells_from_blocks(scorer, n_items, users, items)


def cells_from_blocks(scorer: Scorer, n_items: int, users: Ints, items: Ints) -> Floats:
    """The scores of some cells, sorted by user, picked from those users' whole rows."""
    asking, firsts, rows = np.unique(users, return_index=True, return_inverse=True)
    starts, scores = np.append(firsts, len(users)), np.empty(len(users))

    def fill(part: slice) -> None:
        cells = slice(starts[part.start], starts[part.stop])
        scores[cells] = scorer(asking[part])[rows[cells] - part.start, items[cells]]

    list(in_threads(fill, blocks(len(asking), n_items)))
    return scores
