"""How good lists are. Precision, recall, tpr and fpr are recommenderlab's; MAP, MRR and nDCG are trec_eval's."""

import numpy as np

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.data import Ratings
from jester_eval.evaluation.lists.making import Lists


def per_user(lists: Lists, liked: Ratings, train: Ratings, sizes: list[int]) -> dict[str, Floats]:
    """Each metric at each size, for each of `lists.users`; NaN where it would divide by 0.

    `liked` holds the held-out ratings that count as hits. One whose item was not allowed is a miss.
    Popularity is the share of training users who rated an item, and novelty is -log2 of that share,
    with an item that nobody rated counting as rated once.
    """
    items, is_listed = lists.items, lists.items >= 0
    hits = _contains(liked, lists.users, items) & is_listed
    n_liked = liked.user_counts[lists.users]
    liked_candidates = liked if lists.allowed is None else liked.subset(lists.allowed[liked.items])
    n_not_liked = lists.n_candidates - liked_candidates.user_counts[lists.users]
    has_liked = np.where(n_liked > 0, 1.0, np.nan)
    n_raters = int(np.count_nonzero(train.user_counts)) or 1
    popularity = (train.item_counts / n_raters)[items] * is_listed
    novelty = np.log2(n_raters / np.maximum(train.item_counts, 1))[items] * is_listed
    ranks = np.arange(1, items.shape[1] + 1)
    discounts = 1 / np.log2(ranks + 1)
    ideal_gains = np.append(0, np.cumsum(discounts))
    precision_at_hits = hits * np.cumsum(hits, axis=1) / ranks
    metrics: dict[str, Floats] = {}
    for n in sizes:
        listed, found = is_listed[:, :n].sum(axis=1), hits[:, :n].sum(axis=1)
        with np.errstate(invalid="ignore", divide="ignore"):
            at_n = {
                "precision": found / listed,
                "recall": found / n_liked,
                "tpr": found / n_liked,
                "fpr": (listed - found) / n_not_liked,
                "ndcg": (hits[:, :n] * discounts[:n]).sum(axis=1) / ideal_gains[np.minimum(len(ranks[:n]), n_liked)],
                "map": precision_at_hits[:, :n].sum(axis=1) / n_liked,
                "mrr": has_liked * (found > 0) / (hits[:, :n].argmax(axis=1) + 1),
                "hit_rate": has_liked * (found > 0),
                "popularity": popularity[:, :n].sum(axis=1) / listed,
                "novelty": novelty[:, :n].sum(axis=1) / listed,
            }
        metrics |= {f"{name}_at_{n}": values for name, values in at_n.items()}
    return metrics


def catalogue_coverage(listed_items: Ints, n_items: int, n: int) -> float:
    """The share of all items that are in the first `n` places of some list."""
    items = listed_items[:, :n]
    return np.count_nonzero(np.bincount(items[items >= 0])) / n_items


def _contains(ratings: Ratings, users: Ints, items: Ints) -> Bools:
    """Whether `ratings` has each cell of a users x places array."""
    cells = np.append(ratings.cell_numbers(ratings.users, ratings.items), np.iinfo(np.int64).max)
    wanted = ratings.cell_numbers(users[:, None], items)
    return cells[np.searchsorted(cells, wanted)] == wanted
