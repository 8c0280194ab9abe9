"""Which combinations of a model's settings tuning tries. scikit-learn's samplers draw them."""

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
"""A chosen value within this share of either end of its range suggests that the range is too narrow."""
_DRAWS_PER_TRIAL = 20
"""Random draws can repeat, so more are drawn than are needed."""
_SPELLINGS = "Give a list such as [5,10], or 'range(2,20)', 'interval(0,1)' or 'log(0.01,10)', in quotes."

Point = dict[str, Any]
"""One combination of values, by the names of the settings."""


@dataclass(frozen=True)
class Interval:
    """A range of numbers from which values are drawn evenly, or evenly by their logarithm."""

    low: float
    high: float
    log: bool
    whole: bool
    """Whether the setting takes only whole numbers."""

    def rvs(self, random_state: np.random.RandomState) -> float:
        """Draw one value, rounded to three digits. scikit-learn's sampler calls this method by its SciPy name."""
        share = random_state.uniform()
        value = self.low * (self.high / self.low) ** share if self.log else self.low + share * (self.high - self.low)
        return round(value) if self.whole else min(max(float(f"{value:.3g}"), self.low), self.high)

    @property
    def ends(self) -> list[float]:
        """The lowest and the highest value that can be drawn."""
        return [round(end) if self.whole else end for end in (self.low, self.high)]

    def is_near_an_end(self, value: float) -> bool:
        """Whether the value lies in the first or the last tenth of the range."""
        low, high, value = (math.log(x) if self.log else x for x in (self.low, self.high, max(value, self.low)))
        return not _EDGE < (value - low) / (high - low) < 1 - _EDGE


@dataclass(frozen=True)
class Search:
    """The values that tuning may try for one model, and how many combinations it tries."""

    model: Model
    space: dict[str, Any]
    """Each setting's values as the user typed them. It is empty if the model is not tuned."""
    dimensions: dict[str, list[Any] | Interval]
    """The same values, parsed."""
    trials: int | None
    """None tries every combination."""
    seed: int

    @classmethod
    def for_model(cls, model: Model, space: dict[str, Any], trials: int | None, seed: int) -> Self:
        """Parse and check a search space, so that a value that the model refuses shows before any work.

        With `trials` and no space, the model's default space is searched, apart from what the user has set.
        """
        if trials and not space:
            changed = catalog.changes(model)
            space = {key: plain(values) for key, values in model.search_space.items() if key not in changed}
        dimensions = {key: _parsed_values(model, key, values) for key, values in space.items()}
        for key, values in dimensions.items():
            for value in values.ends if isinstance(values, Interval) else [*values[:100], values[-1]]:
                model.replace(**{key: value})
        if any(isinstance(values, str) for values in space.values()):
            trials = trials or DEFAULT_TRIALS
        return cls(model, space, dimensions, trials, seed)

    def points(self) -> list[Point]:
        """Return the combinations to try.

        That is all of them if `trials` allows. Otherwise it is the model's own values, if they lie in the space, and
        then random ones.
        """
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
        """Name the settings whose chosen value is so near an end of its range that one beyond it might do better."""
        tried = self.points()
        return [
            key for key, value in chosen.items() if _is_edge(value, self.dimensions[key], [each[key] for each in tried])
        ]


def _is_edge(value: Any, values: list[Any] | Interval, tried: list[Any]) -> bool:
    """Whether a chosen value is near an end of its range, and no value beyond it was tried.

    0 and null are never edges, since null means "no limit" and nothing lies beyond either.
    """
    numbers = [each for each in tried if type(each) in (int, float)]
    if not value or value not in numbers or min(numbers) < value < max(numbers):
        return False
    if isinstance(values, Interval):
        return values.is_near_an_end(value)
    steps = sorted(each for each in values if type(each) in (int, float))
    if None in values:
        steps.append(None)
    return len(steps) > 2 and not _EDGE < steps.index(value) / (len(steps) - 1) < 1 - _EDGE


def _contains(values: list[Any] | Interval, value: Any) -> bool:
    return value in values if isinstance(values, list) else value is not None and values.low <= value <= values.high


def _parsed_values(model: Model, key: str, values: Any) -> list[Any] | Interval:
    """Parse one setting's values. Ranges are written as in Hydra's sweeps, so `range` leaves out its end."""
    model.refuse_unknown({"name": model.name, key: None})
    if isinstance(values, list) and values:
        return values
    text = re.sub(r"^tag\(log,interval(\(.*\))\)$", r"log\1", str(values).replace(" ", ""))
    try:
        kind, arguments = re.findall(r"^(range|interval|log)\((.*)\)$", text)[0]
        low, high, *step = map(float, arguments.split(","))
    except IndexError, ValueError:
        raise UserError(f"tune.{key}={values} lists no values. {_SPELLINGS}") from None
    has_valid_step = not step or (kind == "range" and len(step) == 1 and step[0] > 0)
    if not (low < high < math.inf and has_valid_step and (kind != "log" or low > 0)):
        raise UserError(f"tune.{key}={values} is empty or has no logarithm. {_SPELLINGS}")
    if kind != "range":
        return Interval(low, high, kind == "log", whole=not model.takes_fractions(key))
    if (high - low) / min(step, default=1) > _MOST_VALUES:
        raise UserError(f"tune.{key}={values} has over {_MOST_VALUES:,} values. Use 'interval({low:g},{high:g})'.")
    grid = np.arange(low, high, *step).round(12).tolist()
    return [int(value) for value in grid] if all(value.is_integer() for value in grid) else grid
