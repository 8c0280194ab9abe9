"""What the networks of `best` are told about a user and about a cell.

The constants only bring each feature to about zero mean and unit spread.
"""

from typing import NamedTuple, Self

import numpy as np
from pydantic import NonNegativeInt

from jester_eval.common.arrays import Floats
from jester_eval.common.settings import Settings
from jester_eval.data import Ratings
from jester_eval.models.gaussian.model import Gaussian
from jester_eval.models.kernels.ridge import ridge_rows

_TASTES = 12
"""How many principal axes describe a user's taste."""
_KNOTS = 11
"""How many bins the histogram of a user's ratings has."""
PERSONAL_FEATURES = slice(1, 3)
"""The two features of a cell that depend on its user as well as on its item."""


class Inputs(NamedTuple):
    """The features of some users, and of their cells with every item."""

    users: Floats
    """Users x features."""
    items: Floats
    """The cells' features that all users share, as features x items.

    The rows `PERSONAL_FEATURES` hold zeros. They keep a place for `personal`, so one weight matrix serves both.
    """
    personal: Floats
    """The cells' `PERSONAL_FEATURES`, as users x 2 x items.

    They are the Gaussian's prediction, and that prediction less the item's mean and the user's offset.
    """


class Describer(Settings):
    """Computes the networks' input features, from a `Gaussian` that it fits on standardised ratings."""

    seed: NonNegativeInt = 0

    def fit(self, train: Ratings, like: Floats | None = None) -> Self:
        """Fit the Gaussian, and take the items' features from it.

        The loadings are rotated toward `like`, another describer's, so that each feature means the same in both.
        """
        self.gaussian = Gaussian(seed=self.seed).fit(train)
        self.means = self.gaussian.centre + self.gaussian.unit * self.gaussian.normal.means
        self.loadings = self.gaussian.normal.components(_TASTES)
        if like is not None:
            left, _, right = np.linalg.svd(self.loadings.T @ like, full_matrices=False)
            self.loadings = self.loadings @ left @ right
        shares = train.item_counts / len(train)
        self.unit_loadings = self.loadings / (np.sqrt(shares @ self.loadings**2) + 0.02)
        popularity = np.log(shares + 0.02 * shares.max())
        self.popularity = popularity - shares @ popularity
        self.bounds = np.array(train.scale)
        return self

    def user_features(self, given: Ratings) -> Floats:
        """Return a row of features for each user. The first feature is the user's offset."""

        def mean(values: Floats) -> Floats:
            return given.user_means(values, damping=1)

        residuals = given.values - self.means[given.items]
        offsets = mean(residuals)
        centred = given.user_centred()
        deviations = np.sqrt(mean(centred**2 - 0.6) + 0.6)
        summary = {
            "offset": offsets,
            "constant": np.ones(given.n_users),
            "log count": np.log1p(np.minimum(given.user_counts, 300)) - 2.3,
            "inverse count": 2 / (1 + given.user_counts),
            "deviation": 3 * deviations - 2,
            "log deviation": np.log(deviations),
            "distance from the items' means": 3 * mean(abs(residuals - given.per_rating(offsets))) - 1.5,
            "skewness": mean((centred / given.per_rating(deviations)) ** 3),
            "agreement with the items' means": 5 * mean(centred * self.means[given.items]),
        }
        places = np.interp(given.values, self.bounds, [0, _KNOTS - 1])
        histogram = [4 * mean(np.maximum(1 - abs(places - knot), 0)) for knot in range(_KNOTS)]
        tastes = 1.5 * ridge_rows(given.matrix(residuals), self.loadings, 0.6, compiled=True)
        strengths = abs(centred) - given.per_rating(mean(abs(centred)))
        strong_opinions = 3 * (given.matrix(strengths) @ self.unit_loadings[:, 1:7]) / (given.user_counts[:, None] + 10)
        return np.column_stack([*summary.values(), *histogram, tastes, strong_opinions]).astype(np.float32)

    def inputs(self, users: Floats, predictions: Floats) -> Inputs:
        """Return the networks' inputs for these users' features and every item. `predictions` are the Gaussian's."""
        item_features = [np.ones(len(self.means)), *np.zeros((2, len(self.means))), 3 * self.means, self.popularity]
        beyond_biases = predictions - self.means.astype(users.dtype) - users[:, :1]
        personal = np.stack([predictions, 4 * beyond_biases], axis=1, dtype=users.dtype)
        return Inputs(users, np.vstack([*item_features, self.unit_loadings.T], dtype=users.dtype), personal)
