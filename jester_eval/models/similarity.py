"""Item similarities from the vectors or the covariance that a model has learned, for `Model.similar_items`."""

import numpy as np

from jester_eval.common.arrays import Bools, Floats
from jester_eval.models.scorers import Factors, Scorer


def cosines_of(vectors: Floats, is_known: Bools | None = None) -> Factors:
    """Compare items by the cosine of their vectors. An item that is not known, or has no vector, gets no answer."""
    lengths = np.linalg.norm(vectors, axis=1)
    has_vector = lengths > 1e-12 * lengths.max(initial=0)
    if is_known is not None:
        has_vector &= is_known
    units = vectors / np.where(has_vector, lengths, 1)[:, None]
    units[~has_vector] = np.nan
    return Factors(units, units) if units.shape[1] else Factors.of_biases(*np.full((2, len(units)), np.nan))


def correlations_of(covariance: Floats, is_known: Bools) -> Scorer:
    """Compare items by the correlation of their ratings."""
    deviations = np.where(is_known, np.sqrt(covariance.diagonal()), np.nan)
    return lambda items: covariance[items] / np.outer(deviations[items], deviations)
