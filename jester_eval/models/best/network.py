"""A small network that predicts the Gaussian's error in each cell. A cell is one user and one item.

The prediction is a weighted sum of the cell's features and of a few hidden units. The network computes those weights
from the user's features, so it is a hypernetwork. The users' features and the cells' both include a constant.
"""

from collections.abc import Sequence
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from jester_eval.common.arrays import Floats
from jester_eval.models.best.features import PERSONAL_FEATURES, Inputs
from jester_eval.models.best.views import Views
from jester_eval.models.kernels.adamw import AdamW, Weights

_USER_UNITS = 128
_CELL_UNITS = 8
_LEARNING_RATE, _WARM_UP_SHARE = 0.012, 0.05
_WEIGHT_DECAY = 0.15
_EPSILON = 1e-2
_GAIN = 0.2
"""Scales the last layer, so that it learns more slowly than the others."""
LOG_VARIANCE_LIMITS = (-8, 8)
VARIANCE_LOSS_WEIGHT = 0.03


@cache
def loops() -> Any:
    """Import and return the module of compiled loops. The import is slow, so it waits until they are needed."""
    return import_module("jester_eval.models.best.network_loops")


class ForwardPass:
    """One run of a network. `outputs` holds each cell's predicted mean and log variance, as users x 2 x items."""

    def __init__(self, weights: Weights, inputs: Inputs) -> None:
        self.weights, self.inputs = weights, inputs
        users, items, personal = inputs
        self.user_units = users @ weights["user"]
        # An array of zeros is faster here than the number 0.
        np.maximum(self.user_units, np.zeros_like(self.user_units), out=self.user_units)
        coefficients = _GAIN * (self.user_units @ weights["output"]).reshape(len(users), 2, -1)
        unit_coefficients, feature_coefficients = coefficients[:, :, :_CELL_UNITS], coefficients[:, :, _CELL_UNITS:]
        self.outputs = (feature_coefficients.reshape(-1, len(items)) @ items).reshape(personal.shape)
        self.cell_layer = loops().CellLayer(
            by_user=self.user_units @ weights["shift"],
            by_item=weights["cell"].T @ items,
            slopes=np.ascontiguousarray(weights["cell"][PERSONAL_FEATURES].T, users.dtype),
            unit_coefficients=unit_coefficients,
            personal_coefficients=feature_coefficients[:, :, PERSONAL_FEATURES],
        )
        loops().add_outputs(self.cell_layer, personal, self.outputs)

    def gradients(self, targets: Floats, importance: Floats) -> Weights:
        """Return the gradient of the loss for each array of weights, by backpropagation.

        The loss is half the squared error of the mean, plus a little of the variance's negative log likelihood. A
        variable `d_x` holds its derivative with respect to x.
        """
        (users, items, personal), weights = self.inputs, self.weights
        errors = self.outputs[:, 0] - targets
        standardised_squares = errors**2 * np.exp(-self.outputs[:, 1].clip(*LOG_VARIANCE_LIMITS))
        d_outputs = np.stack(
            [errors * importance, VARIANCE_LOSS_WEIGHT * (1 - standardised_squares) * importance], axis=1
        )

        d_layer = loops().CellLayer(*(np.zeros(array.shape, array.dtype) for array in self.cell_layer))
        loops().add_gradients(self.cell_layer, personal, d_outputs, d_layer)
        d_feature_coefficients = (d_outputs.reshape(-1, items.shape[1]) @ items.T).reshape(len(users), 2, -1)
        d_feature_coefficients[:, :, PERSONAL_FEATURES] = d_layer.personal_coefficients
        d_cell = items @ d_layer.by_item.T
        d_cell[PERSONAL_FEATURES] = d_layer.slopes.T

        d_last_layer = _GAIN * np.concatenate([d_layer.unit_coefficients, d_feature_coefficients], axis=2).reshape(
            len(users), -1
        )
        d_user_units = d_last_layer @ weights["output"].T + d_layer.by_user @ weights["shift"].T
        d_user_units *= self.user_units > 0
        return {
            "user": users.T @ d_user_units,
            "cell": d_cell,
            "shift": self.user_units.T @ d_layer.by_user,
            "output": self.user_units.T @ d_last_layer,
        }


def trained(batches: Sequence[Views], epochs: int, rng: np.random.Generator) -> Weights:
    """Train a new network, with a learning rate that rises briefly and then falls to zero."""
    users, items, _ = batches[0].inputs
    optimiser = AdamW(_first_weights(users.shape[1], len(items), rng), _WEIGHT_DECAY, _EPSILON)
    order = [batches[number] for _ in range(epochs) for number in rng.permutation(len(batches))]
    for step, views in enumerate(order, 1):
        gradients = ForwardPass(optimiser.weights, views.inputs).gradients(views.targets, views.importance)
        optimiser.step(gradients, _LEARNING_RATE * min(step / len(order) / _WARM_UP_SHARE, 1 - step / len(order)))
    return optimiser.weights


def _first_weights(n_user_features: int, n_cell_features: int, rng: np.random.Generator) -> Weights:
    """Return random starting weights. The last layer is zero, so the network starts by correcting nothing."""
    shapes = {
        "user": (n_user_features, _USER_UNITS),
        "cell": (n_cell_features, _CELL_UNITS),
        "shift": (_USER_UNITS, _CELL_UNITS),
    }
    weights = {name: rng.normal(0, (3 * shape[0]) ** -0.5, shape) for name, shape in shapes.items()}
    weights["output"] = np.zeros((_USER_UNITS, 2 * (_CELL_UNITS + n_cell_features)))
    return {name: array.astype(np.float32) for name, array in weights.items()}
