"""A small network that reads a user, and from that writes the weights of a function over the user's cells.

Users come as rows x features, and their cells as rows x features x cells. Both include a constant feature.
"""

import numpy as np

from jester_eval.common.arrays import Floats, Ints

Weights = dict[str, Floats]

_USER_UNITS = 64
_CELL_UNITS = 16
BATCH = 128
_RATE = 6e-3
_DECAY = 0.15
_GAIN = 0.2
VARIANCE_SHARE = 0.03


def outputs(weights: Weights, users: Floats, cells: Floats) -> Floats:
    """Each cell's mean and log variance, as rows x 2 x cells."""
    _, basis, readers = _layers(weights, users, cells)
    return readers @ basis


def gradients(weights: Weights, users: Floats, cells: Floats, targets: Floats, importance: Floats) -> Weights:
    """Of half the squared error of the mean, plus a share of the variance's negative log likelihood."""
    user_units, basis, readers = _layers(weights, users, cells)
    mean, log_variance = (readers @ basis).swapaxes(0, 1)
    errors = mean - targets
    surprise = errors**2 * np.exp(-log_variance.clip(-8, 8))
    by_output = np.stack([errors * importance, VARIANCE_SHARE * (1 - surprise) * importance], axis=1)
    by_reader = _GAIN * (by_output @ basis.mT).reshape(len(users), -1)
    by_cell_unit = (readers[:, :, :_CELL_UNITS].mT @ by_output) * (basis[:, :_CELL_UNITS] > 0)
    by_shift = by_cell_unit @ np.ones(cells.shape[2], cells.dtype)
    by_user_unit = (by_reader @ weights["read"].T + by_shift @ weights["shift"].T) * (user_units > 0)
    return {
        "user": users.T @ by_user_unit,
        "cell": (cells @ by_cell_unit.mT).sum(axis=0),
        "shift": user_units.T @ by_shift,
        "read": user_units.T @ by_reader,
    }


def trained(
    users: Floats, cells: Floats, targets: Floats, importance: Floats, order: Ints, rng: np.random.Generator
) -> Weights:
    """AdamW over the rows in `order`, with a step size that falls to zero."""
    weights = _first_weights(users.shape[1], cells.shape[1], rng)
    speeds = {name: np.zeros_like(array) for name, array in weights.items()}
    sizes = {name: np.zeros_like(array) for name, array in weights.items()}
    batches = np.array_split(order, 1 + len(order) // BATCH)
    for step, batch in enumerate(batches, 1):
        rate = _RATE * min(20 * step / len(batches), 1 - step / len(batches))
        for name, gradient in gradients(weights, users[batch], cells[batch], targets[batch], importance[batch]).items():
            speeds[name] += 0.1 * (gradient - speeds[name])
            sizes[name] += max(0.01, 1 / step) * (gradient**2 - sizes[name])
            weights[name] -= rate * (speeds[name] / (np.sqrt(sizes[name]) + 1e-2) + _DECAY * weights[name])
    return weights


def _first_weights(n_user_features: int, n_cell_features: int, rng: np.random.Generator) -> Weights:
    """A network that outputs zeros."""
    shapes = {
        "user": (n_user_features, _USER_UNITS),
        "cell": (n_cell_features, _CELL_UNITS),
        "shift": (_USER_UNITS, _CELL_UNITS),
    }
    weights = {name: rng.normal(0, (3 * shape[0]) ** -0.5, shape) for name, shape in shapes.items()}
    weights["read"] = np.zeros((_USER_UNITS, 2 * (_CELL_UNITS + n_cell_features)))
    return {name: array.astype(np.float32) for name, array in weights.items()}


def _layers(weights: Weights, users: Floats, cells: Floats) -> tuple[Floats, Floats, Floats]:
    user_units = _rectified(users @ weights["user"])
    cell_units = weights["cell"].T @ cells
    cell_units += (user_units @ weights["shift"])[:, :, None]
    readers = (_GAIN * user_units @ weights["read"]).reshape(len(users), 2, -1)
    return user_units, np.concatenate([_rectified(cell_units), cells], axis=1), readers


def _rectified(values: Floats) -> Floats:
    # NumPy only vectorises a maximum between two arrays.
    return np.maximum(values, np.zeros_like(values), out=values)
