"""MLflow's way into a saved model. Stored models name this module, so it must keep its place."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException

from jester_eval.common.errors import UserError
from jester_eval.recommending import saving
from jester_eval.tracking.isolation import Isolated

ALL_ITEMS = "*"
"""The default of the parameter `only`. An empty list cannot be, since that says that nothing is in stock."""
_USUAL_LENGTH = 10


class Served:
    """A saved model, behind MLflow's interface."""

    def __init__(self, path: str) -> None:
        self._recommender = saving.load(path)

    def predict(self, rows: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        """Answer a request: with lists if it has the parameter `n`, with similar items, or else with predictions."""
        try:
            return self._answer(rows, **params or {})
        except UserError as error:  # The server passes on the text of its own exceptions only.
            raise MlflowException.invalid_parameter_value(str(error)) from None

    def _answer(
        self,
        rows: pd.DataFrame,
        n: int = 0,
        only: Sequence[str] = (ALL_ITEMS,),
        exclude: Sequence[str] = (),
        explain: bool = False,
        similar: bool = False,
    ) -> pd.DataFrame:
        """Apply the request's filters, and return similar items, lists or predictions as its parameters ask."""
        allowed, excluded = None if list(only) == [ALL_ITEMS] else only, list[Any](exclude)
        if {"exclude", "user", "item"} <= set(rows):  # Such a row bars its item from its user's list.
            is_barred = rows["exclude"].isin([True, "true", "True"])
            excluded += zip(rows["user"][is_barred], rows["item"][is_barred], strict=True)
            rows = rows.assign(**{name: rows[name].mask(is_barred) for name in ("item", "rating") if name in rows})
        if similar:
            if "item" not in rows:
                raise UserError("A request for similar items needs a column named item.")
            return self._recommender.similar(rows["item"], n or _USUAL_LENGTH, only=allowed, exclude=excluded or None)
        if n or explain or excluded or allowed is not None:
            options: dict[str, Any] = {"only": allowed, "exclude": excluded or None, "explain": explain}
            return self._recommender.lists_for(rows, n or _USUAL_LENGTH, **options)
        return self._recommender.predict(rows)


def _load_pyfunc(path: str) -> Isolated:
    """Load a model that release 0.1.0 registered, with the loader in its own copy of the code. MLflow calls this."""
    code = Path(path).parents[1] / "code"
    sys.path[:] = [entry for entry in sys.path if Path(entry) != code]  # MLflow has just put it first, for good.
    return Isolated(code, "_load_pyfunc", Path(path))
