"""The Gibbs sampler. It keeps draws of the items and of the users' prior, from which any user can be folded in."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from jester_eval.common.arrays import Floats
from jester_eval.common.progress import progress
from jester_eval.common.settings import Settings
from jester_eval.models.bayes.conditionals import ITEM_NOISE_SHAPE, USER_NOISE_SHAPE, residuals, vectors_given
from jester_eval.models.bayes.patterns import Patterns, thinned
from jester_eval.models.bayes.priors import NewcomerPrior, RegressionPrior
from jester_eval.models.bayes.sessions import Sessions
from jester_eval.models.kernels.posteriors import SparseRows, single

_BURN_IN_SHARE = 0.15
_MOST_KEPT_NUMBERS, _FEWEST_DRAWS = 40_000_000, 10
_FIRST_NOISE_PRECISION = 1.5
_FIRST_SPREAD, _FIRST_DAMPING = 0.1, 5
_UNRATED_ITEM_PRECISION = 0.7
"""Ratings of an item that nobody had rated are noisier than others, since its vector is a guess."""


class UserDraw(NamedTuple):
    """Some users' parameters under one draw of the items: their vectors' means, a draw of those, and their noise."""

    means: Floats
    draws: Floats
    noise_precisions: Floats


class Chain(Settings):
    """One run of the Gibbs sampler. It takes standardised ratings in which every user and item has a rating."""

    rank: int
    sweeps: int
    seed: int

    def fit(
        self, by_user: SparseRows, values: Floats, features: tuple[Floats, Floats], sessions: Sessions | None
    ) -> Self:
        """Run the sampler, and keep draws from after the burn-in. `features` holds the users' and then the items'."""
        rng, width = np.random.default_rng(self.seed), self.rank + 1
        by_item, order = by_user.transposed()
        self.patterns = Patterns().fit(by_user, rng)
        user_prior = RegressionPrior([*self.patterns.of_whole(by_user), features[0]], width)
        item_prior = RegressionPrior([*Patterns().fit(by_item, rng).of_whole(by_item), features[1]], width)
        newcomers = NewcomerPrior(np.hstack([*self.patterns.of_few(thinned(by_user, rng)), features[0]]))

        kept = self._kept_sweeps(len(by_item) * (width + 1))
        # One more item, the typical one, stands for all that nobody has rated.
        self.items = np.empty((len(kept), len(by_item) + 1, width), np.float32)
        self.item_precisions = np.full(self.items.shape[:2], _UNRATED_ITEM_PRECISION, np.float32)
        kept_draws: dict[str, list[Floats]] = {}

        items = single(rng.normal(0, _FIRST_SPREAD, (len(by_item), width)))
        items[:, 0] = np.bincount(by_user.columns, values) / (by_item.counts + _FIRST_DAMPING)
        user_noise, item_noise = np.full(len(by_user), _FIRST_NOISE_PRECISION), np.ones(len(by_item))
        targets, item_values = values, values[order]
        for sweep in progress(range(self.sweeps), "sweeps"):
            normals = rng.standard_normal((len(by_user) + len(by_item), width), np.float32)
            prior = user_prior.natural_parameters()
            _, users = vectors_given(by_user, targets, items, item_noise, user_noise, prior, normals[: len(by_user)])
            prior = item_prior.natural_parameters()
            _, items = vectors_given(by_item, item_values, users, user_noise, item_noise, prior, normals[len(users) :])
            if sweep:  # The first draws only echo the random start.
                user_prior.draw(users, rng)
                item_prior.draw(items, rng)

            errors = residuals(by_user, targets, users, items)
            if sessions:
                sessions.update(errors, _cell_precisions(by_user, user_noise, item_noise), rng)
                targets = single(values - sessions.totals)
                item_values = targets[order]
            squares, typical_noise = by_user.matrix(np.square(errors, out=errors)), user_noise.mean()
            user_rates = USER_NOISE_SHAPE / typical_noise + squares @ single(item_noise) / 2
            user_noise = rng.gamma(USER_NOISE_SHAPE + by_user.counts / 2, 1 / user_rates)
            item_rates = ITEM_NOISE_SHAPE + squares.T @ single(user_noise) / 2
            item_noise = rng.gamma(ITEM_NOISE_SHAPE + by_item.counts / 2, 1 / item_rates)

            if sweep in kept:
                number = kept.index(sweep)
                self.items[number, :-1], self.items[number, -1] = items, by_item.counts @ items / len(values)
                self.item_precisions[number, :-1] = item_noise
                new_slopes, new_precision = newcomers.fitted(users, user_prior.precision)
                draw = {"known_slopes": user_prior.slopes, "known_precision": user_prior.precision}
                draw |= {"new_slopes": new_slopes, "new_precision": new_precision, "normals": rng.normal(size=width)}
                draw |= {"noise": typical_noise, "sessions": sessions.precisions.copy() if sessions else np.zeros(0)}
                for name, value in draw.items():
                    kept_draws.setdefault(name, []).append(value)
        self.draws = {name: np.array(entries) for name, entries in kept_draws.items()}
        return self

    def fold_in(
        self, cells: SparseRows, values: Floats, features: Floats, known: bool, sessions: Sessions | None
    ) -> Iterator[UserDraw]:
        """Yield some users' vectors under each kept draw. `known` says whether they took part in the fit.

        All users get the same random numbers, so none depends on who else is there.
        """
        kind, describe = ("known", self.patterns.of_whole) if known else ("new", self.patterns.of_few)
        typical_item = cells.n_columns - 1
        features = np.hstack([*describe(cells.subset(cells.columns < typical_item, typical_item)), features])
        seen, columns = np.unique(cells.columns, return_inverse=True)
        cells = SparseRows(cells.starts, columns.astype(np.int32), len(seen))
        noise, targets = np.full(len(cells), self.draws["noise"][0]), values
        for number in progress(range(len(self.items)), "folding in"):
            draw = {name: entries[number] for name, entries in self.draws.items()}
            items, item_noise = self.items[number, seen], self.item_precisions[number, seen]
            precision = draw[f"{kind}_precision"]
            prior = features @ (draw[f"{kind}_slopes"] @ precision), precision
            normals = np.broadcast_to(draw["normals"], prior[0].shape)
            means, users = vectors_given(cells, targets, items, item_noise, noise, prior, normals)
            squares = cells.matrix(residuals(cells, targets, users, items) ** 2)
            noise = (USER_NOISE_SHAPE + cells.counts / 2) / (
                USER_NOISE_SHAPE / draw["noise"] + squares @ item_noise / 2
            )
            if sessions:
                sessions.precisions = draw["sessions"]
                sessions.update(residuals(cells, targets, means, items), _cell_precisions(cells, noise, item_noise))
                targets = single(values - sessions.totals[: len(values)])
            yield UserDraw(means, users, noise)

    def _kept_sweeps(self, numbers_in_a_draw: int) -> range:
        """Choose the sweeps whose draws are kept: evenly spaced after the burn-in, and few enough for memory."""
        first = int(_BURN_IN_SHARE * self.sweeps)
        most = max(_FEWEST_DRAWS, _MOST_KEPT_NUMBERS // numbers_in_a_draw)
        return range(self.sweeps - 1, first - 1, (first - self.sweeps) // most)[::-1]


def _cell_precisions(cells: SparseRows, of_rows: Floats, of_columns: Floats) -> Floats:
    return np.repeat(of_rows, cells.counts) * of_columns[cells.columns]
