"""Time one library's fit of an item-to-item model: item_tables.py LIBRARY MODEL MATRIX

MATRIX is a SciPy file of users by items that holds 1 for each like. A library is a function that does what is not
timed, and returns the fit. Every model keeps 100 neighbours for each item.
"""

import sys
import time
import warnings
from collections.abc import Callable

import numpy as np
import scipy.sparse

PASSES, MOST_SECONDS = 5, 4
Fit = Callable[[], object]


def jester_eval(name: str, likes: scipy.sparse.csr_matrix) -> Fit:
    from jester_eval.data import Ratings
    from jester_eval.models import as_model

    ids = [np.arange(size).astype(str).astype(object) for size in likes.shape]
    train, model = Ratings(likes.indptr, likes.indices, likes.data, *ids, (0, 1), implicit=True), as_model(name)
    model.prepare(train)
    return lambda: model.replace().fit(train)


def irspack(name: str, likes: scipy.sparse.csr_matrix) -> Fit:
    import irspack

    penalty = 50.5 / likes.shape[0]  # This and l1_ratio give slim's l1=0.5 and l2=50.
    make = {
        "item_knn": lambda: irspack.CosineKNNRecommender(likes, shrinkage=10, normalize=True, top_k=100),
        "rp3beta": lambda: irspack.RP3betaRecommender(likes, alpha=0.5, beta=0.4, top_k=100),
        "slim": lambda: irspack.SLIMRecommender(likes, alpha=penalty, l1_ratio=0.5 / 50.5, top_k=100),
    }[name]
    return lambda: make().learn()


def implicit(name: str, likes: scipy.sparse.csr_matrix) -> Fit:
    """It has only the cosine, whose work is that of both item_knn and rp3beta."""
    from implicit.nearest_neighbours import CosineRecommender

    return lambda: CosineRecommender(K=100).fit(likes, show_progress=False)


def main(library: str, name: str, path: str) -> None:
    warnings.simplefilter("ignore")
    likes = scipy.sparse.csr_matrix(scipy.sparse.load_npz(path))
    fit = {function.__name__: function for function in (jester_eval, irspack, implicit)}[library](name, likes)
    seconds: list[float] = []
    while len(seconds) < PASSES and sum(seconds) < MOST_SECONDS:
        began = time.perf_counter()
        fit()
        seconds.append(time.perf_counter() - began)
    print(f"\nseconds {np.median(seconds)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
