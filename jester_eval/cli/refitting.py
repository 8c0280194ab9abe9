"""The settings of the commands that fit a model for use, either a run's or one that the user names."""

from __future__ import annotations

import csv
import os
import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import NonNegativeInt, PositiveInt

from jester_eval.cli.files import load_with_notes
from jester_eval.cli.stored import RunsCommand
from jester_eval.common.errors import UserError
from jester_eval.common.progress import notice
from jester_eval.data import Source
from jester_eval.models import Model

if TYPE_CHECKING:
    from jester_eval.runs.result import Result
    from jester_eval.study.data_sets import DataFinder, NamedData
    from jester_eval.study.shipping import Recipe
    from jester_eval.study.winner import Choice

BEST = "best"
_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl", ".gz", ".zip")


class RefittingCommand(RunsCommand):
    """A command that fits a finished run's model again."""

    data: Source

    def chosen_run(self, run: str, for_lists: bool = False, sweep: str | None = None) -> Result:
        """Return the run whose id starts with the given text, or the leader if that text is `best`.

        `sweep` is the sweep to look in if the user typed none.
        """
        from jester_eval.study.choices import remembered
        from jester_eval.study.winner import Choice, best_run

        sweep, data = self.sweep or sweep, self._named_data()

        def choose() -> Choice:
            if run != BEST:
                return Choice(self.stored_runs.result(run), [])
            return best_run(self.stored_runs, self.finder, data, sweep, self.metric, for_lists)

        if self.tracking.enabled and self.database and self.database.exists():
            request = [run, for_lists, sweep, self.metric, self.experiment or self.tracking.experiment]
            request += [self.data.config(), data.names_a_data_set, sorted(data.settings), str(Path.cwd())]
            choice = remembered([self.database, *self.data.files()], request, choose)
        else:
            choice = choose()
        for note in choice.notes:
            notice(note)
        return choice.run

    def recipe_of(self, run: Result, refit: bool | None = None) -> Recipe:
        """Return the run's model and data, under the data settings that were typed."""
        from jester_eval.study.shipping import OwnModelNotFound, recipe_of

        try:
            return recipe_of(run, self.finder, self._named_data(), refit)
        except OwnModelNotFound as error:
            command = f"{self.invocation.typed} --config-dir {shlex.quote(str(error.folder))}"
            raise UserError(f"{error.label} is your own model, so its folder is needed. Run: {command}") from None

    @property
    def finder(self) -> DataFinder:
        """Finds the data files that the stored runs name."""
        from jester_eval.study.data_sets import DataFinder

        return DataFinder(self.database and self.database.parent)

    def _named_data(self) -> NamedData:
        from jester_eval.study.data_sets import NamedData

        typed = {key: value for key, value in self.data.values().items() if self.invocation.sets(f"data.{key}")}
        names_group = any(override.startswith("data=") for override in self.invocation.flags.overrides)
        return NamedData(self.data if names_group else None, typed)


class FittingCommand(RefittingCommand):
    """A command that takes a model and its data from `run` if that is set, or else from `model=` and `data=`."""

    model: Model
    run: str | None = None
    refit: bool = False
    """Fit the run's config on data that has changed since, or that `data=` names."""
    seed: NonNegativeInt = 0

    def recipe(self, for_lists: bool = False) -> Recipe:
        """Return the model and the data to fit: a run's, or those that the user named."""
        from jester_eval.study.shipping import Recipe
        from jester_eval.study.suitability import require_suitable

        if not (self.run or self.sweep or self.experiment or self.refit or self.metric):
            hint = (
                "" if self.invocation.sets("data") else " run=best takes the winner of your latest sweep, and its data."
            )
            notice(f"Using {self.model.label} on {self.data.label}.{hint}")
            ratings = load_with_notes(self.data)
            require_suitable(self.model, ratings, by_lists=False)
            return Recipe(self.data, ratings, self.model, self.seed)
        if self.invocation.sets("model"):
            raise UserError("A run brings its own model and settings. Give either model= or the run, not both.")
        return self.recipe_of(self.chosen_run(self.run or BEST, for_lists), self.refit)


class ListingCommand(FittingCommand):
    """A command that lists items."""

    out: str | None = None
    n: PositiveInt = 10
    only: str | None = None
    """A file of the items that may be listed, or their ids with commas between."""
    exclude: str | None = None
    """The same for items that must not be listed. A file may hold pairs of a user and an item."""
    good_rating: float | None = None
    """For a model that learns what is liked. Null takes the run's, or the data's."""
    min_ratings: NonNegativeInt | None = None
    """An item with fewer ratings is never listed. Null takes the run's."""
    repeats: bool | None = None
    """Whether an item that the user has had may be listed again. Null takes the run's, or else false."""

    def list_recipe(self) -> Recipe:
        """Return what is to be fitted, with the typed rules for lists in place of the run's."""
        recipe = self.recipe(for_lists=True)
        ratings = recipe.ratings
        if self.good_rating is not None:
            ratings = replace(ratings, good_rating=self.good_rating)
        if self.repeats is not None:
            ratings = replace(ratings, task=replace(ratings.usual_task, repeats=self.repeats))
        min_ratings = recipe.min_ratings if self.min_ratings is None else self.min_ratings
        return replace(recipe, ratings=ratings, min_ratings=min_ratings)

    def filters(self) -> dict[str, Any]:
        """Return `only` and `exclude` as the recommender takes them."""
        typed = {"only": self.only, "exclude": self.exclude}
        return {key: _file_or_ids(key, text) for key, text in typed.items() if text is not None}

    def inputs(self, recipe: Recipe) -> list[Path]:
        """Return the files that this command reads."""
        return [*recipe.files(), *(each for each in self.filters().values() if isinstance(each, Path))]


def typed_ids(text: str) -> list[str]:
    """Read ids with commas between them. An id that holds a comma goes in double quotes."""
    names = next(csv.reader([text.strip("[]")], skipinitialspace=True), [])
    return [name.strip().strip("'") for name in names if name.strip()]


def _file_or_ids(key: str, text: str) -> Path | list[str]:
    """Take the text for a file if there is one of that name, and otherwise for a list of ids."""
    if os.path.isfile(os.path.expanduser(text)):  # noqa: PTH111, PTH113  (a long list of ids makes pathlib raise)
        return Path(text).expanduser()
    folder = os.path.dirname(os.path.expanduser(text)).rstrip("/")  # noqa: PTH111, PTH120
    if text.lower().endswith(_TABLE_SUFFIXES) or os.path.isdir(folder):  # noqa: PTH112
        raise UserError(f"There is no file {text}. Correct {key}=, or list the items' ids with commas between them.")
    return typed_ids(text)
