"""The metrics by which runs can be tuned and ranked."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from jester_eval.common.errors import UserError, suggest


@dataclass(frozen=True)
class Metric:
    """A ratio of two sums over users. A run stores each user's share of both, for intervals and paired tests."""

    name: str
    title: str
    higher_is_better: bool
    sum_column: str
    count_column: str
    root: bool = False
    """Take the square root of the ratio."""
    list_size: int | None = None
    """None for an error of predicted ratings."""

    def loss(self, value: float) -> float:
        """Lower is better, and an undefined value is worst."""
        return float("inf") if value != value else -value if self.higher_is_better else value


RMSE = Metric("rmse", "RMSE", False, "squared_error", "tested", root=True)
MSE = Metric("mse", "MSE", False, "squared_error", "tested")
MAE = Metric("mae", "MAE", False, "absolute_error", "tested")
RATING_ERRORS = {metric.name: metric for metric in (RMSE, MSE, MAE)}

# Each kind's title, and whether higher is better. Catalogue coverage alone is no mean over users, and has no sums.
_LIST_KINDS = {
    "ndcg": ("nDCG", True),
    "precision": ("precision", True),
    "recall": ("recall", True),
    "tpr": ("TPR", True),
    "fpr": ("FPR", False),
    "map": ("MAP", True),
    "mrr": ("MRR", True),
    "hit_rate": ("hit rate", True),
    "popularity": ("popularity", False),
    "novelty": ("novelty", True),
    "catalogue_coverage": ("catalogue coverage", True),
}


def list_metric(kind: str, size: int) -> Metric:
    name, (title, higher_is_better) = f"{kind}_at_{size}", _LIST_KINDS[kind]
    return Metric(name, f"{title}@{size}", higher_is_better, name, f"{name}_count", list_size=size)


_USUAL_LIST_SIZE = 10
NDCG = list_metric("ndcg", _USUAL_LIST_SIZE)


def nearest_list_size(sizes: Iterable[int], wanted: int | None = None) -> int:
    """By default the nearest to 10. Of two that are as near, the shorter."""
    return min(sizes, key=lambda size: (abs(size - (wanted or _USUAL_LIST_SIZE)), size))


def metric_named(name: str) -> Metric:
    """`nDCG@10` is `ndcg_at_10`."""
    key = name.lower().replace("@", "_at_")
    if key in RATING_ERRORS:
        return RATING_ERRORS[key]
    if (parts := re.fullmatch(r"(\w+)_at_([1-9]\d*)", key)) and parts[1] in _LIST_KINDS:
        return list_metric(parts[1], int(parts[2]))
    known = [*RATING_ERRORS, *(f"{kind}_at_10" for kind in _LIST_KINDS)]
    raise UserError(f"metric={name} is unknown. {suggest(f'{key}_at_10' if key in _LIST_KINDS else key, known)}")
