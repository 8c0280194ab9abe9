"""Stock Cornac's ranking models, through one adapter. Their settings keep Cornac's names."""

from dataclasses import field
from importlib.util import find_spec
from inspect import signature
from pathlib import Path
from threading import Lock
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.errors import UserError, describe, suggest
from jester_eval.data import Ratings
from jester_eval.models.ranking.base import Ranker
from jester_eval.models.scorers import Scorer
from jester_eval.models.similarity import cosines_of
from jester_eval.models.variants import SearchSpace

Dropout = Annotated[float, Field(ge=0, lt=1)]
_INSTALL = "Install the extra: pip install 'jester-eval[cornac]'."


class CornacRanker(Ranker):
    """Fits one of Cornac's models to the likes, and asks it for one user's scores at a time.

    A next-item model reads each user's likes in order, as one session. Any other model knows only the users that it
    was fitted on. A user of whom the model knows nothing gets the most liked items.
    """

    libraries: ClassVar[tuple[str, ...]] = ("cornac", "torch")
    """The libraries that must be installed."""

    options: dict[str, Any] = field(default_factory=dict)
    """Further arguments for the Cornac class."""
    seed: NonNegativeInt = 0

    def class_name(self) -> str:
        """Return the name of the class in `cornac.models`."""
        raise NotImplementedError

    def arguments(self) -> dict[str, Any]:
        """Return the arguments for the Cornac class, apart from the seed."""
        return {key: value for key, value in self.values().items() if key not in CornacRanker.defaults()} | self.options

    @property
    def reads_order(self) -> bool:
        """Whether this is one of Cornac's next-item models."""
        kind = self._cornac_class()
        from cornac.models import NextItemRecommender

        return issubclass(kind, NextItemRecommender)

    @property
    def folds_in(self) -> bool:  # type: ignore[override]
        """Whether the model can answer for new users. Only the sequence models can."""
        return self.reads_order

    def prepare(self, ratings: Ratings) -> None:
        self._unfitted(self.arguments())
        if self.reads_order:
            ratings.require_order(self.label)

    def fit(self, train: Ratings) -> Self:
        return self._fit(train, self.arguments())

    def list_scorer(self, given: Ratings) -> Scorer:
        questions, lock = self._questions(given), Lock()
        popularity = np.where(self.rated, self.popularity(), np.nan)

        def scores(users: Ints) -> Floats:
            block = np.full((len(users), given.n_items), np.nan)
            with lock:  # Cornac does not promise that several threads may ask one model.
                for row, user in zip(block, users, strict=True):
                    if user in questions:
                        row[self.items] = np.ravel(self.fitted.score(*questions[user]))
                    else:
                        row[:] = popularity
            return block

        return scores

    def _questions(self, given: Ratings) -> dict[int, tuple[Any, ...]]:
        """Return the arguments of Cornac's `score` for each user whom the model can answer."""
        numbers = [self.fitted.uid_map.get(user_id) for user_id in given.user_ids]
        if not self.reads_order:
            return {user: (number,) for user, number in enumerate(numbers) if number is not None}
        histories: dict[int, list[int]] = {}
        for user, item in zip(*(column.tolist() for column in self._likes_in_order(given)), strict=True):
            histories.setdefault(user, []).append(item)
        return {user: (numbers[user], items) for user, items in histories.items()}

    def _fit(self, train: Ratings, arguments: dict[str, Any]) -> Self:
        """Make Cornac's model with those arguments, and fit it to the likes."""
        super().fit(train)
        self.items = np.flatnonzero(self.likes)
        if not len(self.items):
            raise UserError(f"{self.label} learns from likes, and no training rating is one. Lower good_rating.")
        dataset = self._dataset(train)
        if self.class_name() == "GRU4Rec":  # It takes a step in each of a batch of sessions, and fails on fewer.
            usable = sum(len(session) > 1 for session in dataset.sessions.values())
            arguments = arguments | {"batch_size": max(1, min(arguments.get("batch_size", usable), usable))}
        if "torch" in self.libraries:
            import torch

            torch.manual_seed(self.seed)  # Not every Cornac model does so itself.
        self.fitted = self._unfitted(arguments)
        try:
            self.fitted.fit(dataset)
        except ImportError as error:
            raise UserError(f"Cornac's {self.class_name()} needs another library ({error}). Install it.") from None
        except Exception as error:
            remedy = "Check its settings. A model that needs texts, images or a graph cannot be run here."
            raise UserError(f"Cornac's {self.class_name()} failed ({describe(error)}). {remedy}") from error
        return self

    def _dataset(self, train: Ratings) -> Any:
        """Return the likes as Cornac's data set, in which only the users and items that have a like are numbered."""
        from cornac.data import Dataset, SequentialDataset

        if self.reads_order:
            users, items = self._likes_in_order(train)
        else:
            likes = self.liked(train)
            users, items = likes.users, np.searchsorted(self.items, likes.items)
        active, users = np.unique(users, return_inverse=True)
        user_map = {user_id: number for number, user_id in enumerate(train.user_ids[active])}
        item_map = {item_id: number for number, item_id in enumerate(train.item_ids[self.items])}
        cells = (users, items, np.ones(len(users)))
        if not self.reads_order:
            return Dataset(len(user_map), len(item_map), user_map, item_map, cells, seed=self.seed)
        sizes = len(user_map), len(user_map), len(item_map)
        return SequentialDataset(*sizes, user_map, user_map, item_map, cells, session_indices=users, seed=self.seed)

    def _likes_in_order(self, ratings: Ratings) -> tuple[Ints, Ints]:
        """Return the user, and Cornac's number of the item, of each like. Each user's likes come oldest first."""
        history = ratings.history
        kept = self.likes[history.items] > 0
        if self.liked_from is not None:
            kept &= history.values >= self.liked_from
        return history.users[kept], np.searchsorted(self.items, history.items[kept])

    def _unfitted(self, arguments: dict[str, Any]) -> Any:
        kind = self._cornac_class()
        accepted = signature(kind.__init__).parameters.keys() - {"self"}
        for key in sorted(arguments.keys() - accepted):
            raise UserError(f"Cornac's {kind.__name__} has no setting '{key}'. {suggest(key, accepted)}")
        usual = {key: value for key, value in {"seed": self.seed, "verbose": False}.items() if key in accepted}
        try:
            return kind(**usual | arguments)
        except (TypeError, ValueError) as error:
            raise UserError(f"Cornac's {kind.__name__} refuses its settings ({error}). Correct them.") from None

    def _cornac_class(self) -> Any:
        for library in self.libraries:
            if not find_spec(library):
                raise UserError(f"{self.label} needs the {library} library. {_INSTALL}")
        from cornac import models

        kinds = {name: kind for name, kind in vars(models).items() if isinstance(kind, type)}
        known = [name for name, kind in kinds.items() if not issubclass(kind, models.NextBasketRecommender)]
        if (name := self.class_name()) not in known:
            raise UserError(f"Cornac has no model '{name}' that ranks single items. {suggest(name, known)}")
        return kinds[name]


class Cornac(CornacRanker):
    """Any model of Cornac, by the name of its class. Its fit cannot be saved, so each load fits it again."""

    algorithm: str = ""
    """The name of a class in `cornac.models`."""

    def validate(self) -> None:
        if not self.algorithm:
            raise UserError(
                "model=cornac needs the name of a class in cornac.models. Add, say, model.algorithm=RecVAE."
            )

    def class_name(self) -> str:
        return self.algorithm

    def arguments(self) -> dict[str, Any]:
        return self.options


class KnownCornacModel(CornacRanker):
    """A Cornac model whose fit lies in its own arrays and networks, so that it can be saved without a pickle."""

    cornac_class: ClassVar[str]
    epochs_setting: ClassVar[str] = "n_epochs"

    def class_name(self) -> str:
        return self.cornac_class

    def save_state(self, folder: Path) -> None:
        np.savez(folder / "weights.npz", **self._weights())  # type: ignore[arg-type]

    def load_state(self, folder: Path, train: Ratings) -> None:
        """Build the model by a fit of no epochs, and copy the saved weights into it."""
        self._fit(train, self.arguments() | {self.epochs_setting: 0})
        with np.load(folder / "weights.npz") as saved:
            for name, weights in self._weights().items():
                weights[...] = saved[name]

    def _weights(self) -> dict[str, np.ndarray]:
        """Return the model's arrays and its networks' tensors by name. Writing into one changes the model."""
        weights = {}
        for name, value in vars(self.fitted).items():
            if isinstance(value, np.ndarray):
                weights[name] = value
            elif hasattr(value, "state_dict"):
                weights |= {f"{name}.{key}": tensor.numpy() for key, tensor in value.state_dict().items()}
        return weights


class CornacBPR(KnownCornacModel):
    """Matrix factorisation that learns to score a liked item above a random one (Rendle and others, 2009)."""

    cornac_class: ClassVar[str] = "BPR"
    epochs_setting: ClassVar[str] = "max_iter"
    libraries: ClassVar[tuple[str, ...]] = ("cornac",)
    search_space: ClassVar[SearchSpace] = {
        "k": [16, 32, 64, 128],
        "learning_rate": "log(0.003,0.1)",
        "lambda_reg": "log(0.001,0.1)",
    }

    k: PositiveInt = 64
    max_iter: PositiveInt = 200
    learning_rate: PositiveFloat = 0.02
    lambda_reg: NonNegativeFloat = 0.01

    def similar_items(self) -> Scorer:
        vectors = np.zeros((len(self.likes), self.k))
        vectors[self.items] = self.fitted.i_factors
        return cosines_of(vectors)


class CornacVAECF(KnownCornacModel):
    """Mult-VAE, a variational autoencoder of each user's likes (Liang and others, 2018)."""

    cornac_class: ClassVar[str] = "VAECF"
    search_space: ClassVar[SearchSpace] = {"k": [16, 32, 64], "n_epochs": [25, 50, 100], "beta": "log(0.05,1)"}

    k: PositiveInt = 32
    autoencoder_structure: list[PositiveInt] = field(default_factory=lambda: [128])
    n_epochs: PositiveInt = 50
    batch_size: PositiveInt = 100
    learning_rate: PositiveFloat = 0.003
    beta: NonNegativeFloat = 0.2


class CornacGRU4Rec(KnownCornacModel):
    """A recurrent network that predicts a user's next item (Hidasi and others, 2016)."""

    cornac_class: ClassVar[str] = "GRU4Rec"
    search_space: ClassVar[SearchSpace] = {
        "n_epochs": [4, 8, 16],
        "learning_rate": "log(0.01,0.2)",
        "dropout_p_hidden": "interval(0,0.5)",
    }

    layers: list[PositiveInt] = field(default_factory=lambda: [128])
    n_epochs: PositiveInt = 8
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 0.05
    n_sample: NonNegativeInt = 512
    sample_alpha: NonNegativeFloat = 0.0
    dropout_p_hidden: Dropout = 0.4


class CornacTransformer(KnownCornacModel):
    """The settings that Cornac's two transformers share."""

    search_space: ClassVar[SearchSpace] = {
        "max_len": [10, 20, 50],
        "n_epochs": [3, 6, 12],
        "learning_rate": "log(0.0005,0.005)",
        "dropout": "interval(0.1,0.5)",
    }

    embedding_dim: PositiveInt = 64
    max_len: PositiveInt = 10
    """How many of a user's latest likes the network reads. The time of a fit grows in proportion."""
    num_blocks: PositiveInt = 2
    num_heads: PositiveInt = 1
    dropout: Dropout = 0.2
    n_epochs: PositiveInt = 3
    batch_size: PositiveInt = 256
    learning_rate: PositiveFloat = 0.003
    n_sample: NonNegativeInt = 512
    sample_alpha: NonNegativeFloat = 0.0


class CornacSASRec(CornacTransformer):
    """A transformer in which each item attends to those before it (Kang and McAuley, 2018)."""

    cornac_class: ClassVar[str] = "SASRec"


class CornacBERT4Rec(CornacTransformer):
    """A transformer in which each item attends to all the others (Sun and others, 2019).

    Cornac trains it to predict the next item, where the paper masks random items.
    """

    cornac_class: ClassVar[str] = "BERT4Rec"
    libraries: ClassVar[tuple[str, ...]] = ("cornac", "torch", "transformers")
