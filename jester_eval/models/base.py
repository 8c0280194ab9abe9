"""The interface of every model."""

from collections.abc import Iterator, Sequence
from inspect import getattr_static
from pathlib import Path
from typing import Any, ClassVar, Self

from jester_eval.common import catalog
from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.common.settings import TARGET, Settings, build
from jester_eval.data import Ratings, Task
from jester_eval.models.pictures import Picture
from jester_eval.models.query import Query
from jester_eval.models.scorers import Scorer


class Model(Settings):
    """The base class of all models.

    A subclass declares its settings as typed fields, and writes `fit` and `predict`.
    """

    group: ClassVar[str] = "model"
    folds_in: ClassVar[bool] = True
    """False if it only knows the users it was fitted on. Their given ratings then join the training set."""
    predicts_ratings: ClassVar[bool] = True
    """False if it gives scores, which only order a user's items. They are never clipped and have no RMSE."""
    needs_times: ClassVar[bool] = False
    """True if it is asked through `predict_at_times`: a rating at its own time, and a list at the moment of asking."""
    goes_by_history: ClassVar[bool] = False
    """True if a user's answers follow from their events alone, whatever their number. One list is then much quicker."""
    reads_times: ClassVar[bool] = False
    """Whether its lists may depend on times. It is set for users' classes, and those that write `query_scorer`."""
    scores_whole_rows: ClassVar[bool] = False
    """Whether lists come from `query_scorer`. It is set for each class by the methods that the class writes."""
    shares_fits_in_tuning: ClassVar[bool] = False
    """Whether tuning calls `predict_variants`. It is set in the same way."""
    search_space: ClassVar[dict[str, str | list[Any]]] = {}
    """What `trials=N` searches: for each parameter a list, `interval(LOW,HIGH)` or `log(LOW,HIGH)`."""

    name: str = ""
    """The config's name."""

    def __init_subclass__(cls) -> None:
        """Switch a shortcut off when a subclass changes what that shortcut stands for."""
        super().__init_subclass__()
        parent = next(base for base in cls.__bases__ if issubclass(base, Model))

        def writes(*methods: str) -> bool:
            return any(getattr_static(cls, name) is not getattr_static(parent, name) for name in methods)

        if writes("list_scorer", "query_scorer", "predict", "predict_at_times"):
            cls.scores_whole_rows = writes("list_scorer", "query_scorer")
        if writes("predict_variants") or not cls.is_shipped():
            cls.shares_fits_in_tuning = writes("predict_variants")
        if writes("query_scorer", "predict_at_times") or not cls.is_shipped():
            cls.reads_times = True
        if not cls.is_shipped() and "goes_by_history" not in vars(cls):
            cls.goes_by_history = False

    @classmethod
    def is_shipped(cls) -> bool:
        """Whether the class is part of this package."""
        return cls.__module__.startswith("jester_eval.")

    def holds_own_code(self) -> bool:
        """Whether this model, or one inside it, is of a class that the user wrote."""
        return not self.is_shipped()

    @property
    def label(self) -> str:
        """The model's name in tables and messages."""
        return self.name or type(self).__name__

    def seeded(self, seed: int) -> Self:
        """Return this model under a run's seed, unless it was given one of its own."""
        return self.replace(seed=seed) if "seed" in self.defaults() and "seed" not in self.typed_keys else self

    def fit(self, train: Ratings) -> Self:
        """Learn from the training set, keep what is learned on `self`, and return `self`."""
        raise NotImplementedError

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        """Predict the cells (users[n], items[n]), sorted by user, from those users' ratings in `given`.

        Return NaN where there is no answer. Do not clip: the runner fills gaps and clips.
        """
        raise NotImplementedError

    def predict_at_times(self, given: Ratings, users: Ints, items: Ints, times: Floats) -> Floats:
        """Do as `predict` does, for a model with `needs_times`. `times` says when each cell is asked for."""
        return self.predict(given, users, items)

    def list_scorer(self, given: Ratings) -> Scorer | None:
        """Return a function that scores some of the users in `given` against all items, for quick lists."""
        return None

    def query_scorer(self, query: Query) -> Scorer | None:
        """Do as `list_scorer` does, for a model that reads the moment of asking or the candidates.

        Where this returns None, lists come from `predict`, or from `predict_at_times`.
        """
        return None if self.needs_times else self.list_scorer(query.given)

    def similar_items(self) -> Scorer | None:
        """Return a function from some items' numbers to their similarities with all items, if the model has any."""
        return None

    def tells_new_items_apart(self) -> bool:
        """Whether the fitted model may know something of an item that nobody has rated, such as its text."""
        return bool(self.side_information()) or not self.is_shipped()

    def caveat(self, ratings: Ratings, task: Task) -> str | None:
        """Return a sentence for the user, if the model cannot do on this data and split what its name promises."""
        return None

    @classmethod
    def predict_variants(
        cls, variants: Sequence[Self], train: Ratings, given: Ratings, users: Ints, items: Ints
    ) -> Iterator[Floats] | None:
        """Override to predict for several unfitted variants with work that they share, which speeds up tuning.

        Yield what each variant would predict after a fit on `train`, or return None to have each fitted on its own.
        """
        return None

    def spread(self, given: Ratings, users: Ints, items: Ints) -> Floats | None:
        """Return each prediction's standard deviation, if known. It shapes the prediction intervals."""
        return None

    def prepare(self, ratings: Ratings) -> None:
        """Override to refuse unsuitable training data and to import slow libraries, before any work is timed."""

    def save_state(self, folder: Path) -> None:
        """Write all that `fit` learned into an empty folder. Override this and `load_state` together.

        Most models need neither, since arrays, sparse matrices and PyTorch networks on `self` are saved as they are.
        """
        raise NotImplementedError

    def load_state(self, folder: Path, train: Ratings) -> None:
        """Restore what `save_state` wrote. It is called in place of `fit(train)`, on a model with the same settings."""
        raise NotImplementedError

    def side_information(self) -> list[str]:
        """List what the fit used besides ratings, as phrases for a methods section, such as "item texts"."""
        return []

    def facts(self) -> dict[str, float]:
        """Return numbers that the fit chose, such as a rank, by name. They are logged with the run."""
        return {}

    def pictures(self, train: Ratings) -> list[Picture]:
        """Return pictures of what the fitted model has learnt. This is only called if the user asks for pictures."""
        return []


def as_model(spec: Model | str | dict[str, Any], seed: int = 0) -> Model:
    """Make a seeded model from a `Model`, a config's name, or a mapping of `name` or `_target_` and settings."""
    if isinstance(spec, Model):
        return spec.seeded(seed)
    values = {"name": spec} if isinstance(spec, str) else spec
    if not isinstance(values, dict) or not values.keys() & {"name", TARGET}:
        raise UserError(f"{spec} is not a model. Give a name such as svd, or a mapping such as {{name:svd,rank:5}}.")

    model = build(values, Model) if TARGET in values else catalog.create(Model, values["name"], **values)
    return model.seeded(seed)
