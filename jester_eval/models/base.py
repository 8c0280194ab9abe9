"""The interface of every model."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from jester_eval.common import catalog
from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.common.settings import TARGET, Settings, build
from jester_eval.data import Ratings
from jester_eval.models.pictures import Picture
from jester_eval.models.scorers import Scorer


class Model(Settings):
    """Declare parameters as typed fields, and write `fit` and `predict`. The rest is optional."""

    group: ClassVar[str] = "model"
    folds_in: ClassVar[bool] = True
    """False if it only knows the users it was fitted on. Their given ratings then join the training set."""
    predicts_ratings: ClassVar[bool] = True
    """False if it gives scores, which only order a user's items. They are never clipped and have no RMSE."""
    needs_times: ClassVar[bool] = False
    """True if it is to be told when each held-out rating was made, through `predict_at_times`."""
    search_space: ClassVar[dict[str, str | list[Any]]] = {}
    """What `trials=N` searches: for each parameter a list, `interval(LOW,HIGH)` or `log(LOW,HIGH)`."""

    name: str = ""
    """The config's name."""

    @property
    def label(self) -> str:
        return self.name or type(self).__name__

    def seeded(self, seed: int) -> Self:
        """This model under a run's seed, unless it was given one of its own."""
        return self.replace(seed=seed) if "seed" in self.defaults() and "seed" not in self.typed_keys else self

    def fit(self, train: Ratings) -> Self:
        raise NotImplementedError

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        """Predict the cells (users[n], items[n]), sorted by user, from those users' ratings in `given`.

        Return NaN where there is no answer. Do not clip: the runner fills gaps and clips.
        """
        raise NotImplementedError

    def predict_at_times(self, given: Ratings, users: Ints, items: Ints, times: Floats) -> Floats:
        return self.predict(given, users, items)

    def list_scorer(self, given: Ratings) -> Scorer | None:
        """How to score blocks of the users in `given` against all items. Without one, lists come from `predict`."""
        return None

    @classmethod
    def predict_variants(
        cls, variants: Sequence[Self], train: Ratings, given: Ratings, users: Ints, items: Ints
    ) -> Iterator[Floats] | None:
        """What each unfitted variant would predict after a fit on `train`, if tuning can share that work."""
        return None

    def spread(self, given: Ratings, users: Ints, items: Ints) -> Floats | None:
        """Each prediction's standard deviation, if known. It shapes the prediction intervals."""
        return None

    def prepare(self, ratings: Ratings) -> None:
        """Before any work or timing: refuse training data that will not do, and import slow libraries."""

    def save_state(self, folder: Path) -> None:
        """Write all that `fit` learned into an empty folder. Override this and `load_state` together.

        Most models need neither, since arrays, sparse matrices and PyTorch networks on `self` are saved as they are.
        """
        raise NotImplementedError

    def load_state(self, folder: Path, train: Ratings) -> None:
        """Restore what `save_state` wrote. It is called in place of `fit(train)`, on a model with the same settings."""
        raise NotImplementedError

    def side_information(self) -> list[str]:
        """What the fit used besides ratings, as phrases for a methods section, such as "item texts"."""
        return []

    def facts(self) -> dict[str, float]:
        """Numbers that fitting chose, such as a rank, to log with the run."""
        return {}

    def pictures(self, train: Ratings) -> list[Picture]:
        """What the fitted model has to show. Only called on request."""
        return []


def as_model(spec: Model | str | dict[str, Any], seed: int = 0) -> Model:
    """From a model, a config's name, or a mapping of `name` or `_target_` and parameters."""
    if isinstance(spec, Model):
        return spec.seeded(seed)
    values = {"name": spec} if isinstance(spec, str) else spec
    if not isinstance(values, dict) or not values.keys() & {"name", TARGET}:
        raise UserError(f"{spec} is not a model. Give a name such as svd, or a mapping such as {{name:svd,rank:5}}.")

    model = build(values, Model) if TARGET in values else catalog.create(Model, values["name"], **values)
    return model.seeded(seed)
