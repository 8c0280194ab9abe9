"""What one might compute from the ratings of each user or item, such as its mean rating or its number of ratings."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from jester_eval.common.arrays import Floats, Ints
from jester_eval.data.ratings import Ratings

_DAMPINGS = (5, 25)
_MOST_LEVELS = 11
_RATINGS_FOR_LEVELS = 100_000
_MANY_RATINGS = 500


@dataclass(frozen=True)
class Statistic:
    """One number for each of some users or items."""

    name: str
    values: Floats
    errors: Floats
    """The standard error of each value, which says how much it would differ in another sample of ratings."""
    averages_few: bool = False
    """Whether most values are averages of so few ratings that a copy shows the luck of the sample."""
    has_even_noise: bool = True
    """Whether `errors` holds for each value. It does not for a share, which is certain near 0 and near 1."""

    @cached_property
    def ranks(self) -> Floats:
        """The rank of each value. Equal values share their mean rank."""
        return ranks(self.values)

    def take(self, rows: np.ndarray) -> Statistic:
        """Return the same statistic for those rows alone."""
        return replace(self, values=self.values[rows], errors=self.errors[rows])


def ranks(values: Floats) -> Floats:
    """Rank the values from 1. Equal values share their mean rank."""
    _, levels, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[levels]


def statistics(ratings: Ratings, kind: str, chosen: Ints) -> Iterator[Statistic]:
    """Yield the statistics of the chosen users or items, each of which must have a rating. `kind` says which."""
    own, others = (ratings.users, ratings.items) if kind == "user" else (ratings.items, ratings.users)
    n_own, n_others = (ratings.n_users, ratings.n_items) if kind == "user" else (ratings.n_items, ratings.n_users)
    row_of = np.full(n_own, -1, dtype=np.int32)
    row_of[chosen] = np.arange(len(chosen))
    is_chosen = row_of[own] >= 0
    rows, others, values = row_of[own[is_chosen]], others[is_chosen], ratings.values[is_chosen]
    counts = np.bincount(rows).astype(float)
    # Counts vary as a binomial does, unless the study's design gave everyone about the same number.
    count_variances = np.minimum(counts * (1 - counts / n_others), counts.var())
    yield Statistic("number of interactions" if ratings.implicit else "number of ratings", counts, count_variances**0.5)

    are_few = not ratings.implicit and bool(np.median(counts) < _MANY_RATINGS)
    summed = {"amount" if ratings.implicit else "rating": values}
    if ratings.log is not None:
        summed["number of events"] = ratings.log.sizes[is_chosen].astype(float)
    for name, terms in summed.items():
        sums = np.bincount(rows, terms).astype(float)
        means, variance = sums / counts, _residual_variance(terms, rows, others)
        mean_errors = np.sqrt(variance / counts)
        yield Statistic(f"mean {name}", means.round(9), mean_errors, are_few)
        yield Statistic(f"total {name}", sums.round(9), np.sqrt(counts * variance + count_variances * means**2))
        if name == "rating":
            medians = pd.Series(terms).groupby(rows).median().to_numpy()
            yield Statistic("median rating", medians, mean_errors, are_few, has_even_noise=False)
            for damping in _DAMPINGS:
                damped = (sums + damping * terms.mean()) / (counts + damping)
                damped_errors = mean_errors * counts / (counts + damping)
                yield Statistic("damped mean rating", damped.round(9), damped_errors, are_few)
    for level in () if ratings.implicit else _levels_of_liking(ratings):
        likes = (values >= level).astype(float)
        sums, variance = np.bincount(rows, likes).astype(float), _residual_variance(likes, rows, others)
        shares, liked = sums / counts, f"ratings of {level:g} or more"
        yield Statistic(f"share of {liked}", shares.round(9), np.sqrt(variance / counts), are_few, has_even_noise=False)
        errors = np.sqrt(counts * variance + count_variances * shares**2)
        yield Statistic(f"number of {liked}", sums, errors, has_even_noise=False)


def _levels_of_liking(ratings: Ratings) -> list[float]:
    """Return the ratings from which someone may have counted a like: on a short scale any, and otherwise a few."""
    levels = np.unique(ratings.values[:_RATINGS_FOR_LEVELS])
    if len(levels) > _MOST_LEVELS:
        low, high = ratings.scale
        levels = np.array([low, (low + high) / 2, (low + 3 * high) / 4])
    return sorted({*levels[1:].tolist(), ratings.liked_from})


def _residual_variance(values: Floats, rows: Ints, others: Ints) -> float:
    """Return the variance of the values once the means of their users and of their items are taken out."""
    residuals = values
    for groups in (rows, others):
        residuals = residuals - (np.bincount(groups, residuals) / np.bincount(groups).clip(1))[groups]
    fitted = int(np.count_nonzero(np.bincount(rows)) + np.count_nonzero(np.bincount(others)))
    return float(residuals @ residuals) / max(len(values) - fitted, len(values) / 4)
