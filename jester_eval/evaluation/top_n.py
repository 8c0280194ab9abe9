"""Top-N metrics, defined as in recommenderlab's calcPredictionAccuracy, and nDCG."""

import numpy as np

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.data import Ratings
from jester_eval.evaluation.predictor import Predictor
from jester_eval.models.kernels.blocks import BLOCK_CELLS, blocks
from jester_eval.splits import Fold


def score_lists(predictor: Predictor, fold: Fold, sizes: list[int], good_rating: float) -> dict[str, Floats]:
    """Each metric for each test user. Every item that the model has not seen the user rate is a candidate."""
    tested = np.flatnonzero(fold.test.user_counts)
    good = fold.test.matrix((fold.test.values >= good_rating).astype(np.float64))
    parts = []
    for part in blocks(len(tested), fold.test.n_items, 4 * BLOCK_CELLS):
        scores = predict_unknown(predictor, fold.given, tested[part])
        lists = np.argsort(-scores, axis=1, kind="stable")[:, : max(sizes)]
        n_candidates = np.count_nonzero(~np.isnan(scores), axis=1)
        parts.append(list_metrics(lists, good[tested[part]].toarray() > 0, n_candidates, sizes))
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def predict_unknown(predictor: Predictor, known: Ratings, users: Ints) -> Floats:
    """Those users x all items, unclipped, with NaN where the rating is known. `users` is sorted."""
    given = known.of_users(users)
    unknown = np.ones((len(users), known.n_items), dtype=bool)
    unknown[np.searchsorted(users, given.users), given.items] = False
    rows, items = np.nonzero(unknown)
    scores = np.full(unknown.shape, np.nan)
    if len(rows):
        scores[unknown] = predictor.predict(given, users[rows], items).unclipped
    return scores


def list_metrics(lists: Ints, good: Bools, n_candidates: Ints, sizes: list[int]) -> dict[str, Floats]:
    """`lists` is users x places and `good` is users x items. A metric is NaN where it would divide by 0."""
    hits = np.take_along_axis(good, lists, axis=1)
    n_good = good.sum(axis=1)
    discounts = 1 / np.log2(np.arange(lists.shape[1]) + 2)
    ideal = np.append(0, np.cumsum(discounts))
    metrics: dict[str, Floats] = {}
    for n in sizes:
        listed, found = np.minimum(n, n_candidates), hits[:, :n].sum(axis=1)
        with np.errstate(invalid="ignore"):
            metrics |= {
                f"precision_at_{n}": found / listed,
                f"recall_at_{n}": found / n_good,
                f"tpr_at_{n}": found / n_good,
                f"fpr_at_{n}": (listed - found) / (n_candidates - n_good),
                f"ndcg_at_{n}": hits[:, :n] @ discounts[:n] / ideal[np.minimum(n, n_good)],
            }
    return metrics
