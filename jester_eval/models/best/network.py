"""A small hypernetwork: from a user's features it gives the coefficients of a function of that user's cells.

Users come as rows x features, and their cells as rows x features x cells. Both include a constant feature.
"""

import numpy as np

from jester_eval.common.arrays import Floats, Ints
from jester_eval.models.kernels.adamw import AdamW, Weights

_USER_UNITS = 128
_CELL_UNITS = 8
BATCH = 128
_LEARNING_RATE, _WARM_UP_SHARE = 6e-3, 0.05
_WEIGHT_DECAY = 0.15
_EPSILON = 1e-2
_GAIN = 0.2
"""Scales the last layer, so that it learns more slowly than the others."""
LOG_VARIANCE_LIMITS = (-8, 8)
VARIANCE_SHARE = 0.03


def outputs(weights: Weights, users: Floats, cells: Floats) -> Floats:
    """Return each cell's predicted mean and log variance, as rows x 2 x cells."""
    _, basis, coefficients = _layers(weights, users, cells)
    return coefficients @ basis


def gradients(weights: Weights, users: Floats, cells: Floats, targets: Floats, importance: Floats) -> Weights:
    """Return the gradient of the loss for each array of weights, by backpropagation.

    The loss is half the squared error of the mean, plus a share of the variance's negative log likelihood. A variable
    `by_x` holds its derivative with respect to x.
    """
    user_units, basis, coefficients = _layers(weights, users, cells)
    mean, log_variance = (coefficients @ basis).swapaxes(0, 1)
    errors = mean - targets
    standardised_squares = errors**2 * np.exp(-log_variance.clip(*LOG_VARIANCE_LIMITS))
    by_output = np.stack([errors * importance, VARIANCE_SHARE * (1 - standardised_squares) * importance], axis=1)
    by_coefficient = _GAIN * (by_output @ basis.mT).reshape(len(users), -1)
    by_cell_unit = (coefficients[:, :, :_CELL_UNITS].mT @ by_output) * (basis[:, :_CELL_UNITS] > 0)
    by_shift = by_cell_unit @ np.ones(cells.shape[2], cells.dtype)
    by_user_unit = (by_coefficient @ weights["output"].T + by_shift @ weights["shift"].T) * (user_units > 0)
    return {
        "user": users.T @ by_user_unit,
        "cell": (cells @ by_cell_unit.mT).sum(axis=0),
        "shift": user_units.T @ by_shift,
        "output": user_units.T @ by_coefficient,
    }


def trained(
    users: Floats, cells: Floats, targets: Floats, importance: Floats, order: Ints, rng: np.random.Generator
) -> Weights:
    """Train a new network on the rows in `order`, with a learning rate that rises briefly and then falls to zero."""
    optimiser = AdamW(_first_weights(users.shape[1], cells.shape[1], rng), _WEIGHT_DECAY, _EPSILON)
    batches = np.array_split(order, 1 + len(order) // BATCH)
    for step, batch in enumerate(batches, 1):
        by_layer = gradients(optimiser.weights, users[batch], cells[batch], targets[batch], importance[batch])
        optimiser.step(by_layer, _LEARNING_RATE * min(step / len(batches) / _WARM_UP_SHARE, 1 - step / len(batches)))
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


def _layers(weights: Weights, users: Floats, cells: Floats) -> tuple[Floats, Floats, Floats]:
    """Run the network, and return the users' hidden units, the cells' basis functions and their coefficients."""
    user_units = _relu(users @ weights["user"])
    cell_units = weights["cell"].T @ cells
    cell_units += (user_units @ weights["shift"])[:, :, None]
    coefficients = (_GAIN * user_units @ weights["output"]).reshape(len(users), 2, -1)
    return user_units, np.concatenate([_relu(cell_units), cells], axis=1), coefficients


def _relu(values: Floats) -> Floats:
    # NumPy only vectorises a maximum between two arrays.
    return np.maximum(values, np.zeros_like(values), out=values)
