"""Standard units, which make a model's constants hold on every rating scale."""

from dataclasses import replace

from jester_eval.data import Ratings


def centre_and_unit(train: Ratings) -> tuple[float, float]:
    """Return the ratings' mean and standard deviation. The deviation is never 0, so one can divide by it."""
    return float(train.values.mean()), max(float(train.values.std()), 1e-6 * (train.scale[1] - train.scale[0])) or 1.0


def standardised(ratings: Ratings, centre: float, unit: float) -> Ratings:
    """Return the ratings with `(value - centre) / unit` in place of each value, and the scale to match."""
    low, high = ratings.scale
    scale = ((low - centre) / unit, (high - centre) / unit)
    return replace(ratings, values=(ratings.values - centre) / unit, scale=scale)
