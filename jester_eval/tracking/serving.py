"""MLflow's way into a saved model. Stored models name this module, so it must keep its place."""

import pandas as pd
from mlflow.exceptions import MlflowException

from jester_eval.common.errors import UserError
from jester_eval.recommending import saving


class _Served:
    def __init__(self, path: str) -> None:
        self._recommender = saving.load(path)

    def predict(self, cells: pd.DataFrame) -> pd.DataFrame:
        try:
            return self._recommender.predict(cells)
        except UserError as error:  # The server passes on the text of its own exceptions only.
            raise MlflowException.invalid_parameter_value(str(error)) from None


def _load_pyfunc(path: str) -> _Served:
    return _Served(path)
