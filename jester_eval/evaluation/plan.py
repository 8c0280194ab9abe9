"""How a model is tuned and scored."""

from dataclasses import field
from typing import Any, Literal

from pydantic import NonNegativeInt, PositiveInt

from jester_eval.common.errors import UserError
from jester_eval.common.settings import Settings, plain
from jester_eval.evaluation.metrics import (
    MAE,
    RMSE,
    USUAL_LIST_METRICS,
    ListMetric,
    Metric,
    RatingMetric,
    as_own_metric,
    is_built_in,
    metric_named,
)
from jester_eval.evaluation.search import Search
from jester_eval.models import Model


class Plan(Settings):
    """The settings that say how a model is tuned and scored, apart from the data and the split."""

    seed: NonNegativeInt = 0
    metric: str | None = None
    """The metric that tuning and ranking go by. Null takes RMSE, or nDCG@10 where there is no rating to predict."""
    extra_metrics: list[Metric] = field(default_factory=list)
    """The user's own metrics, which are measured beside the built-in ones. An own `metric` is added to them."""
    tune: dict[str, Any] = field(default_factory=dict)
    """For each parameter a list or a range. Those under a model's name hold for that model alone."""
    trials: PositiveInt | None = None
    """The most points that tuning tries. With this set, a model that `tune` leaves out searches its default space."""
    top_n: list[PositiveInt] = field(default_factory=list)
    good_rating: float | None = None
    """The lowest rating that counts as liked. Null takes the data's own setting."""
    candidates: Literal["all", "held_out"] = "all"
    """What a list is drawn from: all that the user is not known to have rated, or their held-out items."""
    min_ratings: NonNegativeInt = 0
    """An item with fewer training ratings is never listed."""
    repeats: bool = False
    """Whether an item that the user has had before may be recommended, and be a hit, again."""
    intervals: bool = False
    pictures: bool = False

    def __init__(self, **values: Any) -> None:
        super().__init__(**values | _metric_settings(values.get("metric"), values.get("extra_metrics") or []))

    def validate(self) -> None:
        self.tune = plain(self.tune)
        self.top_n = sorted({*self.top_n, *filter(None, [self.goal.list_size])})

    @property
    def goal(self) -> Metric:
        """The metric by which models are tuned and ranked."""
        return metric_named(self.metric, self.extra_metrics) if self.metric else RMSE

    @property
    def rating_metrics(self) -> list[RatingMetric]:
        """The metrics of predicted ratings. MSE is not among them, since it follows from the sums of RMSE."""
        return [RMSE, MAE, *(each for each in self.extra_metrics if isinstance(each, RatingMetric))]

    @property
    def list_metrics(self) -> list[ListMetric]:
        """The metrics of each user's list, at each size of `top_n`."""
        wanted = (*USUAL_LIST_METRICS, self.goal, *self.extra_metrics)
        kinds = {each.kind: each for each in wanted if isinstance(each, ListMetric)}
        return [each.at(size) for size in self.top_n for each in kinds.values()]

    @property
    def list_rules(self) -> dict[str, Any]:
        """The settings that must agree before two runs' list metrics can be compared."""
        return {"good_rating": self.good_rating, "candidates": self.candidates, "min_ratings": self.min_ratings}

    def search(self, model: Model) -> Search:
        """Return the search that tunes this model. Its space is empty if the model is not tuned."""
        shared = {key: values for key, values in self.tune.items() if not isinstance(values, dict)}
        own = self.tune.get(model.label)
        space = shared | own if isinstance(own, dict) else shared
        try:
            return Search.for_model(model, space, self.trials, self.seed)
        except UserError as error:
            raise UserError(f"Cannot tune {model.label}: {error}") from None


def _metric_settings(goal: Any, extras: Any) -> dict[str, Any]:
    """Return `metric` as a name and `extra_metrics` as objects, whether they came as names, configs or objects."""
    own = [as_own_metric(each) for each in (extras if isinstance(extras, list | tuple) else [extras])]
    if goal and not isinstance(goal, Metric):
        goal = as_own_metric(goal) if callable(goal) or isinstance(goal, dict) else metric_named(str(goal), own)
    if goal and not is_built_in(goal):
        own.append(as_own_metric(goal))
    by_kind: dict[str, Metric] = {}
    for metric in own:
        first = by_kind.setdefault(metric.kind, metric)
        if type(first) is not type(metric) or first.settings() != metric.settings():
            raise UserError(f"Two different metrics are named {metric.kind}. Give one of them another name.")
    return {"metric": goal.name if goal else None, "extra_metrics": list(by_kind.values())}
