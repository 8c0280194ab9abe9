"""The part of the networks of `best` that differs for every cell, as compiled loops.

A cell has two `personal` features, which depend on both its user and its item. Its hidden unit k is
max(0, by_user[user, k] + by_item[k, item] + slopes[k] . personal[user, :, item]). The gradient computes the units
again, because that is faster than storing them, as NumPy would have to.
"""

from typing import NamedTuple

from jester_eval.common.arrays import Floats
from jester_eval.models.kernels.jit import kernel

_FAST = {"reassoc", "contract", "nsz"}


class CellLayer(NamedTuple):
    """The terms of the cells' hidden units, and the coefficients with which each user weighs units and features."""

    by_user: Floats
    """Users x hidden units."""
    by_item: Floats
    """Hidden units x items."""
    slopes: Floats
    """Hidden units x 2 features."""
    unit_coefficients: Floats
    """Users x 2 outputs x hidden units."""
    personal_coefficients: Floats
    """Users x 2 outputs x 2 features."""


@kernel(fastmath=_FAST)
def add_outputs(layer: CellLayer, personal: Floats, outputs: Floats) -> None:
    """Add each cell's weighted hidden units and `personal` features to its `outputs`: the mean and the log variance."""
    by_user, by_item, slopes, unit_coefficients, personal_coefficients = layer
    zero, n_items = outputs.dtype.type(0), outputs.shape[2]
    for user in range(len(personal)):
        for output in range(2):
            of_first, of_second = personal_coefficients[user, output, 0], personal_coefficients[user, output, 1]
            for item in range(n_items):
                outputs[user, output, item] += of_first * personal[user, 0, item] + of_second * personal[user, 1, item]
        for k in range(len(by_item)):
            shift, first_slope, second_slope = by_user[user, k], slopes[k, 0], slopes[k, 1]
            for_mean, for_variance = unit_coefficients[user, 0, k], unit_coefficients[user, 1, k]
            for item in range(n_items):
                first, second = personal[user, 0, item], personal[user, 1, item]
                unit = shift + by_item[k, item] + first_slope * first + second_slope * second
                unit = unit if unit > 0 else zero
                outputs[user, 0, item] += for_mean * unit
                outputs[user, 1, item] += for_variance * unit


@kernel(fastmath=_FAST)
def add_gradients(layer: CellLayer, personal: Floats, d_outputs: Floats, d_layer: CellLayer) -> None:
    """Backpropagate through `add_outputs`, into `d_layer`. A name `d_x` is the loss's derivative with respect to x."""
    by_user, by_item, slopes, unit_coefficients, _ = layer
    d_by_user, d_by_item, d_slopes, d_unit_coefficients, d_personal_coefficients = d_layer
    zero, n_items = d_outputs.dtype.type(0), d_outputs.shape[2]
    for user in range(len(personal)):
        for output in range(2):
            d_first = d_second = zero
            for item in range(n_items):
                d_first += d_outputs[user, output, item] * personal[user, 0, item]
                d_second += d_outputs[user, output, item] * personal[user, 1, item]
            d_personal_coefficients[user, output, 0] += d_first
            d_personal_coefficients[user, output, 1] += d_second
        for k in range(len(by_item)):
            shift, first_slope, second_slope = by_user[user, k], slopes[k, 0], slopes[k, 1]
            for_mean, for_variance = unit_coefficients[user, 0, k], unit_coefficients[user, 1, k]
            d_shift = d_first = d_second = d_for_mean = d_for_variance = zero
            for item in range(n_items):
                first, second = personal[user, 0, item], personal[user, 1, item]
                d_mean, d_variance = d_outputs[user, 0, item], d_outputs[user, 1, item]
                unit = shift + by_item[k, item] + first_slope * first + second_slope * second
                d_unit = for_mean * d_mean + for_variance * d_variance if unit > 0 else zero
                unit = unit if unit > 0 else zero
                d_for_mean += d_mean * unit
                d_for_variance += d_variance * unit
                d_shift += d_unit
                d_first += d_unit * first
                d_second += d_unit * second
                d_by_item[k, item] += d_unit
            d_by_user[user, k] += d_shift
            d_slopes[k, 0] += d_first
            d_slopes[k, 1] += d_second
            d_unit_coefficients[user, 0, k] += d_for_mean
            d_unit_coefficients[user, 1, k] += d_for_variance
