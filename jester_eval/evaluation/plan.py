"""How a model is tuned and scored."""

from dataclasses import field
from typing import Any, Literal

from pydantic import NonNegativeInt, PositiveInt

from jester_eval.common.errors import UserError
from jester_eval.common.settings import Settings, plain
from jester_eval.evaluation.metrics import RMSE, Metric, metric_named
from jester_eval.evaluation.search import Search
from jester_eval.models import Model


class Plan(Settings):
    seed: NonNegativeInt = 0
    metric: str | None = None
    """What tunes and ranks. Null takes RMSE, or nDCG@10 where there is no rating to predict."""
    tune: dict[str, Any] = field(default_factory=dict)
    """For each parameter a list or a range. Those under a model's name hold for that model alone."""
    trials: PositiveInt | None = None
    """The most points that tuning tries. With this set, a model that `tune` leaves out searches its default space."""
    top_n: list[PositiveInt] = field(default_factory=list)
    good_rating: float | None = None
    """Null takes the data's own."""
    candidates: Literal["all", "held_out"] = "all"
    """What a list is drawn from: all that the user is not known to have rated, or their held-out items."""
    min_ratings: NonNegativeInt = 0
    """An item with fewer training ratings is never listed."""
    intervals: bool = False
    pictures: bool = False

    def validate(self) -> None:
        self.metric = self.metric and metric_named(self.metric).name
        self.tune = plain(self.tune)
        self.top_n = sorted({*self.top_n, *filter(None, [self.goal.list_size])})

    @property
    def goal(self) -> Metric:
        return metric_named(self.metric) if self.metric else RMSE

    @property
    def list_rules(self) -> dict[str, Any]:
        """List metrics can be compared only where these agree."""
        return {"good_rating": self.good_rating, "candidates": self.candidates, "min_ratings": self.min_ratings}

    def search(self, model: Model) -> Search:
        shared = {key: values for key, values in self.tune.items() if not isinstance(values, dict)}
        own = self.tune.get(model.label)
        space = shared | own if isinstance(own, dict) else shared
        try:
            return Search.for_model(model, space, self.trials, self.seed)
        except UserError as error:
            raise UserError(f"Cannot tune {model.label}: {error}") from None
