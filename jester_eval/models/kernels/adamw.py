"""The AdamW optimiser (Loshchilov and Hutter, 2019), which trains the small networks of `best` and `best_list`."""

import numpy as np

from jester_eval.common.arrays import Floats

Weights = dict[str, Floats]
"""A network's arrays, by name."""

_BETA_1, _BETA_2 = 0.9, 0.99


class AdamW:
    """Holds a copy of a network's weights in `weights`, and moves them against the gradients that `step` is given.

    It leaves out Adam's correction of the first moment, so the first steps are small and act as a warm-up.
    """

    def __init__(self, first_weights: Weights, weight_decay: float, epsilon: float) -> None:
        self._weight_decay, self._epsilon = weight_decay, epsilon
        # The arrays are views of one vector, so that a step is only a few operations on it.
        self._vector = np.concatenate([array.ravel() for array in first_weights.values()])
        parts = np.split(self._vector, np.cumsum([array.size for array in first_weights.values()])[:-1])
        self.weights = {
            name: part.reshape(array.shape) for (name, array), part in zip(first_weights.items(), parts, strict=True)
        }
        self._first_moment, self._second_moment = np.zeros_like(self._vector), np.zeros_like(self._vector)
        self._steps = 0

    def step(self, gradients: Weights, learning_rate: float) -> None:
        """Update `weights` in place. `gradients` has an array for each of them."""
        self._steps += 1
        gradient = np.concatenate([gradients[name].ravel() for name in self.weights])
        self._first_moment += (1 - _BETA_1) * (gradient - self._first_moment)
        self._second_moment += max(1 - _BETA_2, 1 / self._steps) * (gradient**2 - self._second_moment)
        direction = self._first_moment / (np.sqrt(self._second_moment) + self._epsilon)
        self._vector -= learning_rate * (direction + self._weight_decay * self._vector)
