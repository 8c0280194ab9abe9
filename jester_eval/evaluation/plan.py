"""What a run does beyond fitting and scoring its model."""

from dataclasses import field
from itertools import product
from typing import Any

from pydantic import NonNegativeInt, PositiveInt

from jester_eval.common import catalog
from jester_eval.common.errors import UserError, suggest
from jester_eval.common.settings import Settings, plain
from jester_eval.data import Source
from jester_eval.models import Model


class Plan(Settings):
    seed: NonNegativeInt = 0
    tune: dict[str, list[Any] | dict[str, list[Any]]] = field(default_factory=dict)
    """Values to try for each parameter. Grids under a model's name hold for that model alone."""
    top_n: list[PositiveInt] = field(default_factory=list)
    good_rating: float | None = None
    """Null takes the data's own."""
    intervals: bool = False
    pictures: bool = False

    @classmethod
    def for_data(cls, source: Source, good_rating: float | None = None, **values: Any) -> "Plan":
        return cls(good_rating=source.good_rating if good_rating is None else good_rating, **values)

    def check_names(self, model_names: list[str]) -> None:
        """A grid under a misspelt name would silently tune nothing."""
        known = {*model_names, *catalog.names(Model.group)}
        for name, grid in self.tune.items():
            if isinstance(grid, dict) and name not in known:
                raise UserError(f"tune.{name} names no model. {suggest(name, known)}")

    def validate(self) -> None:
        self.tune, self.top_n = plain(self.tune), sorted(set(self.top_n))
        if self.top_n and self.good_rating is None:
            raise UserError("top_n needs to know which ratings are good. Set good_rating to the lowest of them.")

    def grid(self, model: Model) -> dict[str, list[Any]]:
        own = self.tune.get(model.label)
        shared = {key: values for key, values in self.tune.items() if isinstance(values, list)}
        return shared | own if isinstance(own, dict) else shared

    def candidates(self, model: Model) -> list[Model]:
        """The model at each point of its grid."""
        grid = self.grid(model)
        if empty := [key for key, values in grid.items() if not values]:
            raise UserError(f"tune.{empty[0]} lists no values. Give some, such as tune.{empty[0]}=[5,10].")
        try:
            return [model.replace(**dict(zip(grid, point, strict=True))) for point in product(*grid.values())]
        except UserError as error:
            raise UserError(f"Cannot tune {model.label}: {error}") from None
