"""The points that tuning tries for a model, drawn by scikit-learn's samplers."""

import math
import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from jester_eval.common import catalog
from jester_eval.common.errors import UserError
from jester_eval.common.settings import plain
from jester_eval.models import Model

DEFAULT_TRIALS = 20
_MOST_VALUES = 1_000_000
_EDGE = 0.1
"""The share of an interval, at either end, in which a choice suggests a wider one."""
_DRAWS_PER_TRIAL = 20
_SPELLINGS = "Give a list such as [5,10], or 'range(2,20)', 'interval(0,1)' or 'log(0.01,10)', in quotes."

Point = dict[str, Any]


@dataclass(frozen=True)
class Interval:
    """A distribution, as scikit-learn's sampler takes it."""

    low: float
    high: float
    log: bool
    whole: bool

    def rvs(self, random_state: np.random.RandomState) -> float:
        share = random_state.uniform()
        value = self.low * (self.high / self.low) ** share if self.log else self.low + share * (self.high - self.low)
        return round(value) if self.whole else min(max(float(f"{value:.3g}"), self.low), self.high)

    @property
    def ends(self) -> list[float]:
        return [round(end) if self.whole else end for end in (self.low, self.high)]

    def is_near_an_end(self, value: float) -> bool:
        low, high, value = (math.log(x) if self.log else x for x in (self.low, self.high, max(value, self.low)))
        return not _EDGE < (value - low) / (high - low) < 1 - _EDGE


@dataclass(frozen=True)
class Search:
    model: Model
    space: dict[str, Any]
    """As typed. Empty if the model is not tuned."""
    dimensions: dict[str, list[Any] | Interval]
    trials: int | None
    seed: int

    @classmethod
    def for_model(cls, model: Model, space: dict[str, Any], trials: int | None, seed: int) -> Self:
        """Refuses a space whose ends the model would refuse. A default space leaves alone what the user has set."""
        if trials and not space:
            typed = catalog.changes(model)
            space = {key: plain(values) for key, values in model.search_space.items() if key not in typed}
        dimensions = {key: _dimension(model, key, values) for key, values in space.items()}
        for key, values in dimensions.items():
            for value in values.ends if isinstance(values, Interval) else [*values[:100], values[-1]]:
                model.replace(**{key: value})
        if any(isinstance(values, str) for values in space.values()):
            trials = trials or DEFAULT_TRIALS
        return cls(model, space, dimensions, trials, seed)

    def points(self) -> list[Point]:
        """A whole grid if the budget allows. Otherwise the model's own values, if in the space, and random points."""
        from sklearn.model_selection import ParameterGrid, ParameterSampler

        lists = [values for values in self.dimensions.values() if isinstance(values, list)]
        size = math.prod(map(len, lists)) if len(lists) == len(self.dimensions) else math.inf
        if self.trials is None or size <= self.trials:
            return list(ParameterGrid(self.dimensions))
        own = {key: plain(getattr(self.model, key)) for key in sorted(self.dimensions)}
        points = [own] if all(_contains(self.dimensions[key], value) for key, value in own.items()) else []
        draws = min(size, _DRAWS_PER_TRIAL * self.trials)
        for point in ParameterSampler(self.dimensions, draws, random_state=self.seed % 2**32):
            if len(points) < self.trials and point not in points:
                points.append(point)
        return points

    def at_edge(self, chosen: Point) -> list[str]:
        """The parameters for which a value beyond the searched ones might do better."""
        tried = self.points()
        return [
            key for key, value in chosen.items() if _is_edge(value, self.dimensions[key], [each[key] for each in tried])
        ]


def _is_edge(value: Any, values: list[Any] | Interval, tried: list[Any]) -> bool:
    """Whether it is near an end of the range, with nothing beyond it tried. Nothing lies below 0, or above null."""
    numbers = [each for each in tried if type(each) in (int, float)]
    if not value or value not in numbers or min(numbers) < value < max(numbers):
        return False
    if isinstance(values, Interval):
        return values.is_near_an_end(value)
    steps = sorted(each for each in values if type(each) in (int, float)) + [None] * (None in values)
    return len(steps) > 2 and not _EDGE < steps.index(value) / (len(steps) - 1) < 1 - _EDGE


def _contains(values: list[Any] | Interval, value: Any) -> bool:
    return value in values if isinstance(values, list) else value is not None and values.low <= value <= values.high


def _dimension(model: Model, key: str, values: Any) -> list[Any] | Interval:
    """Ranges are spelt as in Hydra's sweeps, so `range` leaves out its end."""
    model.refuse_unknown({"name": model.name, key: None})
    if isinstance(values, list) and values:
        return values
    text = re.sub(r"^tag\(log,interval(\(.*\))\)$", r"log\1", str(values).replace(" ", ""))
    try:
        kind, arguments = re.findall(r"^(range|interval|log)\((.*)\)$", text)[0]
        low, high, *step = map(float, arguments.split(","))
    except (IndexError, ValueError):
        raise UserError(f"tune.{key}={values} lists no values. {_SPELLINGS}") from None
    steps_fit = len(step) <= (kind == "range") and min(step, default=1) > 0
    if not (low < high < math.inf and steps_fit and (kind != "log" or low > 0)):
        raise UserError(f"tune.{key}={values} is empty or has no logarithm. {_SPELLINGS}")
    if kind != "range":
        return Interval(low, high, kind == "log", whole=not model.takes_fractions(key))
    if (high - low) / min(step, default=1) > _MOST_VALUES:
        raise UserError(f"tune.{key}={values} has over {_MOST_VALUES:,} values. Use 'interval({low:g},{high:g})'.")
    grid = np.arange(low, high, *step).round(12).tolist()
    return [int(value) for value in grid] if all(value.is_integer() for value in grid) else grid
