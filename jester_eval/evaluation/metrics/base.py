"""What all metrics have in common: a name, a direction, bounds, and the columns that hold their sums."""

import copy
import math
import re
from dataclasses import field
from typing import Any, Self

import numpy as np
from pydantic import PositiveInt
from pydantic.alias_generators import to_snake

from jester_eval.common.arrays import Floats
from jester_eval.common.errors import UserError
from jester_eval.common.settings import Settings, build

_SIZE_SUFFIX = re.compile(r"_at_([1-9]\d*)$")
_ROUNDING = 1e-9


class Metric(Settings):
    """A mean over users or over held-out ratings. Subclass `ListMetric` or `RatingMetric` to add one.

    A run stores each user's part of the mean's numerator and denominator. Intervals, paired tests and groups are
    computed from those sums, so a metric needs nothing but its formula.
    """

    group = "metric"

    name: str = ""
    """What users type, such as `ndcg_at_10`. The default is the class's name in snake case."""
    list_size: PositiveInt | None = None
    """The N of a top-N metric. None for a metric of predicted ratings."""

    label = ""
    """What tables call it, such as `nDCG`. The default is its name."""
    higher_is_better = True
    bounds = (-math.inf, math.inf)
    """The lowest and the highest value that it can take. No interval passes them."""
    root = False
    """Whether the metric is the square root of the mean, as RMSE is."""
    definition = ""
    """For a user's own metric in a stored run, a digest of its code and settings."""

    def __init__(self, **values: Any) -> None:
        super().__init__(**values)
        # A subclass inherits neither name nor label, since its formula may differ from its parent's.
        declared = vars(type(self))
        kind = split_name(self.name or declared.get("name") or to_snake(type(self).__name__))[0]
        self.name = f"{kind}_at_{self.list_size}" if self.list_size else kind
        self.label = declared.get("label") or kind.replace("_", " ")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Metric) and (self.name, self.definition) == (other.name, other.definition)

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def kind(self) -> str:
        """The name without the list's size, such as `ndcg`."""
        return split_name(self.name)[0]

    @property
    def title(self) -> str:
        """The label with the list's size, such as `nDCG@10`."""
        return f"{self.label}@{self.list_size}" if self.list_size else self.label

    @property
    def sum_column(self) -> str:
        """The column of a run's tables that holds the numerator."""
        return self.name

    @property
    def count_column(self) -> str:
        """The column of a run's tables that holds the denominator."""
        return f"{self.name}_count"

    def at(self, list_size: int) -> Self:
        """Return the same list metric for lists of another size."""
        resized = copy.copy(self)
        resized.name, resized.list_size = f"{self.kind}_at_{list_size}", list_size
        return resized

    def mean(self, total: float, count: float) -> float:
        """Return the metric's value from its numerator and denominator, or NaN if nothing was counted."""
        if not count:
            return math.nan
        return (total / count) ** 0.5 if self.root else total / count

    def loss(self, value: float) -> float:
        """Turn a value into one for which lower is better. An undefined value is the worst."""
        if math.isnan(value):
            return math.inf
        return -value if self.higher_is_better else value

    def interval(self, value: Any, margin: Any) -> tuple[Any, Any]:
        """Return the ends of `value ± margin`, cut off at the metric's bounds. Both may be arrays."""
        return np.clip(value - margin, *self.bounds), np.clip(value + margin, *self.bounds)

    def checked(self, measured: Any, count: int, of_what: str) -> Floats:
        """Return what a formula gave as floats, or refuse it if it cannot be averaged."""
        values = np.asarray(measured, dtype=np.float64)
        if values.shape != (count,):
            raise UserError(
                f"The metric {self.name} returned shape {values.shape} for {count:,} {of_what}s. "
                f"It must return one number for each {of_what}, or NaN to leave one out."
            )
        if np.isinf(values).any():
            raise UserError(f"The metric {self.name} returned an infinite value. Return NaN to leave a {of_what} out.")
        low, high = np.square(np.maximum(self.bounds, 0)) if self.root else self.bounds
        if (outside := values[(values < low - _ROUNDING) | (values > high + _ROUNDING)]).size:
            raise UserError(
                f"The metric {self.name} returned {outside[0]:g}, which is outside its bounds {self.bounds}. "
                "Correct its formula or its bounds."
            )
        return values

    def settings(self) -> dict[str, Any]:
        """Return the class's path and the settings of its formula, which leaves out the name and the list's size."""
        return {key: value for key, value in self.config().items() if key not in ("name", "list_size")}

    def describe(self) -> dict[str, Any]:
        """Return, as plain data, all that is needed to rank runs by this metric. `StoredMetric.of` reads it."""
        return {
            "name": self.name,
            "list_size": self.list_size,
            "label": self.label,
            "higher_is_better": bool(self.higher_is_better),
            "bounds": [float(end) if math.isfinite(end) else None for end in self.bounds],
            "root": bool(self.root),
            "definition": self.definition,
        }

    def with_formula(self) -> Metric:
        """Return a metric that can measure. Only a `StoredMetric` has to import its class for that."""
        return self


class StoredMetric(Metric):
    """A user's own metric as a stored run knows it. It can rank and test runs while the class is not at hand."""

    original_config: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, description: dict[str, Any], config: dict[str, Any] | None = None) -> Self:
        """Make one from what the original metric's `describe` and `config` returned."""
        metric = cls(name=description["name"], list_size=description["list_size"], original_config=config or {})
        low, high = description["bounds"]
        metric.bounds = (-math.inf if low is None else low, math.inf if high is None else high)
        for key in ("label", "higher_is_better", "root", "definition"):
            setattr(metric, key, description[key])
        return metric

    def config(self) -> dict[str, Any]:
        """Return the original metric's config, so that the run can be repeated from its stored config."""
        return self.original_config

    def with_formula(self) -> Metric:
        """Import the original class, and make the metric again."""
        return build(self.original_config, Metric)


def split_name(name: str) -> tuple[str, int | None]:
    """Split `ndcg_at_10` into `ndcg` and 10. A name such as `rmse` has no size."""
    suffix = _SIZE_SUFFIX.search(name)
    return (name[: suffix.start()], int(suffix[1])) if suffix else (name, None)
