"""The interface of every model."""

from typing import ClassVar, Self

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.settings import Settings
from jester_eval.data import Ratings
from jester_eval.models.pictures import Picture


class Model(Settings):
    """Declare parameters as typed fields, and write `fit` and `predict`. The rest is optional."""

    group: ClassVar[str] = "model"
    folds_in: ClassVar[bool] = True
    """False if it only knows the users it was fitted on. Their given ratings then join the training set."""

    name: str = ""

    def fit(self, train: Ratings) -> Self:
        raise NotImplementedError

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        """Predict the cells (users[n], items[n]), sorted by user, from those users' ratings in `given`.

        Return NaN where there is no answer. Do not clip: the runner fills gaps and clips.
        """
        raise NotImplementedError

    def spread(self, given: Ratings, users: Ints, items: Ints) -> Floats | None:
        """Each prediction's standard deviation, if known. It shapes the prediction intervals."""
        return None

    def prepare(self, ratings: Ratings) -> None:
        """Before any work or timing: refuse data that will not do, and import slow libraries."""

    def facts(self) -> dict[str, float]:
        """Numbers that fitting chose, such as a rank, to log with the run."""
        return {}

    def pictures(self, train: Ratings) -> list[Picture]:
        """What the fitted model has to show. Only called on request."""
        return []
