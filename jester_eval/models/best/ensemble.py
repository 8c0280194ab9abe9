"""Small networks that learn the errors of `gaussian`, for a small catalogue."""

from math import ceil
from typing import Self

import numpy as np

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.settings import Settings
from jester_eval.data import Ratings
from jester_eval.models.best import network
from jester_eval.models.best.features import Describer
from jester_eval.models.best.views import Views, cross_fitted_views
from jester_eval.models.kernels.blocks import blocks, in_threads
from jester_eval.models.scorers import Scorer

BANDS = (1, 4, 10, 30, 60)
"""Users fall into bands by their number of given ratings, at these edges. Each band has its own trust."""
_MOST_BATCHES_FOR_TRUST = 100
_BLOCK_CELLS = 30_000


class Corrections(Settings):
    """An ensemble of small networks that corrects the Gaussian's predictions of standardised ratings.

    The correction is t(n) times the networks' mean output f(u, i).

    Each network f learns the Gaussian's errors, and their variance, from training users whose ratings are partly
    hidden. It sees how the user's given ratings are spread over the scale, their tastes and the item's features.
    The trust t, from 0 to 1 for a user with n given ratings, is fitted on users whom the network has not seen.
    """

    networks: int
    views: int
    epochs: int
    seed: int

    def fit(self, train: Ratings, describer: Describer) -> Self:
        """Train the networks, each without one group of the users, and fit the trust on those groups."""
        rng = np.random.default_rng(self.seed)
        groups = cross_fitted_views(train, describer, self.views, self.networks, rng)
        generators = rng.spawn(self.networks)

        def trained(number: int) -> network.Weights:
            batches = [views for other, group in enumerate(groups) if other != number for views in group]
            return network.trained(batches, self.epochs, generators[number])

        self.weights = list(in_threads(trained, range(self.networks)))
        self.trust = self._fitted_trust(groups)
        return self

    def means(self, describer: Describer, given: Ratings) -> Scorer:
        """Return a function from users to the correction of each of their predictions."""
        outputs, trust = self._outputs(describer, given), self.trust[np.digitize(given.user_counts, BANDS)]
        return lambda users: trust[users, None] * outputs(users)[:, 0]

    def spreads(self, describer: Describer, given: Ratings) -> Scorer:
        """Return a function from users to the standard deviation of each of their predictions."""
        outputs = self._outputs(describer, given)
        return lambda users: np.exp(outputs(users)[:, 1].clip(*network.LOG_VARIANCE_LIMITS) / 2)

    def _outputs(self, describer: Describer, given: Ratings) -> Scorer:
        """Return a function from users to the networks' mean correction and log variance (users x 2 x items)."""
        features, gaussian = describer.user_features(given).astype(float), describer.gaussian.list_scorer(given)

        def outputs(users: Ints) -> Floats:
            total = np.empty((len(users), 2, given.n_items))
            for part in blocks(len(users), given.n_items, _BLOCK_CELLS):
                inputs = describer.inputs(features[users[part]], gaussian(users[part]))
                total[part] = sum(network.ForwardPass(weights, inputs).outputs for weights in self.weights)
            return total / len(self.weights)

        return outputs

    def _fitted_trust(self, groups: list[list[Views]]) -> Floats:
        """Fit the weight of the correction for each band of users in `BANDS`, by least squares.

        A group's views are judged by the network of the same number, which was trained without them. The divisor
        uses the networks' average, because that average is what the trust multiplies.
        """
        agreement, squares = np.zeros((2, len(BANDS) + 1))
        for number, group in enumerate(groups):
            for views in group[: ceil(_MOST_BATCHES_FOR_TRUST / len(groups))]:
                corrections = [network.ForwardPass(weights, views.inputs).outputs[:, 0] for weights in self.weights]
                average, bands = np.mean(corrections, axis=0), np.digitize(views.n_shown, BANDS)
                np.add.at(agreement, bands, np.vecdot(corrections[number] * views.importance, views.targets))
                np.add.at(squares, bands, np.vecdot(average * views.importance, average))
        trust = np.divide(agreement, squares, out=np.zeros(len(squares)), where=squares > 0).clip(0, 1)
        trust[0] = 0  # With no rating given, a correction to the item means could only be noise.
        return trust
