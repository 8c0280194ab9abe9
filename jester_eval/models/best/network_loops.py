"""The part of the networks of `best` that differs for every cell, as compiled loops.

A cell has two features that depend on both its user and its item, called `pairs`. Its hidden unit k is
max(0, by_user[user, k] + by_item[k, item] + slopes[k] . pairs[user, :, item]). There are so many cells that storing
their units, as NumPy would have to, takes longer than computing them twice.
"""

from typing import NamedTuple

from jester_eval.common.arrays import Floats
from jester_eval.models.kernels.jit import kernel

_FAST = {"reassoc", "contract", "nsz"}


class CellLayer(NamedTuple):
    """The terms of the cells' hidden units, and the coefficients with which each user weighs units and features."""

    by_user: Floats
    by_item: Floats
    slopes: Floats
    of_units: Floats
    """Users x 2 outputs x hidden units."""
    of_pairs: Floats
    """Users x 2 outputs x 2 features."""


@kernel(fastmath=_FAST)
def add_outputs(layer: CellLayer, pairs: Floats, outputs: Floats) -> None:
    """Add each cell's weighted hidden units and `pairs` to its two `outputs`, the mean and the log variance."""
    by_user, by_item, slopes, of_units, of_pairs = layer
    zero, n_items = outputs.dtype.type(0), outputs.shape[2]
    for user in range(len(pairs)):
        for output in range(2):
            of_first, of_second = of_pairs[user, output, 0], of_pairs[user, output, 1]
            for item in range(n_items):
                outputs[user, output, item] += of_first * pairs[user, 0, item] + of_second * pairs[user, 1, item]
        for k in range(len(by_item)):
            shift, first_slope, second_slope = by_user[user, k], slopes[k, 0], slopes[k, 1]
            for_mean, for_variance = of_units[user, 0, k], of_units[user, 1, k]
            for item in range(n_items):
                first, second = pairs[user, 0, item], pairs[user, 1, item]
                unit = shift + by_item[k, item] + first_slope * first + second_slope * second
                unit = unit if unit > 0 else zero
                outputs[user, 0, item] += for_mean * unit
                outputs[user, 1, item] += for_variance * unit


@kernel(fastmath=_FAST)
def add_gradients(layer: CellLayer, pairs: Floats, d_outputs: Floats, d_layer: CellLayer) -> None:
    """Backpropagate through `add_outputs`, into `d_layer`. A name `d_x` is the loss's derivative with respect to x."""
    by_user, by_item, slopes, of_units, _ = layer
    d_by_user, d_by_item, d_slopes, d_of_units, d_of_pairs = d_layer
    zero, n_items = d_outputs.dtype.type(0), d_outputs.shape[2]
    for user in range(len(pairs)):
        for output in range(2):
            d_first = d_second = zero
            for item in range(n_items):
                d_first += d_outputs[user, output, item] * pairs[user, 0, item]
                d_second += d_outputs[user, output, item] * pairs[user, 1, item]
            d_of_pairs[user, output, 0] += d_first
            d_of_pairs[user, output, 1] += d_second
        for k in range(len(by_item)):
            shift, first_slope, second_slope = by_user[user, k], slopes[k, 0], slopes[k, 1]
            for_mean, for_variance = of_units[user, 0, k], of_units[user, 1, k]
            d_shift = d_first = d_second = d_for_mean = d_for_variance = zero
            for item in range(n_items):
                first, second = pairs[user, 0, item], pairs[user, 1, item]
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
            d_of_units[user, 0, k] += d_for_mean
            d_of_units[user, 1, k] += d_for_variance
