"""The most accurate model: `gaussian`, corrected by small networks."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeInt

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.progress import progress
from jester_eval.data import Ratings
from jester_eval.models.base import Model
from jester_eval.models.kernels.blocks import blocks
from jester_eval.models.normal import network
from jester_eval.models.normal.features import Describer
from jester_eval.models.normal.units import centre_and_unit, standardised
from jester_eval.models.normal.views import Views, cross_fitted_views

_LEAST_USERS = 100
_BANDS = (1, 4, 10, 30, 60)
"""The numbers of given ratings at which a new band of trust begins."""


class Best(Model):
    """r(u, i) = g(u, i) + t(n) * the mean over networks of f(u, i), where g is `Gaussian`.

    Each network f learns g's errors, and their variance, from training users whose ratings are partly hidden.
    It sees the shape of the user's given ratings, their tastes and the item's traits. The trust t, from 0 to 1
    for a user with n given ratings, is fitted on users whom the network has not seen.
    """

    networks: Annotated[int, Field(ge=2, le=100)] = 4
    views: Annotated[int, Field(ge=100, le=500_000)] = 120_000
    epochs: Annotated[int, Field(ge=1, le=100)] = 2
    seed: NonNegativeInt = 0

    def fit(self, train: Ratings) -> Self:
        self.centre, self.unit = centre_and_unit(train)
        train = standardised(train.compact(), self.centre, self.unit)
        self.describer = Describer(seed=self.seed).fit(train)
        self.weights: list[network.Weights] = []
        self.trust = np.zeros(len(_BANDS) + 1)
        if train.n_users >= _LEAST_USERS:
            rng = np.random.default_rng(self.seed)
            self._learn(cross_fitted_views(train, self.describer, self.views, rng), rng)
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        given = standardised(given, self.centre, self.unit)
        predictions = self.describer.gaussian.predict(given, users, items)
        if self.weights:
            trust = self.trust[np.digitize(given.user_counts, _BANDS)]
            predictions += trust[users] * self._outputs(given, users, items, predictions)[:, 0]
        return self.centre + self.unit * predictions

    def spread(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        given = standardised(given, self.centre, self.unit)
        if not self.weights:
            return self.unit * self.describer.gaussian.spread(given, users, items)
        base = self.describer.gaussian.predict(given, users, items)
        return self.unit * np.exp(self._outputs(given, users, items, base)[:, 1].clip(-8, 8) / 2)

    def facts(self) -> dict[str, float]:
        return {f"trust_from_{first}": float(trust) for first, trust in zip(_BANDS, self.trust[1:], strict=True)}

    def _outputs(self, given: Ratings, users: Ints, items: Ints, base: Floats) -> Floats:
        """Cells x 2: the networks' mean correction and log variance."""
        features = self.describer.users(given)
        total = np.zeros((len(users), 2))
        for part in blocks(len(users), 1, 2000):
            rows = features[users[part]].astype(float)
            cells = self.describer.cells(rows, items[part, None], base[part, None])
            total[part] = sum(network.outputs(weights, rows, cells)[:, :, 0] for weights in self.weights)
        return total / len(self.weights)

    def _learn(self, views: Views, rng: np.random.Generator) -> None:
        """Each network skips a share of the users. Its corrections for them show how far to trust it."""
        skipped_by = rng.permutation(views.owners.max() + 1)[views.owners] % self.networks
        corrections = []
        for number in progress(range(self.networks), "networks"):
            rows = np.flatnonzero(skipped_by != number)
            order = np.concatenate([rng.permutation(rows) for _ in range(self.epochs)])
            weights = network.trained(views.users, views.cells, views.targets, views.importance, order, rng)
            self.weights.append(weights)
            parts = blocks(len(views.owners), 1, network.BATCH)
            outputs = [network.outputs(weights, views.users[part], views.cells[part])[:, 0] for part in parts]
            corrections.append(np.concatenate(outputs))
        unseen, average = np.stack(corrections)[skipped_by, np.arange(len(skipped_by))], np.mean(corrections, axis=0)
        bands = np.digitize(views.n_shown, _BANDS)
        agreement = np.bincount(bands, np.vecdot(unseen * views.importance, views.targets), len(self.trust))
        size = np.bincount(bands, np.vecdot(average * views.importance, average), len(self.trust))
        self.trust = np.clip(agreement / (size + 1e-9), 0, 1)
        self.trust[0] = 0  # With no rating given, a correction to the item means could only be noise.
