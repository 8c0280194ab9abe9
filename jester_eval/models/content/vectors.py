"""One short vector for each user or item, from all that is known of it besides ratings."""

from functools import lru_cache
from itertools import compress
from pathlib import Path

import numpy as np
import scipy

from jester_eval.common.arrays import Bools, Floats
from jester_eval.data import Ratings
from jester_eval.data.features import Features
from jester_eval.models.content.embeddings import embedded
from jester_eval.models.content.terms import tf_idf
from jester_eval.models.kernels.blocks import serial_blas
from jester_eval.models.kernels.subspace import leading_axes

MOST_DIMENSIONS = 100
# A text's vector has unit length. These put the other kinds on a par with it.
_NUMBER_WEIGHT = 0.3
_CATEGORY_WEIGHT = 0.5


def prepare(features: Features, embedding: str | Path | None = None) -> None:
    """Download the embedding model and embed the texts, so that a failure comes before any work."""
    if embedding and features.joined_texts and any(features.joined_texts):
        embedded(features.joined_texts, str(embedding))


def item_information(ratings: Ratings) -> list[str]:
    """Name what `encoded` reads of the items, in phrases for a methods section."""
    features = ratings.item_features
    present = {"item features": features.numbers or features.categories, "item texts": any(ratings.texts or ())}
    return [phrase for phrase, is_present in present.items() if is_present]


@lru_cache(maxsize=2)
def encoded(features: Features, count: int, embedding: str | Path | None = None) -> Floats:
    """Return a centred vector of at most `MOST_DIMENSIONS` numbers for each of the `count` users or items.

    It reads no rating, so all folds can share one result.
    """
    old = np.ones(count, dtype=bool) if features.is_new is None else ~features.is_new
    parts = [_number(column, old) for column in features.numbers.values()]
    parts += [_CATEGORY_WEIGHT * _shared_columns(_memberships(column), old) for column in features.categories.values()]
    if (texts := features.joined_texts) and any(compress(texts, old)):
        lengths = np.array([len(text) or np.nan for text in texts])
        if embedding:
            words = embedded(texts, str(embedding))
        else:
            words = _shared_columns(_unit_rows(tf_idf(texts, (~old).tolist())[0]), old)
        parts += [_number(np.log(lengths), old), words]
    if not any(part.shape[1] for part in parts):
        return np.zeros((count, 0))
    matrix = scipy.sparse.hstack([scipy.sparse.csr_array(part) for part in parts], format="csr")
    with serial_blas():  # Threads would change the last digits, and with those a sampler's path.
        vectors = matrix @ leading_axes(matrix[np.flatnonzero(old)], MOST_DIMENSIONS, np.random.default_rng(0))
    return vectors - vectors[old].mean(axis=0)


def _number(column: Floats, old: Bools) -> Floats:
    """Encode a numeric column. One with over two values goes by its ranks, so that units and outliers do not matter."""
    known = np.isfinite(column)
    levels, counts = np.unique(column[known & old], return_counts=True)
    scores = np.zeros((len(column), 1))
    if len(levels) == 2:
        scores[known, 0] = np.interp(column[known], levels, _CATEGORY_WEIGHT * ([0, 1] - counts[1] / counts.sum()))
    elif len(levels) > 2:
        normal_scores = scipy.special.ndtri((counts.cumsum() - counts / 2) / counts.sum())
        scores[known, 0] = np.interp(column[known], levels, _NUMBER_WEIGHT * normal_scores)
    return scores


def _memberships(column: tuple[tuple[str, ...], ...]) -> scipy.sparse.csr_array:
    """Return a matrix with a column for each category, holding 1 where the row belongs to it."""
    numbers = {name: number for number, name in enumerate(sorted({name for entry in column for name in entry}))}
    cells = [numbers[name] for entry in column for name in entry]
    starts = np.cumsum([0, *map(len, column)])
    return scipy.sparse.csr_array((np.ones(len(cells)), np.array(cells, int), starts), (len(column), len(numbers)))


def _unit_rows(matrix: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    lengths = np.sqrt(matrix.power(2).sum(axis=1))
    return scipy.sparse.diags_array(1 / np.where(lengths > 0, lengths, 1)) @ matrix


def _shared_columns(matrix: scipy.sparse.csr_array, old: Bools) -> scipy.sparse.csr_array:
    """Drop the words or categories that only one row has, since they say nothing about any other row."""
    columns = matrix[np.flatnonzero(old)].indices
    return matrix[:, np.flatnonzero(np.bincount(columns, minlength=matrix.shape[1]) > 1)]
