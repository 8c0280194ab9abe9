"""What user CF and item CF share."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import ClassVar, Self

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from jester_eval.common.arrays import Floats, Ints
from jester_eval.data import Ratings
from jester_eval.models.base import Model
from jester_eval.models.kernels.neighbour_types import DENSE_FROM, Averaging
from jester_eval.models.variants import predict_in_groups, settings_but

_AVERAGING_SETTINGS = ("neighbours", "damping", "min_neighbours")
"""The settings that do not change the similarities, so that one search can serve all their values in tuning."""


class Neighbourhood(Model):
    """A model that predicts a rating by a weighted mean over similar users or similar items."""

    goes_by_history: ClassVar[bool] = True

    sample: PositiveInt | None = None
    """Fit on this many training users, drawn at random. Null takes all."""
    seed: NonNegativeInt = 0

    def prepare(self, ratings: Ratings) -> None:
        """Compile the search now, so that the time which that takes is not counted as the model's."""
        import_module("jester_eval.models.kernels.neighbours")
        if len(ratings) < DENSE_FROM * np.count_nonzero(ratings.user_counts) * ratings.n_items:
            import_module("jester_eval.models.kernels.overlap_loops")

    def averaging(self) -> Averaging:
        """Return how this model's settings say to average over the neighbours."""
        raise NotImplementedError

    def predict_each(self, averagings: list[Averaging], given: Ratings, users: Ints, items: Ints) -> Iterator[Floats]:
        """Predict the cells once for each way of averaging, from a single search for neighbours."""
        raise NotImplementedError

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        return next(self.predict_each([self.averaging()], given, users, items))

    @classmethod
    def predict_variants(
        cls, variants: Sequence[Self], train: Ratings, given: Ratings, users: Ints, items: Ints
    ) -> Iterator[Floats]:
        def predict_group(group: list[Self]) -> Iterator[Floats]:
            averagings = [variant.averaging() for variant in group]
            return group[0].replace().fit(train).predict_each(averagings, given, users, items)

        return predict_in_groups(variants, lambda variant: settings_but(variant, *_AVERAGING_SETTINGS), predict_group)

    def sampled(self, train: Ratings) -> Ratings:
        """Return the ratings of `sample` random training users, or all of them if no sample is asked for."""
        present = np.flatnonzero(train.user_counts)
        if self.sample is None or self.sample >= len(present):
            return train
        return train.of_users(np.random.default_rng(self.seed).choice(present, self.sample, replace=False))


def without_rounding_error(deviations: Floats, ratings: Ratings) -> Floats:
    """Set tiny deviations from a mean to 0, in place.

    Centring equal ratings leaves rounding errors, which a cosine would blow up to a similarity of 1.
    """
    deviations[np.abs(deviations) < 1e-12 * max(map(abs, ratings.scale))] = 0
    return deviations
