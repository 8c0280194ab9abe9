"""One library's top-ten lists: lists.py LIBRARY MODEL FOLDER

FOLDER holds ratings as SciPy matrices: train, given and liked (the held-out hits). A library is a function that
does what is not timed, and returns a callable that makes the lists and gives their nDCG, if the library can.
`factors` times only the lists of a fitted model of rank 20; any other model is timed with its fit.
"""

import json
import sys
import time
import tracemalloc
import warnings
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import scipy.sparse

GOOD_RATING = 0
"""The matrices hold each rating less the lowest liked one, as stored cells."""
PASSES, MOST_SECONDS = 5, 4
TUNING_GRIDS = {
    "DenseSLIM": {"reg": [30, 100, 300, 1000, 5000]},
    "RP3beta": {"beta": [0, 0.25, 0.5], "top_k": [50, 400]},
    "IALS": {"n_components": [4, 12, 40], "alpha0": [0.1, 0.5], "reg": [0.003, 0.03], "train_epochs": [8]},
}
Work = Callable[[], float]
Matrix = scipy.sparse.csr_matrix


def jester_eval(name: str, folder: Path) -> Work:
    from jester_eval.data import Ratings, Task
    from jester_eval.evaluation.lists import judge_lists, top_lists
    from jester_eval.evaluation.metrics import NDCG
    from jester_eval.models import Query, as_model

    matrices, implicit = _read(folder), (folder / "implicit").exists()
    ids = [np.arange(size).astype(str).astype(object) for size in matrices[0].shape]
    scale = (matrices[0].data.min(), matrices[0].data.max())
    train, given, liked = (
        Ratings(m.indptr, m.indices, m.data + implicit, *ids, scale, good_rating=GOOD_RATING, implicit=implicit)
        for m in matrices
    )
    train = replace(train, task=Task(**json.loads((folder / "task.json").read_text())))  # As a split passes it on.
    model, users = as_model({"name": "als", "iterations": 2} if name == "factors" else name), _tested(matrices[2])
    model.prepare(train)
    if name == "factors":
        model.fit(train)

    def work() -> float:
        lists = top_lists(model if name == "factors" else model.replace().fit(train), Query(given, users), 10, seed=0)
        return NDCG.per_user(judge_lists(lists, liked, given, train, liked_from=-np.inf)).mean()

    return work


def implicit(name: str, folder: Path) -> Work:
    """It makes the lists without any metric."""
    from implicit.cpu.als import AlternatingLeastSquares
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, "blas")  # As the library asks.
    train, given, liked = _read(folder)
    model, users = AlternatingLeastSquares(factors=20, iterations=2), _tested(liked)
    model.fit(_ones(train), show_progress=False)
    seen = _ones(given)[users]

    def work() -> float:
        model.recommend(users, seen, N=10)
        return np.nan

    return work


def irspack(name: str, folder: Path) -> Work:
    """Its models are fitted on the liked ratings. `tuned` picks a model and its settings on FOLDER/validation."""
    import irspack

    def ndcg(kind: str, settings: dict[str, float], train: Matrix, given: Matrix, liked: Matrix) -> float:
        model, users = getattr(irspack, f"{kind}Recommender")(_liked(train), **settings).learn(), _tested(liked)
        inputs, hits, seen = _liked(given)[users], _ones(liked)[users], _ones(given)[users]
        return irspack.EvaluatorWithColdUser(inputs, hits, masked_interactions=seen, cutoff=10).get_score(model)["ndcg"]

    train, given, liked = _read(folder)
    if name == "tuned":
        validation = _read(folder / "validation")
        grids = TUNING_GRIDS.items()
        points = [(kind, dict(zip(g, values, strict=True))) for kind, g in grids for values in product(*g.values())]
        best = max(points, key=lambda point: ndcg(*point, *validation))
        print("\nchose", best[0])
        return lambda: ndcg(*best, train, given, liked)
    evaluator, likes = irspack.Evaluator(_ones(liked), masked_interactions=_ones(given), cutoff=10), _liked(train)
    if name == "factors":
        model = irspack.IALSRecommender(likes, n_components=20, train_epochs=2).learn()
        return lambda: evaluator.get_score(model)["ndcg"]
    return lambda: evaluator.get_score(irspack.DenseSLIMRecommender(likes, reg=500).learn())["ndcg"]


def _read(folder: Path) -> list[Matrix]:
    return [Matrix(scipy.sparse.load_npz(folder / f"{part}.npz")) for part in ("train", "given", "liked")]


def _tested(liked: Matrix) -> np.ndarray:
    return np.flatnonzero(np.diff(liked.indptr))


def _ones(ratings: Matrix) -> Matrix:
    return Matrix((np.ones(ratings.nnz), ratings.indices, ratings.indptr), ratings.shape, copy=True)


def _liked(ratings: Matrix) -> Matrix:
    liked = _ones(ratings)
    liked.data[ratings.data < GOOD_RATING] = 0
    liked.eliminate_zeros()
    return liked


def main(library: str, name: str, folder: str) -> None:
    warnings.simplefilter("ignore")
    work = {function.__name__: function for function in (jester_eval, implicit, irspack)}[library](name, Path(folder))
    seconds: list[float] = []
    while not seconds or (name in ("factors", "ease") and len(seconds) < PASSES and sum(seconds) < MOST_SECONDS):
        began = time.perf_counter()
        ndcg = work()
        seconds.append(time.perf_counter() - began)
    print(f"\nseconds {np.median(seconds)}\nndcg {ndcg}")
    if (library, name) == ("jester_eval", "factors"):
        tracemalloc.start()
        work()
        print("added", tracemalloc.get_traced_memory()[1])


if __name__ == "__main__":
    main(*sys.argv[1:])
