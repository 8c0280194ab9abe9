"""Every stock Surprise algorithm, through one adapter. Parameters keep Surprise's names and defaults."""

from __future__ import annotations

from collections import defaultdict
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.common.memory import require_memory
from jester_eval.common.progress import progress
from jester_eval.data import Ratings
from jester_eval.models.base import Model

if TYPE_CHECKING:
    from surprise import Trainset

_BYTES_PER_RATING = 250  # A Trainset holds two Python tuples for each.
_LARGEST_SOUND_PARAMETER = 1e3  # As a multiple of the largest rating.
_LARGEST_WHOLE_RATING = 1e6


class SurpriseModel(Model):
    """Fits one of Surprise's algorithms and asks it for each cell.

    Where Surprise would quietly answer with a mean, this returns NaN, so that the cell counts as a gap.
    """

    folds_in: ClassVar[bool] = False
    surprise_class: ClassVar[str]
    divergence_remedy: ClassVar[str] = ""

    def make_algorithm(self) -> Any:
        """Return Surprise's unfitted algorithm, with this model's settings."""
        arguments = self.values()
        del arguments["name"]
        if "seed" in arguments:
            arguments["random_state"] = arguments.pop("seed")
        return getattr(import_module("surprise"), self.surprise_class)(**arguments)

    def rescaling(self, low: float, high: float) -> tuple[float, float]:
        """Return the factor and the shift for this rating scale. Surprise is given rating * factor + shift."""
        return 1.0, 0.0

    def has_answer(self, user: int, item: int, details: dict[str, Any]) -> bool:
        """Whether Surprise's estimate comes from the algorithm, and is not its fallback."""
        return self.trainset.knows_user(user) and self.trainset.knows_item(item)

    def prepare(self, ratings: Ratings) -> None:
        import_module("surprise")
        remedy = "Use one of the built-in models, such as als or gaussian."
        require_memory(_BYTES_PER_RATING * len(ratings), f"Surprise's copy of {len(ratings):,} ratings", remedy)

    def fit(self, train: Ratings) -> Self:
        self.factor, self.shift = self.rescaling(*train.scale)
        self.user_numbers = _inner_ids(train.user_counts)
        self.item_numbers = _inner_ids(train.item_counts)
        self.trainset = self._trainset(train)
        self.fitted = self.make_algorithm().fit(self.trainset)
        if self.divergence_remedy and self._has_diverged():
            raise UserError(f"{self.label} diverged: its parameters grew without bound. {self.divergence_remedy}")
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        from surprise import PredictionImpossible

        predictions = np.full(len(users), np.nan)
        cells = zip(self.user_numbers[users].tolist(), self.item_numbers[items].tolist(), strict=True)
        for cell, (user, item) in enumerate(progress(cells, "Surprise", len(users))):
            try:
                answer = self.fitted.estimate(user, item)
            except PredictionImpossible:
                continue
            estimate, details = answer if isinstance(answer, tuple) else (answer, {})
            if self.has_answer(user, item, details):
                predictions[cell] = (estimate - self.shift) / self.factor
        return predictions

    def _has_diverged(self) -> bool:
        learnt = [getattr(self.fitted, name, None) for name in ("bu", "bi", "pu", "qi", "yj")]
        limit = _LARGEST_SOUND_PARAMETER * max(1, *map(abs, self.trainset.rating_scale))
        return not all((np.abs(values) < limit).all() for values in learnt if values is not None)

    def _trainset(self, train: Ratings) -> Trainset:
        from surprise import Trainset

        by_user, by_item = defaultdict(list), defaultdict(list)
        users, items = self.user_numbers[train.users].tolist(), self.item_numbers[train.items].tolist()
        for user, item, value in zip(
            users, items, (train.values * self.factor + self.shift).round(9).tolist(), strict=True
        ):
            by_user[user].append((item, value))
            by_item[item].append((user, value))
        scale = tuple(bound * self.factor + self.shift for bound in train.scale)
        return Trainset(by_user, by_item, len(by_user), len(by_item), len(train), scale, {}, {})


def _inner_ids(counts: Ints) -> Ints:
    """Number the users or items that have ratings from 0, as Surprise does. The others get -1."""
    return np.where(counts > 0, np.cumsum(counts > 0) - 1, -1)


def _as_stars(low: float, high: float) -> tuple[float, float]:
    """Return the factor and the shift that map a scale onto 1 to 5, which Surprise's default settings assume."""
    if 0 < low <= 2 and 4 <= high <= 5:  # Stars already, perhaps with halves, or with no 1 or no 5 in the data.
        return 1.0, 0.0
    factor = 4 / ((high - low) or 4)
    return factor, 1 - low * factor


class WithBaselines(SurpriseModel):
    """An algorithm that uses the user and item biases of Koren (2010). The settings are Surprise's `bsl_options`."""

    divergence_remedy: ClassVar[str] = "Lower model.learning_rate, or use model.method=als."

    method: Literal["als", "sgd"] = "als"
    n_epochs: PositiveInt | None = None
    """Null is 10 for als, and 20 for sgd."""
    reg_u: NonNegativeFloat = 15
    reg_i: NonNegativeFloat = 10
    reg: NonNegativeFloat = 0.02
    """With learning_rate, for sgd. reg_u and reg_i are for als."""
    learning_rate: PositiveFloat = 0.005

    def bsl_options(self) -> dict[str, Any]:
        """Return the settings of the biases as Surprise takes them."""
        options = {key: getattr(self, key) for key in WithBaselines.defaults() if key != "name"}
        return {key: value for key, value in options.items() if value is not None}


class SurpriseKNN(WithBaselines):
    """Surprise's four nearest-neighbour algorithms.

    The settings of the biases matter only to KNNBaseline and to the similarity pearson_baseline.
    """

    search_space: ClassVar[dict[str, str | list[Any]]] = {
        "k": [10, 20, 40, 80, 160],
        "similarity": ["msd", "pearson_baseline"],
        "min_support": [1, 3, 5],
    }

    algorithm: Literal["KNNBasic", "KNNWithMeans", "KNNWithZScore", "KNNBaseline"] = "KNNBasic"
    k: PositiveInt = 40
    min_k: PositiveInt = 1
    similarity: Literal["msd", "cosine", "pearson", "pearson_baseline"] = "msd"
    user_based: bool = True
    min_support: PositiveInt = 1
    shrinkage: NonNegativeFloat = 100

    def prepare(self, ratings: Ratings) -> None:
        count, kind = (ratings.n_users, "users") if self.user_based else (ratings.n_items, "items")
        arrays = {"msd": 3, "cosine": 5, "pearson": 7, "pearson_baseline": 5}[self.similarity]
        remedy = f"Use model={'user_cf' if self.user_based else 'item_cf'}, which holds no {kind} x {kind} array."
        require_memory(8 * arrays * count**2, f"Stock Surprise k-NN on {count:,} {kind}", remedy)
        super().prepare(ratings)

    def make_algorithm(self) -> Any:
        options = {key: getattr(self, key) for key in ("user_based", "min_support", "shrinkage")}
        algorithm = getattr(import_module("surprise"), self.algorithm)
        knn = algorithm(k=self.k, min_k=self.min_k, sim_options={"name": self.similarity, **options}, verbose=False)
        knn.bsl_options = self.bsl_options()  # Only KNNBaseline's constructor names it.
        return knn

    def rescaling(self, low: float, high: float) -> tuple[float, float]:
        """Rescale only under msd, the one similarity that depends on the size of the ratings' unit."""
        return _as_stars(low, high) if self.similarity == "msd" else super().rescaling(low, high)

    def fit(self, train: Ratings) -> Self:
        try:
            return super().fit(train)
        except ZeroDivisionError:
            raise UserError(
                f"Stock Surprise's {self.similarity} divides by zero on this data, where two rows share only "
                "ratings of 0. Use model=user_cf, or another model.similarity."
            ) from None

    def has_answer(self, user: int, item: int, details: dict[str, Any]) -> bool:
        return bool(details.get("actual_k", 0) >= self.min_k)


class GradientFactors(SurpriseModel):
    """What SVD and SVD++ share. A null step size or penalty takes the value of lr_all or reg_all."""

    divergence_remedy: ClassVar[str] = "Lower model.lr_all, or any other step size that you set."

    n_epochs: PositiveInt = 20
    init_mean: float = 0
    init_std_dev: NonNegativeFloat = 0.1
    reg_all: NonNegativeFloat = 0.02
    lr_bu: NonNegativeFloat | None = None
    lr_bi: NonNegativeFloat | None = None
    lr_pu: NonNegativeFloat | None = None
    lr_qi: NonNegativeFloat | None = None
    reg_bu: NonNegativeFloat | None = None
    reg_bi: NonNegativeFloat | None = None
    reg_pu: NonNegativeFloat | None = None
    reg_qi: NonNegativeFloat | None = None
    seed: NonNegativeInt = 0

    def rescaling(self, low: float, high: float) -> tuple[float, float]:
        return _as_stars(low, high)


class SurpriseSVD(GradientFactors):
    """Surprise's SVD, from Koren, Bell and Volinsky (2009), "Matrix Factorization Techniques"."""

    surprise_class: ClassVar[str] = "SVD"
    search_space: ClassVar[dict[str, str | list[Any]]] = {
        "n_factors": [10, 25, 50, 100, 200],
        "n_epochs": [20, 40],
        "lr_all": "log(0.002,0.02)",
        "reg_all": "log(0.01,0.3)",
    }

    n_factors: PositiveInt = 100
    biased: bool = True
    lr_all: PositiveFloat = 0.005


class SurpriseSVDpp(GradientFactors):
    """Surprise's SVD++, from Koren (2008), "Factorization Meets the Neighborhood"."""

    surprise_class: ClassVar[str] = "SVDpp"
    search_space: ClassVar[dict[str, str | list[Any]]] = {
        "n_factors": [5, 10, 20, 40],
        "lr_all": "log(0.002,0.02)",
        "reg_all": "log(0.005,0.2)",
    }

    n_factors: PositiveInt = 20
    lr_all: PositiveFloat = 0.007
    lr_yj: NonNegativeFloat | None = None
    reg_yj: NonNegativeFloat | None = None
    cache_ratings: bool = True


class SurpriseNMF(SurpriseModel):
    """Surprise's non-negative matrix factorisation, from Luo, Zhou, Xia and Zhu (2014)."""

    surprise_class: ClassVar[str] = "NMF"
    divergence_remedy: ClassVar[str] = "Raise model.reg_pu and model.reg_qi, or use model.biased=false."
    search_space: ClassVar[dict[str, str | list[Any]]] = {
        "n_factors": [5, 10, 15, 25],
        "reg_pu": "log(0.03,0.5)",
        "reg_qi": "log(0.03,0.5)",
    }

    n_factors: PositiveInt = 15
    n_epochs: PositiveInt = 50
    biased: bool = False
    reg_pu: NonNegativeFloat = 0.06
    reg_qi: NonNegativeFloat = 0.06
    reg_bu: NonNegativeFloat = 0.02
    reg_bi: NonNegativeFloat = 0.02
    lr_bu: NonNegativeFloat = 0.005
    lr_bi: NonNegativeFloat = 0.005
    init_low: NonNegativeFloat = 0
    init_high: PositiveFloat = 1
    seed: NonNegativeInt = 0

    def rescaling(self, low: float, high: float) -> tuple[float, float]:
        return _as_stars(low, high)


class WholeNumberModel(SurpriseModel):
    """An algorithm for which Surprise drops the decimals of each rating. Scaling the ratings up keeps them."""

    def rescaling(self, low: float, high: float) -> tuple[float, float]:
        return 10.0 ** np.floor(np.log10(_LARGEST_WHOLE_RATING / (max(abs(low), abs(high)) or 1))), 0.0


class SurpriseSlopeOne(WholeNumberModel):
    """Surprise's Slope One, which adds the mean difference between two items' ratings to the user's own."""

    surprise_class: ClassVar[str] = "SlopeOne"

    def prepare(self, ratings: Ratings) -> None:
        require_memory(16 * ratings.n_items**2, f"SlopeOne on {ratings.n_items:,} items", "Use model=item_cf.")
        super().prepare(ratings)

    def has_answer(self, user: int, item: int, details: dict[str, Any]) -> bool:
        return any(self.fitted.freq[item, other] for other, _ in self.trainset.ur[user])


class SurpriseCoClustering(WholeNumberModel):
    """Surprise's co-clustering, which predicts from the means of clusters of users and of items."""

    surprise_class: ClassVar[str] = "CoClustering"
    search_space: ClassVar[dict[str, str | list[Any]]] = {"n_cltr_u": [1, 2, 3, 5, 8], "n_cltr_i": [1, 2, 3, 5, 8]}

    n_cltr_u: PositiveInt = 3
    n_cltr_i: PositiveInt = 3
    n_epochs: PositiveInt = 20
    seed: NonNegativeInt = 0


class SurpriseBaseline(WithBaselines):
    """Surprise's BaselineOnly: the global mean plus a bias for the user and one for the item."""

    search_space: ClassVar[dict[str, str | list[Any]]] = {"reg_u": "log(0.3,50)", "reg_i": "log(0.3,50)"}

    def make_algorithm(self) -> Any:
        return import_module("surprise").BaselineOnly(bsl_options=self.bsl_options(), verbose=False)


class SurpriseNormal(SurpriseModel):
    """Random draws from the training ratings' normal distribution."""

    seed: NonNegativeInt = 0

    def make_algorithm(self) -> Any:
        return import_module("surprise").NormalPredictor()

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        """Draw each cell from a hash of its ids and the seed, so that it does not depend on which others are asked."""
        from pandas.util import hash_array
        from scipy.special import ndtri

        by_user = hash_array(hash_array(given.user_ids[users]) + np.uint64(self.seed))
        bits = hash_array(by_user ^ hash_array(given.item_ids)[items])
        uniform = ((bits >> np.uint64(32)) + 0.5) / 2**32
        return self.trainset.global_mean + self.fitted.sigma * ndtri(uniform)
