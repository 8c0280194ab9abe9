"""Finding a metric by the name that a user types."""

import re
from collections.abc import Iterable
from typing import Any

from jester_eval.common import catalog
from jester_eval.common.errors import UserError, suggest
from jester_eval.common.settings import build
from jester_eval.evaluation.metrics import lists, ratings
from jester_eval.evaluation.metrics.base import Metric, StoredMetric, split_name

RMSE, MSE, MAE = ratings.RootMeanSquaredError(), ratings.MeanSquaredError(), ratings.MeanAbsoluteError()
NDCG = lists.NormalizedDCG()

USUAL_LIST_METRICS: tuple[lists.ListMetric, ...] = (
    NDCG,
    lists.Precision(),
    lists.Recall(),
    lists.AveragePrecision(),
    lists.ReciprocalRank(),
    lists.HitRate(),
    lists.CappedRecall(),
    lists.CappedAveragePrecision(),
    lists.GradedNormalizedDCG(),
    lists.Popularity(),
    lists.Novelty(),
    lists.RecommenderlabPrecision(),
    lists.TruePositiveRate(),
    lists.FalsePositiveRate(),
)
"""Every run with lists measures these, and their catalogue coverage."""

_ON_REQUEST = (lists.AllUsersPopularity(), lists.AllUsersNovelty())
_BUILT_IN = {each.kind: each for each in (RMSE, MSE, MAE, *USUAL_LIST_METRICS, lists.CatalogueCoverage(), *_ON_REQUEST)}

# A run's metrics, its tables and the leaderboard already have columns of these names.
_TAKEN = re.compile(
    "nmae|coverage|covered|tested|user|item|item_group|user_fold|fold|history|rank|ratings?|liked|model|seeds?|seconds"
    r"|difference|p_value|verdict|run_id|group|data|split|metric|mean|interval_\w+|rmse_covered|users|\w*_users"
    r"|users_without_list|lists_asked_for|constant_scores|start"
    r"|(covered_)?squared_error|absolute_error|(test|new_user|new_item)_ratings|\w+_(count|sd|seconds|ci_low|ci_high)"
)


def list_metric(kind: str, size: int) -> Metric:
    """Return a built-in list metric, such as `list_metric("ndcg", 10)`."""
    return _BUILT_IN[kind].at(size)


def is_built_in(metric: Metric) -> bool:
    """Whether the metric is one of this package's, and not a user's own."""
    return type(metric) is type(_BUILT_IN.get(metric.kind))


def nearest_list_size(sizes: Iterable[int], wanted: int | None = None) -> int:
    """Return the size that is nearest to the wanted one, by default 10. Of two that are as near, the smaller."""
    return min(sizes, key=lambda size: (abs(size - (wanted or lists.USUAL_LIST_SIZE)), size))


def metric_named(name: str, own: Iterable[Metric] = ()) -> Metric:
    """Find a metric among the built-in ones, then in `own`, then in --config-dir. `nDCG@10` is `ndcg_at_10`."""
    kind, size = split_name(name.lower().replace("@", "_at_"))
    known = {each.kind: each for each in reversed(list(own))} | _BUILT_IN
    in_config_dir = catalog.names(Metric.group)
    if kind in in_config_dir and (kind not in known or kind in _BUILT_IN):
        known[kind] = as_own_metric(catalog.create(Metric, kind))
    metric = known.get(kind)
    if metric is not None and bool(size) == bool(metric.list_size):
        return metric.at(size) if size else metric
    choices = [*(each.name for each in known.values()), *in_config_dir]
    remedy = suggest(kind, choices) if metric is None else f"Did you mean '{metric.name}'?"
    raise UserError(f"metric={name} is unknown. {remedy}")


def as_own_metric(given: Any) -> Metric:
    """Turn a user's metric, its class, its config or its name in --config-dir into a metric, and check it."""
    if isinstance(given, str):
        given = catalog.create(Metric, split_name(given)[0])
    elif isinstance(given, dict):
        given = build(given, Metric)
    elif isinstance(given, type) and issubclass(given, Metric):
        given = given()
    if isinstance(given, StoredMetric):
        return given
    if not isinstance(given, lists.ListMetric | ratings.RatingMetric):
        raise UserError(f"{given!r} is no metric. Write a subclass of ListMetric or RatingMetric.")
    if type(given).measure in (lists.ListMetric.measure, ratings.RatingMetric.measure):
        raise UserError(f"The metric {given.kind} has no formula. Give its class a method named measure.")
    if given.kind in _BUILT_IN or _TAKEN.fullmatch(given.kind):
        raise UserError(f"The name {given.kind} is taken. Give your metric, or its YAML file, another name.")
    if not re.fullmatch("[a-z][a-z0-9_]{0,99}", given.kind):
        raise UserError(f"A metric cannot be named '{given.kind}'. Use lower-case letters, digits and underscores.")
    return given
