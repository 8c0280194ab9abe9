"""Texts as weighted counts of their words."""

from __future__ import annotations

import numpy as np
import scipy

from jester_eval.common.arrays import Ids
from jester_eval.data.words import words
from jester_eval.models.content.stop_words import STOP_WORDS


def tf_idf(texts: tuple[str, ...]) -> tuple[scipy.sparse.csr_array, Ids]:
    """The TF-IDF matrix of texts x terms, and the terms.

    A cell is (the term's count / the text's number of terms) * log2(texts / texts with the term).
    """
    kept = [[word for word in words(text) if len(word) >= 3 and word not in STOP_WORDS] for text in texts]
    if not any(kept):
        return scipy.sparse.csr_array((len(texts), 0)), np.array([], dtype=object)
    terms = sorted({word for text in kept for word in text})
    numbers, lengths = {term: number for number, term in enumerate(terms)}, np.array([len(text) for text in kept])
    cells = np.repeat(np.arange(len(kept)), lengths), [numbers[word] for text in kept for word in text]
    counts = scipy.sparse.csr_array((np.ones(lengths.sum()), cells), (len(kept), len(terms)))
    counts.data /= np.repeat(lengths, np.diff(counts.indptr))
    counts.data *= np.log2(np.count_nonzero(lengths) / np.bincount(counts.indices))[counts.indices]
    return counts, np.array(terms, dtype=object)
