"""What a user's or an item's vector is expected to be before its ratings' values are seen."""

import numpy as np

from jester_eval.common.arrays import Floats
from jester_eval.models.kernels.posteriors import single

_FIRST_PRECISION = 10.0
_FIRST_PENALTY = 300.0
_WISHART_VARIANCE = 0.02
_RELEVANCE_SHAPE = 0.7
"""The shape of the gamma prior on the penalties of a group of features. A lower one lets them differ more."""
_NEWCOMER_PENALTY = 100.0
_NEWCOMER_PRIOR_ROWS = 50


class RegressionPrior:
    """A normal prior on the vectors, whose mean is a linear function of features (Simm and others, 2017).

    A vector is drawn from N(features @ slopes, precision^-1), and the precision has a Wishart prior.

    Feature f's slopes are N(0, (penalty(f) * precision)^-1). Each penalty is sampled, so a useless feature drops out.
    """

    def __init__(self, groups: list[Floats], width: int) -> None:
        sizes = [group.shape[1] for group in groups]
        self.features = np.concatenate(groups, axis=1, dtype=np.float32)
        self.gram = self.features.T.astype(float) @ self.features
        self.group_of, self.group_sizes = np.repeat(np.arange(len(groups)), sizes), np.array(sizes)
        self.group_rates = np.full(len(groups), 1 / _FIRST_PENALTY)
        self.penalties = np.full(sum(sizes), _FIRST_PENALTY)
        self.slopes = np.zeros((sum(sizes), width))
        self.precision: Floats = _FIRST_PRECISION * np.eye(width)

    def draw(self, vectors: Floats, rng: np.random.Generator) -> None:
        """Take one Gibbs step: draw new slopes, a new precision and new penalties, given the vectors."""
        width = len(self.precision)
        root = np.linalg.cholesky(self.gram + np.diag(self.penalties))
        noise = rng.normal(size=self.slopes.shape) @ np.linalg.inv(np.linalg.cholesky(self.precision))
        self.slopes = np.linalg.solve(root @ root.T, self.features.T @ vectors + root @ noise)

        errors, prior_rows = (vectors - self.features @ single(self.slopes)).astype(float), width + 2
        scatter = errors.T @ errors + (self.slopes.T * self.penalties) @ self.slopes
        scatter += prior_rows * _WISHART_VARIANCE * np.eye(width)
        self.precision = _wishart(scatter, len(errors) + len(self.slopes) + prior_rows, rng)

        sizes = np.vecdot(self.slopes @ self.precision, self.slopes)
        rates = _RELEVANCE_SHAPE * self.group_rates[self.group_of] + sizes / 2
        self.penalties = rng.gamma(_RELEVANCE_SHAPE + width / 2, 1 / rates)
        totals = np.bincount(self.group_of, self.penalties, len(self.group_rates))
        self.group_rates = rng.gamma(1 + _RELEVANCE_SHAPE * self.group_sizes, 1 / (1 + _RELEVANCE_SHAPE * totals))

    def natural_parameters(self) -> tuple[Floats, Floats]:
        """Return each row's prior mean times the precision matrix, and that matrix."""
        return self.features @ single(self.slopes @ self.precision), self.precision


class NewcomerPrior:
    """The prior for new users, fitted by ridge regression on features that only need a few ratings.

    The first feature must be a constant 1, which is not penalised.
    """

    def __init__(self, features: Floats) -> None:
        self.features = single(features)
        penalties = np.append(0, np.full(features.shape[1] - 1, _NEWCOMER_PENALTY))
        self.inverse_gram = np.linalg.inv(features.T @ features + np.diag(penalties))

    def fitted(self, vectors: Floats, known_precision: Floats) -> tuple[Floats, Floats]:
        """Regress the vectors on the features, and return the slopes and the residuals' precision.

        The precision is shrunk toward `known_precision`, which matters where users are few.
        """
        slopes = self.inverse_gram @ (self.features.T @ vectors)
        errors = (vectors - self.features @ single(slopes)).astype(float)
        scatter = errors.T @ errors + _NEWCOMER_PRIOR_ROWS * np.linalg.inv(known_precision)
        return slopes, np.linalg.inv(scatter / (len(errors) + _NEWCOMER_PRIOR_ROWS))


def _wishart(inverse_scale: Floats, degrees: int, rng: np.random.Generator) -> Floats:
    """Draw from a Wishart distribution by Bartlett's decomposition. SciPy's sampler takes a second to import."""
    width = len(inverse_scale)
    triangle = np.tril(rng.normal(size=(width, width)), -1) + np.diag(rng.chisquare(degrees - np.arange(width)) ** 0.5)
    root = np.linalg.solve(np.linalg.cholesky(inverse_scale).T, triangle)
    return root @ root.T
