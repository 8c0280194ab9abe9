"""Texts as weighted counts of their words."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import scipy

from jester_eval.common.arrays import Ids
from jester_eval.data.words import words
from jester_eval.models.content.stop_words import STOP_WORDS


def tf_idf(texts: tuple[str, ...], is_new: Sequence[bool] | None = None) -> tuple[scipy.sparse.csr_array, Ids]:
    """Return texts x terms of (count / the text's terms) * log2(texts / texts with the term), and the terms.

    The texts that `is_new` marks are weighted too, but they add no term and move no weight.
    """
    kept = [[word for word in words(text) if len(word) >= 3 and word not in STOP_WORDS] for text in texts]
    old = kept if is_new is None else [text for text, new in zip(kept, is_new, strict=True) if not new]
    texts_with = Counter(word for text in old for word in set(text))
    terms = sorted(texts_with)
    numbers = {term: number for number, term in enumerate(terms)}
    cells = [(row, numbers[word]) for row, text in enumerate(kept) for word in text if word in numbers]
    rows, columns = np.array(cells, dtype=np.int32).reshape(-1, 2).T
    counts = scipy.sparse.csr_array((np.ones(len(cells)), (rows, columns)), (len(kept), len(terms)))
    counts.data /= np.repeat([len(text) for text in kept], np.diff(counts.indptr))
    counts.data *= np.log2(sum(map(bool, old)) / np.array([texts_with[term] for term in terms]))[counts.indices]
    return counts, np.array(terms, dtype=object)
