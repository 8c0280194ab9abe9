"""How a fitted model scores a block of users against all items, for top-N lists."""

from __future__ import annotations  # Otherwise a dataclass would import SciPy's sparse module to read its fields.

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from jester_eval.common.arrays import Floats, Ints
from jester_eval.models.kernels.blocks import blocks, in_threads
from jester_eval.models.kernels.products import cell_dots


class Factors:
    """Scores as dot products: score(u, i) = users[u] . items[i].

    A bias is one more column, and a row of NaN means that the model has no answer.
    """

    def __init__(self, users: Floats, items: Floats) -> None:
        self.users, self.items = users, items

    @classmethod
    def of_biases(cls, user_biases: Floats, item_biases: Floats) -> Factors:
        """Return factors whose score is the user's bias plus the item's."""
        no_columns = cls(np.empty((len(user_biases), 0)), np.empty((len(item_biases), 0)))
        return no_columns.plus(user_biases, item_biases)

    def plus(self, user_biases: Floats, item_biases: Floats) -> Factors:
        """Return the same scores with a bias added for each user and for each item."""
        return _WithBiases(self, user_biases, item_biases)

    def __call__(self, users: Ints) -> Floats:
        return self.users[users] @ self.items.T

    def cells(self, users: Ints, items: Ints) -> Floats:
        """Return the scores of the cells (users[n], items[n]), sorted by user."""
        return cell_dots(self.users, self.items, users, items)


class _WithBiases(Factors):
    """Factors with two more columns for the biases. They are added late, so that one user's list copies no item."""

    def __init__(self, factors: Factors, user_biases: Floats, item_biases: Floats) -> None:
        self.factors, self.user_biases, self.item_biases = factors, user_biases, item_biases

    @cached_property
    def users(self) -> Floats:  # type: ignore[override]
        return np.column_stack([self.factors.users, self.user_biases, np.ones(len(self.user_biases))])

    @cached_property
    def items(self) -> Floats:  # type: ignore[override]
        return np.column_stack([self.factors.items, np.ones(len(self.item_biases)), self.item_biases])

    def __call__(self, users: Ints) -> Floats:
        if len(users) > 1:
            return super().__call__(users)
        return self.factors(users) + self.user_biases[users, None] + self.item_biases

    def cells(self, users: Ints, items: Ints) -> Floats:
        if len(self.user_biases) > 1:
            return super().cells(users, items)
        return self.factors.items[items] @ self.factors.users[0] + self.user_biases[0] + self.item_biases[items]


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
    """Return the scores of some cells, sorted by user, picked from those users' whole rows."""
    asking, firsts, rows = np.unique(users, return_index=True, return_inverse=True)
    starts, scores = np.append(firsts, len(users)), np.empty(len(users))

    def fill(part: slice) -> None:
        cells = slice(starts[part.start], starts[part.stop])
        scores[cells] = scorer(asking[part])[rows[cells] - part.start, items[cells]]

    list(in_threads(fill, blocks(len(asking), n_items)))
    return scores
