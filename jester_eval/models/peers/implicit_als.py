"""Hu, Koren and Volinsky, "Collaborative Filtering for Implicit Feedback Datasets", 2008."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, Self

import numpy as np
import scipy
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.models.kernels.blocks import n_threads, serial_blas
from jester_eval.models.ranking.base import Ranker
from jester_eval.models.scorers import Factors
from jester_eval.models.similarity import cosines_of
from jester_eval.models.variants import SearchSpace


class ImplicitALS(Ranker):
    """Weighted matrix factorisation of the likes, fitted by the implicit library.

    score(u, i) = p(u) . q(i) is fitted to 1 in the liked cells and to 0 in all others. A liked cell has the weight
    1 + alpha, or 1 + alpha log2(1 + count) for implicit feedback, and any other cell has the weight 1. Each user's p
    is solved from their given ratings. A user who liked no known item gets the most liked items.
    """

    search_space: ClassVar[SearchSpace] = {
        "rank": [8, 16, 32, 64, 128],
        "regularization": "log(3,300)",
        "alpha": "log(1,40)",
    }

    rank: PositiveInt = 64
    regularization: PositiveFloat = 100.0
    alpha: NonNegativeFloat = 15.0
    iterations: PositiveInt = 10
    seed: NonNegativeInt = 0

    def prepare(self, ratings: Ratings) -> None:
        _library_class()

    def fit(self, train: Ratings) -> Self:
        super().fit(train)
        with self._solver() as solver:
            solver.fit(self._confidences(self.liked(train).compact()), show_progress=False)
        self.factors = solver.item_factors
        return self

    def list_scorer(self, given: Ratings) -> Factors:
        liked = given.subset(self.is_liked(given) & (self.likes > 0)[given.items])
        active, tastes = np.flatnonzero(liked.user_counts), np.zeros((given.n_users, self.rank))
        if len(active):
            with self._solver() as solver:
                solver.item_factors = np.require(self.factors, requirements=["C", "W"])
                tastes[active] = solver.recalculate_user(active, self._confidences(liked.compact()))
        popularity = np.where(self.rated, self.popularity() - 1, np.nan)
        return Factors(np.column_stack([tastes, liked.user_counts == 0]), np.column_stack([self.factors, popularity]))

    def similar_items(self) -> Factors:
        return cosines_of(self.factors, self.likes > 0)

    def _confidences(self, liked: Ratings) -> scipy.sparse.csr_matrix:
        """Return the weight of each liked cell, in the matrix type that the library takes."""
        strengths = np.log2(1 + liked.values) if self.liked_from is None else np.ones(len(liked))
        return scipy.sparse.csr_matrix(liked.matrix((1 + self.alpha * strengths).astype(np.float32)), copy=True)

    @contextmanager
    def _solver(self) -> Iterator[Any]:
        library_class = _library_class()
        with serial_blas():  # The library has threads of its own.
            yield library_class(
                factors=self.rank,
                regularization=self.regularization,
                iterations=self.iterations,
                num_threads=n_threads(),
                random_state=self.seed,
            )


def _library_class() -> type:
    try:
        from implicit.cpu.als import AlternatingLeastSquares
    except ModuleNotFoundError:
        raise UserError(
            "implicit_als needs the implicit library. Install the extra: pip install 'jester-eval[implicit]'."
        ) from None
    return AlternatingLeastSquares
