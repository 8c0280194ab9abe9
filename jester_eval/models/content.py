"""Predicting from what the items' texts say."""

from __future__ import annotations

from functools import lru_cache
from importlib import import_module
from typing import Self

import numpy as np
import scipy
from pydantic import PositiveFloat

from jester_eval.common.arrays import Floats, Ids, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.data.words import words
from jester_eval.models.baselines import Bias
from jester_eval.models.kernels.products import cell_dots
from jester_eval.models.kernels.ridge import ridge_rows
from jester_eval.models.kernels.spectrum import Spectrum, truncated_svd
from jester_eval.models.pictures import Picture, WordLists
from jester_eval.models.svd import Truncated


class ContentSVD(Truncated):
    """r(u, i) = bias(u, i) + w(u) . t(i), where w(u) is a ridge fit to u's residuals from the bias model.

    t(i) is item i's topic vector at unit length: its row of the truncated SVD of the texts' TF-IDF.
    """

    penalty: PositiveFloat = 20.0

    def prepare(self, ratings: Ratings) -> None:
        _texts(ratings)
        super().prepare(ratings)
        import_module("sklearn.feature_extraction.text")

    def fit(self, train: Ratings) -> Self:
        spectrum, self.topics = _topics(_texts(train), self.rank, self.share)
        self.keep(spectrum)
        self.bias = Bias().fit(train)
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        residuals = given.values - self.bias.predict(given, given.users, given.items)
        profiles = ridge_rows(given.matrix(residuals), self.topics, self.penalty)
        predictions = self.bias.predict(given, users, items) + cell_dots(profiles, self.topics, users, items)
        return np.where(np.count_nonzero(self.topics, axis=1)[items] > 0, predictions, np.nan)

    def pictures(self, train: Ratings) -> list[Picture]:
        _, terms = tf_idf(_texts(train))
        top = np.argsort(-np.abs(self.vectors[:, :40]), axis=0)[:6].T
        lists = {f"topic {number}": terms[rows].tolist() for number, rows in enumerate(top, start=1)}
        return [*super().pictures(train), WordLists("Top words of each topic", lists)]


@lru_cache(maxsize=1)
def _topics(texts: tuple[str, ...], rank: int | None, share: float) -> tuple[Spectrum, Floats]:
    """No rating enters, so all folds share one result."""
    weights, _ = tf_idf(texts)
    spectrum = truncated_svd(weights, rank, share)
    topics = weights @ spectrum.vectors
    lengths = np.linalg.norm(topics, axis=1, keepdims=True)
    return spectrum, np.divide(topics, lengths, out=np.zeros_like(topics), where=lengths > 1e-9)


def tf_idf(texts: tuple[str, ...]) -> tuple[scipy.sparse.csr_array, Ids]:
    """Texts x terms of (count / the text's terms) * log2(texts / texts with the term), and the terms."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

    kept = [[word for word in words(text) if len(word) >= 3 and word not in ENGLISH_STOP_WORDS] for text in texts]
    if not any(kept):
        raise UserError("The item texts hold no words of 3 letters or more. Check data.texts.")
    counter = CountVectorizer(analyzer=list)
    counts = scipy.sparse.csr_array(counter.fit_transform(kept), dtype=np.float64)
    lengths = np.array([len(text) for text in kept])
    counts.data /= np.repeat(lengths, np.diff(counts.indptr))
    counts.data *= np.log2(np.count_nonzero(lengths) / np.bincount(counts.indices))[counts.indices]
    return counts, counter.get_feature_names_out()


def _texts(ratings: Ratings) -> tuple[str, ...]:
    if not ratings.texts or not any(ratings.texts):
        raise UserError(
            "content_svd needs a text for each item, and this data has none. "
            "Add data.texts=FILE, with the columns item and text, or leave this model out."
        )
    return ratings.texts
