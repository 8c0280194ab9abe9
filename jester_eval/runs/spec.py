"""What a user asks to be run, and how that becomes a plan once the data is known."""

from collections.abc import Iterable

from jester_eval.common import catalog
from jester_eval.common.errors import UserError, suggest
from jester_eval.data import Ratings, Source
from jester_eval.evaluation.metrics import NDCG
from jester_eval.evaluation.plan import Plan
from jester_eval.models import Model, Predictions
from jester_eval.splits import Scheme


class Spec(Plan):
    """One model on one split of one data set, with the plan as the user gave it."""

    data: Source
    split: Scheme
    model: Model

    def validate(self) -> None:
        super().validate()
        self.extra_metrics = [each.with_formula() for each in self.extra_metrics]
        self.top_n = self.top_n or sorted({each.list_size for each in self.extra_metrics if each.list_size})
        self.search(self.model)

    def check_tuned_names(self, labels: Iterable[str]) -> None:
        """Refuse `tune.NAME.KEY` if NAME is no model, since a misspelt name would silently tune nothing."""
        known = {*labels, *catalog.names(Model.group)}
        for name, space in self.tune.items():
            if isinstance(space, dict) and name not in known:
                raise UserError(f"tune.{name} names no model. {suggest(name, known)}")

    def plan_for(self, ratings: Ratings, by_lists: bool = False, lists_optional: bool = False) -> Plan:
        """Return the plan for this data, with its defaults filled in and with only this model's search space.

        `by_lists` says that another model of the sweep gives no ratings, so all must be ranked by a list metric.
        `lists_optional` drops `top_n` if there is no `good_rating`, which is otherwise an error.
        """
        values = {key: getattr(self, key) for key in Plan.defaults()}
        gives_ratings = self.model.predicts_ratings and not ratings.implicit
        space = self.search(self.model).space
        values |= {
            "metric": self.metric or (NDCG.name if by_lists or not gives_ratings else None),
            "good_rating": ratings.good_rating if self.good_rating is None or ratings.implicit else self.good_rating,
            "tune": space,
            "trials": self.trials if space else None,
            "intervals": self.intervals and gives_ratings and not isinstance(self.model, Predictions),
        }
        plan = Plan(**values)
        if not (gives_ratings or plan.goal.list_size):
            cause = "Implicit feedback has no ratings" if ratings.implicit else f"{self.model.label} gives scores"
            raise UserError(f"{cause}, so there is no {plan.goal.title}. Use a list metric: metric={NDCG.name}.")
        if plan.top_n and plan.good_rating is None:
            if lists_optional and not plan.goal.list_size:
                return plan.replace(top_n=[])
            low, high = ratings.scale
            raise UserError(
                "Judging lists takes knowing which ratings are good. "
                f"Set good_rating to the lowest of them, such as good_rating={low + 0.75 * (high - low):.2g}."
            )
        if plan.goal.list_size and plan.good_rating is not None and plan.good_rating > ratings.values.max():
            raise UserError(f"No rating reaches good_rating={plan.good_rating:g}, so no list can hit. Lower it.")
        return plan
