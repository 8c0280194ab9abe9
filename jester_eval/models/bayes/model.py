"""Bayesian matrix factorisation, by Gibbs sampling."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field, NonNegativeInt

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.common.memory import require_memory
from jester_eval.data import Ratings
from jester_eval.models.base import Model
from jester_eval.models.bayes.chain import Chain, UserDraw
from jester_eval.models.bayes.conditionals import residuals, with_one
from jester_eval.models.bayes.sessions import Sessions
from jester_eval.models.content import vectors
from jester_eval.models.content.ridge import Content
from jester_eval.models.gaussian.units import centre_and_unit
from jester_eval.models.kernels.blocks import serial_blas
from jester_eval.models.kernels.posteriors import SparseRows, loops, single
from jester_eval.models.kernels.products import cell_dots
from jester_eval.models.kernels.subspace import leading_axes
from jester_eval.models.scorers import Factors

_SIZE_OF_A_ROW = 20
SWEEPS_BY_SIZE = {4_000: 40, 80_000: 200, 3_000_000: 200, 10_000_000: 60}
"""The number of sweeps for data of each size. On tiny and on very large data, a longer chain gains little."""
_FEATURE_DIMENSIONS, _FEATURE_WEIGHT = 32, 3
_AXES_PER_FACTOR, _ITEMS_FOR_AXES = 3, 2000
_SELECTION_USER_DAMPING, _SELECTION_ITEM_DAMPING = 4, 10


class Bayes(Model):
    """Bayesian matrix factorisation (Salakhutdinov and Mnih, 2008).

    It predicts r(u, i) = b(u) + b(i) + p(u) . q(i), averaged over draws from the posterior.

    The prior means of (b, p) and (b, q) are learnt functions of who rated what and of any features and texts. Each user
    and each item has its own noise level. Every user, known or new, is folded in from their given ratings under each
    kept draw of the items. An item that nobody has rated is left to `Content`.
    """

    search_space: ClassVar = {"rank": [4, 8, 16, 32]}

    rank: Annotated[int, Field(ge=1, le=64)] = 16
    sweeps: Annotated[int, Field(ge=5, le=10_000)] | None = None
    """Null takes 200, and fewer on tiny and on very large data."""
    use_time: bool = False
    """Give each user an offset for each session. This reads a held-out rating's own time, which no list can know."""
    embedding: str | Path | None = None
    """The embedding of the items' texts, as in the model `content`."""
    seed: NonNegativeInt = 0

    @property
    def needs_times(self) -> bool:  # type: ignore[override]
        """Whether predictions need the time of each held-out rating."""
        return self.use_time

    def prepare(self, ratings: Ratings) -> None:
        if self.use_time:
            ratings.require_times("model.use_time=true")
        vectors.prepare(ratings.user_features)
        vectors.prepare(ratings.item_features, self.embedding)
        loops()

    def fit(self, train: Ratings) -> Self:
        n_bytes = (int(np.count_nonzero(train.user_counts)) + train.n_items) * (3 * (self.rank + 2) ** 2 + 800)
        require_memory(n_bytes + 60 * len(train), f"bayes of rank {self.rank}", "Use a lower model.rank, or gaussian.")
        self.centre, self.unit = centre_and_unit(train)
        self.is_known, self.is_rated = train.user_counts > 0, train.item_counts > 0
        self.used = ["user features"] if train.user_features else []
        self.used += vectors.item_information(train)
        self.user_features = _shortened(vectors.encoded(train.user_features, train.n_users))
        item_features = _shortened(vectors.encoded(train.item_features, train.n_items, self.embedding))
        sessions = Sessions(train.users, train.require_times("model.use_time=true")) if self.use_time else None
        sweeps = self.sweeps or by_size(train, SWEEPS_BY_SIZE)
        with serial_blas():
            cells, values, _ = self._cells(train, np.flatnonzero(self.is_known))
            cells = SparseRows(cells.starts, cells.columns, cells.n_columns - 1, is_training_set=True)
            features = self.user_features[self.is_known], item_features[self.is_rated]
            self.chain = Chain(rank=self.rank, sweeps=sweeps, seed=self.seed).fit(cells, values, features, sessions)
            self._summarise_items(cells, values)
            self.content = None if self.is_rated.all() else Content(embedding=self.embedding).fit(train)
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        return self._predict(given, users, items, None)

    def predict_at_times(self, given: Ratings, users: Ints, items: Ints, times: Floats) -> Floats:
        return self._predict(given, users, items, times)

    def list_scorer(self, given: Ratings) -> Factors:
        return self.for_all_items(given, self.for_rated_items(given, np.arange(given.n_users)))

    def for_rated_items(self, given: Ratings, users: Ints) -> Factors:
        """Return factors that score the items with training ratings. Only the rows of `users` are filled in."""
        return Factors(self._user_factors(given, users, None)[0], self.item_factors)

    def for_all_items(self, given: Ratings, rated: Factors) -> Factors:
        """Extend the factors `rated` so that `Content` scores the items that have no training ratings."""
        if self.content is None:
            return rated
        cold, is_rated = self.content.list_scorer(given), self.is_rated[:, None]
        return Factors(
            np.hstack([rated.users, cold.users]), np.hstack([rated.items * is_rated, cold.items * ~is_rated])
        )

    def took_part(self, given: Ratings) -> Bools:
        """Mark the users who were in the training data and have a rating in `given`."""
        return np.isin(np.arange(given.n_users), np.flatnonzero(self.is_known)) & (given.user_counts > 0)

    def spread(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        """Return each prediction's standard deviation, from the draws' variance and the user's and item's noise."""
        chain, variances = self.chain, np.empty(len(users))
        for asked, members, draws, _ in self._folded_in(given, users, None):
            starts = np.append(np.searchsorted(users[asked], members), len(asked)).astype(np.int32)
            cells = SparseRows(starts, self._columns[items[asked]], chain.items.shape[1])
            sums, squares, user_noise = np.zeros(len(asked)), np.zeros(len(asked)), np.zeros(len(members))
            for draw, item_vectors in zip(draws, chain.items, strict=True):
                values = residuals(cells, np.zeros(len(asked)), draw.draws, item_vectors).astype(float)
                sums, squares, user_noise = sums + values, squares + values**2, user_noise + 1 / draw.noise_precisions
            noise = np.repeat(user_noise, cells.counts) * np.mean(1 / chain.item_precisions, axis=0)[cells.columns]
            variances[asked] = (squares - sums**2 / len(chain.items) + noise) / len(chain.items)
        spreads = self.unit * np.sqrt(variances + np.mean(1 / chain.draws["sessions"].T, axis=1).sum())
        if self.content is not None:
            cold = ~self.is_rated[items]
            spreads[cold] = self.content.spread(given, users[cold], items[cold])
        return spreads

    def side_information(self) -> list[str]:
        times = ["the times of the training ratings", "each held-out rating's own time"] if self.use_time else []
        return self.used + times

    def facts(self) -> dict[str, float]:
        return {"sweeps": self.chain.sweeps}

    @property
    def _columns(self) -> Ints:
        """Each item's number in the sampler. All items without training ratings share the last number."""
        return np.where(self.is_rated, self.is_rated.cumsum() - 1, self.is_rated.sum()).astype(np.int32)

    def _cells(self, ratings: Ratings, users: Ints) -> tuple[SparseRows, Floats, Ints]:
        """Convert the ratings of `users` to the form that the sampler takes.

        Return the cells that they fill, their standardised values, and their positions in `ratings`.
        """
        chosen = ratings.matrix(np.arange(len(ratings), dtype=np.int32))[users]
        cells = SparseRows(chosen.indptr.astype(np.int32), self._columns[chosen.indices], int(self.is_rated.sum()) + 1)
        return cells, single((ratings.values[chosen.data] - self.centre) / self.unit), chosen.data

    def _summarise_items(self, cells: SparseRows, values: Floats) -> None:
        """Compress all draws of the items into `item_factors`, so that a prediction is one dot product.

        This loses little, because the draws' factors, put side by side, lie close to a few axes.
        """
        draws, counts = self.chain.items, np.bincount(cells.columns)
        common = np.argsort(-counts, kind="stable")[:_ITEMS_FOR_AXES]
        side_by_side = draws[:, common, 1:].swapaxes(0, 1).reshape(len(common), -1) * np.sqrt(counts[common, None])
        axes = leading_axes(side_by_side, _AXES_PER_FACTOR * self.rank, np.random.default_rng(self.seed))
        self.axes = axes.reshape(len(draws), self.rank, axes.shape[1])
        factors = sum(items[:, 1:] @ part for items, part in zip(draws, self.axes, strict=True)) / len(draws)

        # An item's raters chose it, so they like it more than just anyone. So will a user of whom little is known.
        anyone = with_one(self.chain.draws["new_slopes"][:, 0], 1)
        expected = np.mean([with_one(items, 0) @ user for items, user in zip(draws, anyone, strict=True)], axis=0)
        surplus = np.bincount(cells.columns, values - expected[cells.columns]) / (counts + _SELECTION_ITEM_DAMPING)

        biases = self.centre / self.unit + draws[:, :, 0].mean(axis=0, dtype=float)
        columns = [biases, np.append(surplus, 0), np.ones(len(biases)), factors]
        self.item_factors = self.unit * np.column_stack(columns)[self._columns]

    def _predict(self, given: Ratings, users: Ints, items: Ints, times: Floats | None) -> Floats:
        user_factors, session_offsets = self._user_factors(given, users, times)
        predictions = cell_dots(user_factors, self.item_factors, users, items)
        if self.content is not None and (cold := ~self.is_rated[items]).any():
            predictions[cold] = self.content.predict(given, users[cold], items[cold])
        return predictions + self.unit * session_offsets

    def _user_factors(self, given: Ratings, users: Ints, times: Floats | None) -> tuple[Floats, Floats]:
        """Fold in `users`, and return a matrix of user factors in which only their rows are filled in.

        Also return the session offset for each entry of `users` at its time, which is 0 without `use_time`.
        """
        factors, session_offsets = np.zeros((given.n_users, self.item_factors.shape[1])), np.zeros(len(users))
        factors[:, 0], factors[:, 1] = 1, _SELECTION_USER_DAMPING / (given.user_counts + _SELECTION_USER_DAMPING)
        for asked, members, draws, sessions in self._folded_in(given, users, times):
            biases, tastes = np.zeros(len(members)), np.zeros((len(members), self.axes.shape[2]))
            for draw, axes in zip(draws, self.axes, strict=True):
                biases += draw.means[:, 0]
                tastes += draw.means[:, 1:] @ axes
                if sessions and times is not None:
                    session_offsets[asked] += sessions.totals[-len(asked) :]
            factors[members, 2], factors[members, 3:] = biases / len(self.axes), tastes
        return factors, session_offsets / len(self.axes)

    def _folded_in(
        self, given: Ratings, users: Ints, times: Floats | None
    ) -> Iterator[tuple[Ints, Ints, Iterator[UserDraw], Sessions | None]]:
        """Fold in the known users, and then the new ones.

        For each group, yield its positions in `users`, its distinct users, their draws and their sessions.
        """
        is_known = self.took_part(given)
        features = np.pad(self.user_features, ((0, max(0, given.n_users - len(self.user_features))), (0, 0)))
        for known in (True, False):
            asked = np.flatnonzero(is_known[users] == known)
            if not len(asked):
                continue
            members, sessions = np.unique(users[asked]), None
            cells, values, positions = self._cells(given, members)
            if self.use_time and given.times is not None:
                owners, moments = given.users[positions], given.times[positions]
                if times is not None:
                    owners, moments = np.append(owners, users[asked]), np.append(moments, times[asked])
                sessions = Sessions(owners, moments)
            with serial_blas():
                yield asked, members, self.chain.fold_in(cells, values, features[members], known, sessions), sessions


def by_size(train: Ratings, counts: dict[int, int]) -> int:
    """Choose a count, such as the number of sweeps, by interpolating in a table from the data's size to counts.

    The size is the work of one sweep: the number of ratings, plus a fixed cost for each user and each item.
    """
    size = len(train) + _SIZE_OF_A_ROW * (np.count_nonzero(train.user_counts) + np.count_nonzero(train.item_counts))
    return round(float(np.interp(np.log(size), np.log(list(counts)), list(counts.values()))))


def _shortened(features: Floats) -> Floats:
    """Keep the first few columns of the features, and scale them for the prior."""
    return single(_FEATURE_WEIGHT * features[:, :_FEATURE_DIMENSIONS])
