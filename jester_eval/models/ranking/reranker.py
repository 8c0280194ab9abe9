"""A small network that orders a shortlist, learnt with ListNet's loss (Cao and others, 2007)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import NonNegativeInt

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.common.settings import Settings
from jester_eval.models.kernels.blocks import serial_blas

HIDDEN_UNITS = 64
BATCH_LISTS = 64
EPOCHS = 8
MOST_STEPS = 500
LEARNING_RATE = 0.01
WEIGHT_DECAY = 1.0
_MOMENT_DECAYS = (0.9, 0.99)
_START_WEIGHT = 0.5
"""Of the first feature, so that with little to learn from the shortlist keeps its order."""


@dataclass(frozen=True)
class Shortlists:
    items: Ints
    """Users x places, in no order."""
    is_open: Bools
    """False where a user has too few candidates to fill the place."""
    features: Floats
    """Users x places x features. The first is the score by which the items were chosen."""


class Reranker(Settings):
    """score = x . direct + relu(x hidden + offsets) . outputs, where x is an item's standardised features."""

    seed: NonNegativeInt = 0

    def fit(self, features: Floats, is_open: Bools, gains: Floats) -> Self:
        """`gains` is what listing each item is worth. Each list needs one above 0. The optimiser is AdamW."""
        rng, n_features = np.random.default_rng(self.seed), features.shape[2]
        self.centres, self.scales = np.zeros(n_features), np.ones(n_features)
        if len(features):
            sample = features[:: 1 + len(features) // 1000]
            self.centres, self.scales = sample.mean(axis=(0, 1), dtype=float), sample.std(axis=(0, 1), dtype=float)
            self.scales[self.scales < 1e-3] = np.inf  # Nothing can be learnt about a feature that never varied.
        hidden = rng.normal(0, n_features**-0.5, (n_features, HIDDEN_UNITS))
        direct = _START_WEIGHT * np.eye(n_features)[0]
        self.weights = [w.astype(np.float32) for w in (hidden, np.zeros(HIDDEN_UNITS), np.zeros(HIDDEN_UNITS), direct)]
        inputs = features - self.centres.astype(np.float32)
        inputs /= self.scales.astype(np.float32)
        first_moments, second_moments = ([np.zeros_like(weights) for weights in self.weights] for _ in range(2))
        n_steps, (beta_1, beta_2) = min(MOST_STEPS, EPOCHS * len(features) // BATCH_LISTS), _MOMENT_DECAYS
        with serial_blas():
            for step in range(1, n_steps + 1):
                batch, rate = rng.integers(len(inputs), size=BATCH_LISTS), LEARNING_RATE * (1 - step / n_steps)
                gradients = self.gradients(inputs[batch], is_open[batch], gains[batch])
                for weights, gradient, first, second in zip(
                    self.weights, gradients, first_moments, second_moments, strict=True
                ):
                    first += (1 - beta_1) * (gradient - first)
                    second += (1 - beta_2) * (gradient**2 - second)
                    direction = first / (1 - beta_1**step) / (np.sqrt(second / (1 - beta_2**step)) + 1e-8)
                    weights -= rate * (direction + WEIGHT_DECAY * weights)
        return self

    def scores(self, features: Floats) -> Floats:
        inputs = ((features - self.centres) / self.scales).reshape(-1, features.shape[2])
        return self._forward(inputs)[0].reshape(features.shape[:2])

    def gradients(self, inputs: Floats, is_open: Bools, gains: Floats) -> list[Floats]:
        """Of the mean over the lists of -sum(gains * log softmax(scores))."""
        inputs = inputs.reshape(-1, inputs.shape[2])
        scores, activations = self._forward(inputs)
        scores = np.where(is_open, scores.reshape(gains.shape), -np.inf)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        errors = (odds * (gains.sum(axis=1) / odds.sum(axis=1))[:, None] - gains).ravel() / len(gains)
        active, outputs = (activations > 0).astype(inputs.dtype), self.weights[2]
        hidden = (inputs * errors[:, None]).T @ active * outputs
        return [hidden, errors @ active * outputs, errors @ activations, errors @ inputs]

    def _forward(self, inputs: Floats) -> tuple[Floats, Floats]:
        hidden, offsets, outputs, direct = self.weights
        activations = inputs @ hidden
        activations += offsets
        np.maximum(activations, 0, out=activations)
        return activations @ outputs + inputs @ direct, activations
