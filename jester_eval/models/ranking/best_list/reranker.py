"""Small networks that order a shortlist, learnt with ListNet's loss (Cao and others, 2007).

Features come as lists x features x places. A place's score is `direct . x + outputs . relu(hidden x + offsets)`.
"""

from typing import Self

import numpy as np

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.common.settings import Settings
from jester_eval.models.kernels.adamw import AdamW, Weights
from jester_eval.models.kernels.blocks import blocks, in_threads

NETWORKS = 3
HIDDEN_UNITS = 32
BATCH_LISTS = 32
EPOCHS = 8
FEW_STEPS, MOST_EPOCHS = 150, 24
"""Where lists are few, training goes on for more epochs, until it reaches one of these limits."""
LEARNING_RATE = 0.01
WEIGHT_DECAY = 0.7
_MANY_LISTS = 3000
"""With fewer lists than this, the weights decay faster."""
_START_WEIGHT = 0.5
"""The first weight of the first feature, so that with little to learn from, a shortlist keeps its order."""
_MOST_DEVIATIONS = 12.0
"""A standardised feature is clipped here, so that a value unlike any in training cannot decide a list alone."""


class Reranker(Settings):
    """The mean of several networks. Each learns without one part of the lists, on which it can then be judged."""

    most_steps: int
    seed: int

    def fit(self, features: Floats, is_filled: Bools, gains: Floats, parts: Ints) -> Self:
        """Learn to score high the places with `gains`. `parts` gives each list the number of the network that skips it.

        This standardises `features` in place, since they can take much memory.
        """
        sample = features[:: 1 + len(features) // 1000]
        filled_places = sample.mT[is_filled[:: 1 + len(features) // 1000]]
        self.centres = filled_places.mean(axis=0, dtype=float).astype(np.float32)[:, None]
        deviations = filled_places.std(axis=0, dtype=float)
        # Nothing can be learnt about a feature that never varied.
        self.scales = (1 / np.where(deviations < 1e-4, np.inf, deviations)).astype(np.float32)[:, None]
        self.standardise(features)

        def train(number: int) -> Weights:
            rng = np.random.default_rng([self.seed, number])
            lists = np.flatnonzero(parts != number)
            batches = len(lists) / BATCH_LISTS
            n_steps = min(self.most_steps, max(EPOCHS * batches, FEW_STEPS), MOST_EPOCHS * batches)
            return _trained(features, is_filled, gains, rng.choice(lists, (int(n_steps), BATCH_LISTS)), rng)

        self.networks = list(in_threads(train, range(NETWORKS)))
        return self

    def standardise(self, features: Floats) -> Floats:
        """Turn features into the networks' inputs, in place."""
        features -= self.centres
        features *= self.scales
        return np.clip(features, -_MOST_DEVIATIONS, _MOST_DEVIATIONS, out=features)

    def scores(self, inputs: Floats) -> Floats:
        """Return the networks' mean score, as lists x places."""
        return np.mean([forward(weights, inputs)[0] for weights in self.networks], axis=0)

    def held_out_scores(self, inputs: Floats, parts: Ints) -> Floats:
        """Score each of the training lists by the one network that did not learn from it."""
        scores = np.empty((len(inputs), inputs.shape[2]), np.float32)
        for number, weights in enumerate(self.networks):
            skipped = np.flatnonzero(parts == number)
            for block in blocks(len(skipped), 1, 4 * BATCH_LISTS):
                scores[skipped[block]] = forward(weights, inputs[skipped[block]])[0]
        return scores


def forward(weights: Weights, inputs: Floats) -> tuple[Floats, Floats]:
    """Return the scores and the hidden units. Each list is a product of its own, so others cannot change its digits."""
    units = weights["hidden"] @ inputs
    units += weights["offsets"]
    np.maximum(units, np.zeros(units.shape[1:], units.dtype), out=units)  # NumPy is slow at a maximum with a number.
    return weights["outputs"] @ units + weights["direct"] @ inputs, units


def gradients(weights: Weights, inputs: Floats, is_filled: Bools, gains: Floats) -> Weights:
    """Return the gradients of the mean over the lists of `-sum(gains * log(softmax(scores)))`."""
    scores, units = forward(weights, inputs)
    scores = np.where(is_filled, scores, -np.inf)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    errors = (odds * (gains.sum(axis=1) / odds.sum(axis=1))[:, None] - gains) / len(gains)
    by_unit, outputs = (units > 0) * errors[:, None], weights["outputs"][:, None]
    return {
        "hidden": (by_unit @ inputs.mT).sum(axis=0) * outputs,
        "offsets": by_unit.sum(axis=0).sum(axis=1, keepdims=True) * outputs,
        "outputs": (units @ errors[:, :, None]).sum(axis=(0, 2)),
        "direct": (inputs @ errors[:, :, None]).sum(axis=(0, 2)),
    }


def first_weights(n_features: int, rng: np.random.Generator) -> Weights:
    """Return a network that scores by the first feature alone."""
    weights = {
        "hidden": rng.normal(0, n_features**-0.5, (HIDDEN_UNITS, n_features)),
        "offsets": np.zeros((HIDDEN_UNITS, 1)),
        "outputs": np.zeros(HIDDEN_UNITS),
        "direct": _START_WEIGHT * np.eye(n_features)[0],
    }
    return {name: array.astype(np.float32) for name, array in weights.items()}


def _trained(inputs: Floats, is_filled: Bools, gains: Floats, batches: Ints, rng: np.random.Generator) -> Weights:
    """Train one network on the lists in each row of `batches`, with a learning rate that falls to zero."""
    weight_decay = WEIGHT_DECAY * min(max(1, (_MANY_LISTS / len(inputs)) ** 0.5), 5)
    optimiser = AdamW(first_weights(inputs.shape[1], rng), weight_decay, epsilon=1e-8)
    for step, batch in enumerate(batches):
        by_layer = gradients(optimiser.weights, inputs[batch], is_filled[batch], gains[batch])
        optimiser.step(by_layer, LEARNING_RATE * (1 - step / len(batches)))
    return optimiser.weights
