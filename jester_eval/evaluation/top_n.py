"""Top-N metrics, defined as in recommenderlab's calcPredictionAccuracy, and nDCG."""

import numpy as np

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.data import Ratings
from jester_eval.evaluation.predictor import Predictor
from jester_eval.models.kernels.blocks import BLOCK_CELLS, blocks
from jester_eval.splits import Fold


def score_lists(predictor: Predictor, fold: Fold, sizes: list[int], good_rating: float, seed: int) -> dict[str, Floats]:
    """Each metric for each test user. Every item that the model has not seen the user rate is a candidate."""
    tested = np.flatnonzero(fold.test.user_counts)
    good = fold.test.matrix((fold.test.values >= good_rating).astype(np.float64))
    parts, rng = [], np.random.default_rng([seed, 5])
    for part in blocks(len(tested), fold.test.n_items, 4 * BLOCK_CELLS):
        scores = predict_unknown(predictor, fold.given, tested[part])
        lists = _best_items(scores, max(sizes), rng)
        n_candidates = np.count_nonzero(~np.isnan(scores), axis=1)
        parts.append(list_metrics(lists, good[tested[part]].toarray() > 0, n_candidates, sizes))
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def _best_items(scores: Floats, n: int, rng: np.random.Generator) -> Ints:
    """Ties fall at random. By id they would favour old items, which are often the popular ones."""
    keys, size = -scores, min(n + 1, scores.shape[1])
    best = np.argpartition(keys, size - 1, axis=1)[:, :size]
    best = np.take_along_axis(best, np.argsort(np.take_along_axis(keys, best, axis=1), axis=1), axis=1)
    best_keys = np.take_along_axis(keys, best, axis=1)
    for row in np.flatnonzero((np.diff(best_keys, axis=1) == 0).any(axis=1)):
        rivals = rng.permutation(np.flatnonzero(keys[row] <= np.nanmax(best_keys[row])))
        best[row, : len(rivals)] = rivals[np.argsort(keys[row, rivals], kind="stable")[:size]]
    return best[:, :n]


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
