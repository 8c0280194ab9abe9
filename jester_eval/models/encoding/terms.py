"""Texts as weighted counts of their words."""

from __future__ import annotations

import numpy as np
import scipy

from jester_eval.common.arrays import Ids
from jester_eval.data.words import words


def tf_idf(texts: tuple[str, ...]) -> tuple[scipy.sparse.csr_array, Ids]:
    """Texts x terms of (count / the text's terms) * log2(texts / texts with the term), and the terms."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, CountVectorizer

    kept = [[word for word in words(text) if len(word) >= 3 and word not in ENGLISH_STOP_WORDS] for text in texts]
    if not any(kept):
        return scipy.sparse.csr_array((len(texts), 0)), np.array([], dtype=object)
    counter = CountVectorizer(analyzer=list)
    counts = scipy.sparse.csr_array(counter.fit_transform(kept), dtype=np.float64)
    lengths = np.array([len(text) for text in kept])
    counts.data /= np.repeat(lengths, np.diff(counts.indptr))
    counts.data *= np.log2(np.count_nonzero(lengths) / np.bincount(counts.indices))[counts.indices]
    return counts, counter.get_feature_names_out()
