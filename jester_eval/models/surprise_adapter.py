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


class SurpriseModel(Model):
    """Where Surprise would quietly answer with a mean, this returns NaN, so that it counts as a gap."""

    folds_in: ClassVar[bool] = False
    surprise_class: ClassVar[str]

    def build(self) -> Any:
        arguments = self.values()
        del arguments["name"]
        if "seed" in arguments:
            arguments["random_state"] = arguments.pop("seed")
        return getattr(import_module("surprise"), self.surprise_class)(**arguments)

    def units(self, low: float, high: float) -> tuple[float, float]:
        """Surprise sees rating * factor + shift. Returns the factor and the shift for a scale."""
        return 1.0, 0.0

    def has_answer(self, user: int, item: int, details: dict[str, Any]) -> bool:
        return self.trainset.knows_user(user) and self.trainset.knows_item(item)

    def prepare(self, ratings: Ratings) -> None:
        import_module("surprise")
        remedy = "Use one of the built-in models, such as als or gaussian."
        require_memory(_BYTES_PER_RATING * len(ratings), f"Surprise's copy of {len(ratings):,} ratings", remedy)

    def fit(self, train: Ratings) -> Self:
        self.factor, self.shift = self.units(*train.scale)
        self.user_numbers = _inner_ids(train.user_counts)
        self.item_numbers = _inner_ids(train.item_counts)
        self.trainset = self._trainset(train)
        self.fitted = self.build().fit(self.trainset)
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
    """Surprise numbers only those with ratings. It does not know -1."""
    return np.where(counts > 0, np.cumsum(counts > 0) - 1, -1)


class SurpriseKNN(SurpriseModel):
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

    def build(self) -> Any:
        options = {key: getattr(self, key) for key in ("user_based", "min_support", "shrinkage")}
        algorithm = getattr(import_module("surprise"), self.algorithm)
        return algorithm(k=self.k, min_k=self.min_k, sim_options={"name": self.similarity, **options}, verbose=False)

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


class SurpriseSVD(SurpriseModel):
    surprise_class: ClassVar[str] = "SVD"

    n_factors: PositiveInt = 100
    n_epochs: PositiveInt = 20
    biased: bool = True
    init_std_dev: NonNegativeFloat = 0.1
    lr_all: PositiveFloat = 0.005
    reg_all: NonNegativeFloat = 0.02
    seed: NonNegativeInt = 0


class SurpriseSVDpp(SurpriseModel):
    surprise_class: ClassVar[str] = "SVDpp"

    n_factors: PositiveInt = 20
    n_epochs: PositiveInt = 20
    init_std_dev: NonNegativeFloat = 0.1
    lr_all: PositiveFloat = 0.007
    reg_all: NonNegativeFloat = 0.02
    cache_ratings: bool = True
    seed: NonNegativeInt = 0


class SurpriseNMF(SurpriseModel):
    surprise_class: ClassVar[str] = "NMF"

    n_factors: PositiveInt = 15
    n_epochs: PositiveInt = 50
    biased: bool = False
    reg_pu: NonNegativeFloat = 0.06
    reg_qi: NonNegativeFloat = 0.06
    seed: NonNegativeInt = 0

    def units(self, low: float, high: float) -> tuple[float, float]:
        """NMF needs positive ratings, so a scale that reaches 0 is shifted to start at 1."""
        return 1.0, (1 - low if low <= 0 else 0.0)


class WholeNumberModel(SurpriseModel):
    """Surprise drops the decimals of each rating here. Scaling the ratings up keeps them, and changes nothing else."""

    def units(self, low: float, high: float) -> tuple[float, float]:
        return 10.0 ** np.floor(np.log10(1e6 / (max(abs(low), abs(high)) or 1))), 0.0


class SurpriseSlopeOne(WholeNumberModel):
    surprise_class: ClassVar[str] = "SlopeOne"

    def prepare(self, ratings: Ratings) -> None:
        require_memory(16 * ratings.n_items**2, f"SlopeOne on {ratings.n_items:,} items", "Use model=item_cf.")
        super().prepare(ratings)

    def has_answer(self, user: int, item: int, details: dict[str, Any]) -> bool:
        return any(self.fitted.freq[item, other] for other, _ in self.trainset.ur[user])


class SurpriseCoClustering(WholeNumberModel):
    surprise_class: ClassVar[str] = "CoClustering"

    n_cltr_u: PositiveInt = 3
    n_cltr_i: PositiveInt = 3
    n_epochs: PositiveInt = 20
    seed: NonNegativeInt = 0


class SurpriseBaseline(SurpriseModel):
    n_epochs: PositiveInt = 10
    reg_u: NonNegativeFloat = 15
    reg_i: NonNegativeFloat = 10

    def build(self) -> Any:
        options = {"method": "als", "n_epochs": self.n_epochs, "reg_u": self.reg_u, "reg_i": self.reg_i}
        return import_module("surprise").BaselineOnly(bsl_options=options, verbose=False)


class SurpriseNormal(SurpriseModel):
    """Random draws from the training ratings' normal distribution."""

    seed: NonNegativeInt = 0

    def build(self) -> Any:
        return import_module("surprise").NormalPredictor()

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        # Surprise draws from NumPy's global generator, which is not ours to seed.
        return np.random.default_rng(self.seed).normal(self.trainset.global_mean, self.fitted.sigma, len(users))
