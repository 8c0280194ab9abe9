"""Small networks that learn the errors of `gaussian`, for a small catalogue."""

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
"""Users are grouped by their number of given ratings, at these edges. Each group has its own weight for corrections."""
_MOST_VIEWS_FOR_TRUST = 25_000
_BLOCK_CELLS = 8000


class Corrections(Settings):
    """An ensemble of small networks that corrects the Gaussian's predictions of standardised ratings.

    The correction is t(n) times the networks' mean output f(u, i).

    Each network f learns the Gaussian's errors, and their variance, from training users whose ratings are partly
    hidden. It sees the shape of the user's given ratings, their tastes and the item's features. The trust t, from 0
    to 1 for a user with n given ratings, is fitted on users whom the network has not seen.
    """

    networks: int
    views: int
    epochs: int
    seed: int

    def fit(self, train: Ratings, describer: Describer) -> Self:
        """Train the networks, each without a part of the users, and fit the trust on those parts."""
        rng = np.random.default_rng(self.seed)
        views = cross_fitted_views(train, describer, self.views, rng)
        skipped_by = rng.permutation(train.n_users)[views.owners] % self.networks
        generators = rng.spawn(self.networks)

        def trained(number: int) -> network.Weights:
            rows, own = np.flatnonzero(skipped_by != number), generators[number]
            order = np.concatenate([own.permutation(rows) for _ in range(self.epochs)])
            return network.trained(views.users, views.cells, views.targets, views.importance, order, own)

        self.weights = list(in_threads(trained, range(self.networks)))
        sample = slice(None, None, 1 + len(skipped_by) // _MOST_VIEWS_FOR_TRUST)
        self.trust = self._fitted_trust(Views._make(column[sample] for column in views), skipped_by[sample])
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
        features, gaussian = describer.users(given).astype(float), describer.gaussian.list_scorer(given)

        def outputs(users: Ints) -> Floats:
            total = np.empty((len(users), 2, given.n_items))
            for part in blocks(len(users), given.n_items, _BLOCK_CELLS):
                rows, base = features[users[part]], gaussian(users[part])
                cells = describer.cells(rows, np.broadcast_to(np.arange(given.n_items), base.shape), base)
                total[part] = sum(network.outputs(weights, rows, cells) for weights in self.weights)
            return total / len(self.weights)

        return outputs

    def _fitted_trust(self, views: Views, skipped_by: Ints) -> Floats:
        """Fit the weight of the correction for each group in `BANDS`, by least squares.

        Each view is judged by the network that was trained without its user, which `skipped_by` names.
        """

        def corrected(weights: network.Weights) -> Floats:
            parts = blocks(len(skipped_by), 1, network.BATCH)
            return np.concatenate([network.outputs(weights, views.users[p], views.cells[p])[:, 0] for p in parts])

        corrections = np.stack(list(in_threads(corrected, self.weights)))
        unseen, average = corrections[skipped_by, np.arange(len(skipped_by))], corrections.mean(axis=0)
        bands = np.digitize(views.n_shown, BANDS)
        agreement = np.bincount(bands, np.vecdot(unseen * views.importance, views.targets), len(BANDS) + 1)
        squares = np.bincount(bands, np.vecdot(average * views.importance, average), len(BANDS) + 1)
        trust = np.divide(agreement, squares, out=np.zeros(len(squares)), where=squares > 0).clip(0, 1)
        trust[0] = 0  # With no rating given, a correction to the item means could only be noise.
        return trust
