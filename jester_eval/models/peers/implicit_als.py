"""Hu, Koren and Volinsky, "Collaborative Filtering for Implicit Feedback Datasets", 2008."""

from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

import numpy as np
import scipy
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from jester_eval.common.arrays import Floats
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.models.kernels.blocks import n_threads, serial_blas
from jester_eval.models.ranking.base import Ranker
from jester_eval.models.scorers import Factors
from jester_eval.models.similarity import cosines_of
from jester_eval.models.variants import SearchSpace

_solvers: WeakKeyDictionary[ImplicitALS, Any] = WeakKeyDictionary()
"""For each fitted model. They stay off the model itself, which must hold only what can be saved."""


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
        _solvers.pop(self, None)
        with serial_blas():  # The library has threads of its own.
            solver = self._new_solver()
            solver.fit(self._confidences(self.liked(train).compact()), show_progress=False)
        # The last column serves the users who liked nothing.
        self.vectors = np.column_stack([solver.item_factors, np.where(self.rated, self.popularity() - 1, np.nan)])
        return self

    @property
    def factors(self) -> Floats:
        """Each item's vector q."""
        return self.vectors[:, :-1]

    def list_scorer(self, given: Ratings) -> Factors:
        is_useful = self.is_liked(given) & (self.likes[given.items] > 0)
        liked = given if is_useful.all() else given.subset(is_useful)
        active, tastes = np.flatnonzero(liked.user_counts), np.zeros((given.n_users, self.rank + 1))
        tastes[liked.user_counts == 0, -1] = 1
        if len(active):
            confidences = self._confidences(liked if len(active) == liked.n_users else liked.compact())
            solver = self._fitted_solver()
            solver.num_threads = min(n_threads(), len(active))  # An idle thread would spin, and slow the list down.
            with serial_blas():
                tastes[active, :-1] = solver.recalculate_user(active, confidences)
        return Factors(tastes, self.vectors)

    def similar_items(self) -> Factors:
        return cosines_of(self.factors, self.likes > 0)

    def _confidences(self, liked: Ratings) -> scipy.sparse.csr_matrix:
        """Return the weight of each liked cell, in the matrix type that the library takes."""
        strengths = np.log2(1 + liked.values) if self.liked_from is None else np.ones(len(liked))
        return scipy.sparse.csr_matrix(liked.matrix((1 + self.alpha * strengths).astype(np.float32)), copy=True)

    def _fitted_solver(self) -> Any:
        """Return the library's model with our item vectors. It is kept, since its first use passes over all items."""
        if self not in _solvers:
            solver = self._new_solver()
            solver.item_factors = np.ascontiguousarray(self.factors, dtype=np.float32)
            _solvers[self] = solver
        return _solvers[self]

    def _new_solver(self) -> Any:
        return _library_class()(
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
