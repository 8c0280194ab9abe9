"""The most accurate model: a blend of `gaussian` and `bayes`, weighed on held-out training ratings."""

from collections.abc import Callable
from functools import partial
from itertools import product
from operator import call
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field, NonNegativeInt

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.data import Ratings
from jester_eval.models.base import Model
from jester_eval.models.bayes.model import SWEEPS_BY_SIZE, Bayes, by_size
from jester_eval.models.best import network
from jester_eval.models.best.ensemble import BANDS, Corrections
from jester_eval.models.best.features import Describer
from jester_eval.models.best.views import numbers_shown
from jester_eval.models.gaussian.units import centre_and_unit, standardised
from jester_eval.models.kernels import ridge
from jester_eval.models.kernels.blocks import in_threads, serial_blas
from jester_eval.models.scorers import Factors, Scorer, cells_from_blocks, score_cells
from jester_eval.splits.revealing import shuffled_ranks

_MOST_ITEMS_FOR_NETWORKS, _FEWEST_USERS_FOR_NETWORKS = 300, 100
_CHAINS_BY_SIZE = {30_000: 1, 80_000: 4, 400_000: 4, 1_500_000: 1}
_SWEEPS_BESIDE_A_FULL_COVARIANCE = 40
"""Where `gaussian` fits a full covariance, `bayes` adds little, so a short chain is enough."""
_NEW_USER_SHARE, _HELD_OUT_SHARE = 0.15, 0.1
_MOST_VALIDATION_RATINGS, _MOST_RATINGS_OF_TESTED_USERS = 2_000_000, 120_000
_DEFAULT_WEIGHTS = (0.5, 1.0)
_PULL_TO_DEFAULT_WEIGHTS = 10.0
_WEIGHT_GRID = np.array(list(product(np.linspace(0, 1, 21), repeat=2)))


class _Validation(NamedTuple):
    """Held-out training ratings, and what `gaussian` and `bayes` predict for them when fitted without them."""

    describer: Describer
    given: Ratings
    test: Ratings
    by_gaussian: Floats
    by_bayes: Floats
    is_of_known_user: Bools


class Best(Model):
    """Blends `gaussian` and `bayes`, and on a small catalogue corrects the blend with small networks.

    It predicts r(u, i) = g(u, i) + w * (b(u, i) - g(u, i)) + c * f(u, i).

    g is `Gaussian`, b the mean over some chains of `Bayes`, and f, on a small catalogue, the networks' `Corrections`
    to g. The weights w and c lie between 0 and 1. They are fitted on held-out training ratings, once for known users
    and once for new ones. An item that nobody has rated is left to `Content`.
    """

    search_space: ClassVar = {"rank": [8, 16, 32]}

    rank: Annotated[int, Field(ge=1, le=64)] = 16
    """The number of factors in `bayes`."""
    chains: Annotated[int, Field(ge=1, le=100)] | None = None
    """Null takes four, and fewer on tiny, on dense and on large data."""
    networks: Annotated[int, Field(ge=2, le=100)] = 4
    """How many networks are averaged. Each costs one more fit of `gaussian`, without the users who judge it."""
    views: Annotated[int, Field(ge=100, le=500_000)] = 80_000
    """How many training examples the networks get. Each is a user with some ratings hidden."""
    epochs: Annotated[int, Field(ge=1, le=100)] = 3
    embedding: str | Path | None = None
    """The embedding of the items' texts, as in the model `content`."""
    seed: NonNegativeInt = 0

    def prepare(self, ratings: Ratings) -> None:
        Bayes(embedding=self.embedding).prepare(ratings)
        if _suits_networks(ratings):
            ridge.loops()
            network.loops()

    def fit(self, train: Ratings) -> Self:
        self.prepare(train)  # This imports the compiled loops. Threads that import them at once can block each other.
        self.centre, self.unit = centre_and_unit(train)
        train = standardised(train, self.centre, self.unit)
        with serial_blas():
            self.describer = Describer(seed=self.seed).fit(train)
            chains = self._chains(train)
            jobs: list[Callable[[], Any]] = [partial(self._corrections, train.compact())]
            jobs += [partial(self._validation, train, chains[0]), *(partial(c.fit, train) for c in chains)]
            self.corrections, validation, *self.bayes = in_threads(call, jobs)
            self.weights = self._weights(validation) if validation else np.array([_DEFAULT_WEIGHTS] * 2)
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        return score_cells(self._scorer(given, np.unique(users)), given.n_items, users, items)

    def list_scorer(self, given: Ratings) -> Scorer:
        return self._scorer(given, np.arange(given.n_users))

    def spread(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        given, bayes = standardised(given, self.centre, self.unit), self.bayes[0]
        by_bayes = ~bayes.is_rated[items] if self.corrections else np.ones(len(items), dtype=bool)
        spreads: Floats = np.empty(len(users))
        if self.corrections:
            spreads = cells_from_blocks(self.corrections.spreads(self.describer, given), given.n_items, users, items)
        spreads[by_bayes] = bayes.spread(given, users[by_bayes], items[by_bayes])
        return self.unit * spreads

    def side_information(self) -> list[str]:
        return self.bayes[0].side_information()

    def facts(self) -> dict[str, float]:
        facts = {"bayes_weight_for_new": float(self.weights[0, 0]), "bayes_weight_for_known": float(self.weights[1, 0])}
        trust = self.corrections.trust[1:] if self.corrections else np.zeros(len(BANDS))
        return facts | {f"trust_from_{first}": float(value) for first, value in zip(BANDS, trust, strict=True)}

    def _scorer(self, given: Ratings, users: Ints) -> Scorer:
        """Return a scorer for the blend. It is valid only for `users`, since only their factors are computed."""
        given, first = standardised(given, self.centre, self.unit), self.bayes[0]
        bayes_weight, networks_weight = self.weights[first.took_part(given).astype(int)].T[:, :, None]
        parts = [(1 - bayes_weight, self.describer.gaussian.list_scorer(given))]
        parts += [(bayes_weight / len(self.bayes), chain.for_rated_items(given, users)) for chain in self.bayes]
        user_factors = np.hstack([weight * part.users for weight, part in parts])
        blend = first.for_all_items(given, Factors(user_factors, np.hstack([part.items for _, part in parts])))
        factors = Factors(
            np.column_stack([blend.users, np.ones(given.n_users)]),
            np.column_stack([self.unit * blend.items, np.full(given.n_items, self.centre)]),
        )
        if not self.corrections:
            return factors
        corrections = self.corrections.means(self.describer, given)
        return lambda rows: factors(rows) + self.unit * networks_weight[rows] * first.is_rated * corrections(rows)

    def _chains(self, train: Ratings) -> list[Bayes]:
        count, sweeps = by_size(train, _CHAINS_BY_SIZE), by_size(train, SWEEPS_BY_SIZE)
        if self.describer.gaussian.facts()["full_covariance"]:
            count, sweeps = 1, min(sweeps, _SWEEPS_BESIDE_A_FULL_COVARIANCE)
        seeds = np.random.default_rng(self.seed).integers(2**31, size=self.chains or count).tolist()
        return [Bayes(rank=self.rank, sweeps=sweeps, embedding=self.embedding, seed=seed) for seed in seeds]

    def _corrections(self, train: Ratings) -> Corrections | None:
        if not _suits_networks(train):
            return None
        corrections = Corrections(networks=self.networks, views=self.views, epochs=self.epochs, seed=self.seed)
        return corrections.fit(train, self.describer)

    def _validation(self, train: Ratings, bayes: Bayes) -> _Validation | None:
        """Hold out some users and some ratings of the others, and predict them with both models fitted on the rest.

        Return None if nothing could be held out.
        """
        rng = np.random.default_rng([self.seed, 1])
        if train.task and train.task.cut == "time":
            # Otherwise users who only come later would change the random draws.
            train = train.compact()
        train = train.of_users(np.flatnonzero(rng.random(train.n_users) < _MOST_VALIDATION_RATINGS / len(train)))
        tested_share, draws = min(1, _MOST_RATINGS_OF_TESTED_USERS / len(train)), rng.random(train.n_users)
        is_tested = train.per_rating(draws < tested_share)
        is_new = train.per_rating(draws < min(_NEW_USER_SHARE, tested_share / 2))
        is_hidden = shuffled_ranks(train, self.seed) >= train.per_rating(numbers_shown(train.user_counts, rng))
        held_out = is_tested & np.where(is_new, is_hidden, rng.random(len(train)) < _HELD_OUT_SHARE)
        rest = train.subset(~is_new & ~held_out)
        test = train.subset(held_out & (rest.item_counts > 0)[train.items])
        if not len(test):
            return None
        describer = self.describer.replace().fit(rest, like=self.describer.loadings)
        # Half as many sweeps are enough to choose the weight of `bayes`.
        bayes = bayes.replace(sweeps=(bayes.sweeps or 0) // 2).fit(rest)
        given, cells = train.subset(is_tested & ~held_out), (test.users, test.items)
        predictions = describer.gaussian.predict(given, *cells), bayes.predict(given, *cells)
        return _Validation(describer, given, test, *predictions, bayes.took_part(given)[test.users])

    def _weights(self, validation: _Validation) -> Floats:
        """Fit (w, c) for new users and for known ones, by least squares with a pull toward `_DEFAULT_WEIGHTS`."""
        describer, given, test, by_gaussian, by_bayes, is_known = validation
        corrections: Floats = np.zeros(len(test))
        if self.corrections:
            scorer = self.corrections.means(describer, given)
            corrections = cells_from_blocks(scorer, given.n_items, test.users, test.items)
        terms, errors = np.column_stack([by_bayes - by_gaussian, corrections]), test.values - by_gaussian
        weights = []
        for group in (~is_known, is_known):
            gram, products = terms[group].T @ terms[group], terms[group].T @ errors[group]
            losses = np.vecdot(_WEIGHT_GRID @ gram - 2 * products, _WEIGHT_GRID)
            losses += _PULL_TO_DEFAULT_WEIGHTS * np.sum((_WEIGHT_GRID - _DEFAULT_WEIGHTS) ** 2, axis=1)
            weights.append(_WEIGHT_GRID[losses.argmin()])
        return np.array(weights)


def _suits_networks(ratings: Ratings) -> bool:
    """Whether the catalogue is small enough for the networks, and has enough users to train them."""
    return ratings.n_items <= _MOST_ITEMS_FOR_NETWORKS and ratings.n_users >= _FEWEST_USERS_FOR_NETWORKS
