"""What user CF and item CF share."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

import numpy as np
from pydantic import NonNegativeInt, PositiveInt

from jester_eval.common.arrays import Floats, Ints
from jester_eval.data import Ratings
from jester_eval.models.base import Model

if TYPE_CHECKING:
    from jester_eval.models.kernels.neighbours import Weights


class Neighbourhood(Model):
    sample: PositiveInt | None = None
    """Fit on this many training users, drawn at random. Null takes all."""
    seed: NonNegativeInt = 0

    def prepare(self, ratings: Ratings) -> None:
        import_module("jester_eval.models.kernels.neighbours")

    def sampled(self, train: Ratings) -> Ratings:
        present = np.flatnonzero(train.user_counts)
        if self.sample is None or self.sample >= len(present):
            return train
        return train.of_users(np.random.default_rng(self.seed).choice(present, self.sample, replace=False))


def recommenderlab_weights(cosines: Weights) -> Weights:
    """Cosines mapped to 0..1."""

    def weights(rows: Ints) -> Floats:
        block = cosines(rows)
        block += 1
        block *= 0.5
        return block

    return weights


def with_own_weight(weights: Weights, own_column: Ints, weight: float) -> Weights:
    """`own_column[row]` is the candidate that is the row itself, or -1. A weight of NaN leaves it out."""

    def changed(rows: Ints) -> Floats:
        block = weights(rows)
        among = np.flatnonzero(own_column[rows] >= 0)
        block[among, own_column[rows[among]]] = weight
        return block

    return changed


def without_noise(deviations: Floats, ratings: Ratings) -> Floats:
    """Centring equal ratings leaves rounding error, which a cosine would blow up to a similarity of 1."""
    deviations[np.abs(deviations) < 1e-12 * max(map(abs, ratings.scale))] = 0
    return deviations
