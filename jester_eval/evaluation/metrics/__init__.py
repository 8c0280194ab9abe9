"""The metrics that score, tune and rank runs, and the base classes for a user's own."""

from jester_eval.evaluation.metrics.base import Metric, StoredMetric
from jester_eval.evaluation.metrics.judged import Hits, JudgedLists, JudgedRatings
from jester_eval.evaluation.metrics.lists import CatalogueCoverage, HitMetric, ListMetric
from jester_eval.evaluation.metrics.names import (
    MAE,
    MSE,
    NDCG,
    RMSE,
    USUAL_LIST_METRICS,
    as_own_metric,
    is_built_in,
    list_metric,
    metric_named,
    nearest_list_size,
)
from jester_eval.evaluation.metrics.ratings import RatingMetric

__all__ = [
    "MAE",
    "MSE",
    "NDCG",
    "RMSE",
    "USUAL_LIST_METRICS",
    "CatalogueCoverage",
    "HitMetric",
    "Hits",
    "JudgedLists",
    "JudgedRatings",
    "ListMetric",
    "Metric",
    "RatingMetric",
    "StoredMetric",
    "as_own_metric",
    "is_built_in",
    "list_metric",
    "metric_named",
    "nearest_list_size",
]
