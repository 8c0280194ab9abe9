"""MLflow's way into a saved model. Stored models name this module, so it must keep its place."""

import sys
from pathlib import Path

import pandas as pd
from mlflow.exceptions import MlflowException

from jester_eval.common.errors import UserError
from jester_eval.recommending import saving
from jester_eval.tracking.isolation import Isolated


class Served:
    def __init__(self, path: str) -> None:
        self._recommender = saving.load(path)

    def predict(self, cells: pd.DataFrame, params: dict[str, int] | None = None) -> pd.DataFrame:
        """With the parameter `n`, each user's list of that length."""
        try:
            n = (params or {}).get("n")
            return self._recommender.lists_for(cells, n) if n else self._recommender.predict(cells)
        except UserError as error:  # The server passes on the text of its own exceptions only.
            raise MlflowException.invalid_parameter_value(str(error)) from None


def _load_pyfunc(path: str) -> Isolated:
    """Where MLflow enters a model that release 0.1.0 registered. Its code holds that release's loader."""
    code = Path(path).parents[1] / "code"
    sys.path[:] = [entry for entry in sys.path if Path(entry) != code]  # MLflow has just put it first, for good.
    return Isolated(code, "_load_pyfunc", Path(path))
