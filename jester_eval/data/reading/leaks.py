"""Finding the features that were computed from the ratings, and so would tell a model of the held-out ones.

A real feature, such as a price, may predict an item's mean rating well, but it cannot know the luck of the sample:
who happened to rate the item. A column that follows a statistic more closely than its standard errors allow was
therefore made from it. The tests below look for that by value and by order, so a change of scale hides nothing.
"""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import betainc, chdtr

from jester_eval.common.arrays import Floats
from jester_eval.data.features import Features
from jester_eval.data.ratings import Ratings
from jester_eval.data.reading.headers import plain
from jester_eval.data.reading.statistics import Statistic, ranks, statistics

_FEWEST = 5
"""With fewer users or items than this, any agreement may be chance."""
_MANY = 20
_SAMPLE = 3_000
_UNLIKELY = 1e-5
_DRAWS = 300
_MOST_CATEGORIES = 12
_RATING_NAME = re.compile(r"rating|stars|^(avg|average|mean|user)?score$|^vote(average|count|s)$|reviewcount")


def leaking_columns(features: Features, ratings: Ratings, kind: str) -> dict[str, str]:
    """Return the names of the users' or the items' features that would leak, each with the reason."""
    if not (features.numbers or features.categories):
        return {}
    found: dict[str, str] = {}
    for columns, statistic in _comparisons(features, ratings, kind):
        for name, column in columns.items():
            if name not in found and _is_made_from(column, statistic):
                found[name] = f"made from each {kind}'s {statistic.name}, so it would leak held-out data"
    if named := {name: column for name, column in features.numbers.items() if _RATING_NAME.search(plain(name))}:
        for columns, statistic in _comparisons(Features(named), ratings, kind):
            for name in [name for name, column in columns.items() if _may_include(column, statistic)]:
                found.setdefault(name, "made from ratings, by its name, and the data does not rule that out")
    if ratings.in_test_file is not None and not ratings.in_test_file.all():
        found = leaking_columns(features, ratings.subset(ratings.in_test_file), kind) | found
    return found


def _comparisons(features: Features, ratings: Ratings, kind: str) -> Iterator[tuple[dict[str, Floats], Statistic]]:
    """Yield each statistic of a sample of the rated users or items, with their features as columns of numbers."""
    rated = np.flatnonzero(ratings.user_counts if kind == "user" else ratings.item_counts)
    chosen = np.random.default_rng(0).permutation(rated)[:_SAMPLE]
    sample = Features(features.numbers, features.categories).take(chosen)
    for statistic in statistics(ratings, kind, chosen):
        categories = {name: _as_numbers(column, statistic) for name, column in sample.categories.items()}
        yield sample.numbers | categories, statistic


def _is_made_from(column: Floats, statistic: Statistic) -> bool:
    """Whether the column is the statistic, perhaps rounded, rescaled, logged, ranked or cut into bands."""
    if not (known := np.isfinite(column)).all():
        column, statistic = column[known], statistic.take(known)
    variety = min(_variety(column), _variety(statistic.values))
    if len(column) < _FEWEST or variety < 2:
        return False
    correlation = float(np.corrcoef(ranks(column), statistic.ranks)[0, 1])
    if abs(correlation) < 0.15:
        return False
    if _is_rounded_copy(column, statistic.values) or _is_ranking(column, statistic):
        return True
    if _is_rescaled_rounding(column, statistic.values) or _lies_on_a_line(column, statistic):
        return True
    column = column * np.sign(correlation)
    # With thousands of ratings each, the standard errors are too small to judge by, so nearness alone must decide.
    is_near = abs(correlation) > 0.99 and min(len(set(column)), len(set(statistic.values))) >= _MANY
    if is_near and not (statistic.averages_few and _disorder(column, statistic.values)):
        return True
    if not statistic.has_even_noise:
        return False
    if statistic.averages_few and _knows_the_luck(column, statistic):
        return True
    if variety >= _FEWEST and _is_no_accident(correlation, len(column)) and _is_bands(column, statistic.values):
        return True
    # A copy with some noise added still follows the rows that have only a few ratings, which no real feature can.
    uncertain = statistic.errors > 2 * np.median(statistic.errors)
    if uncertain.sum() >= _MANY and _order_is_too_exact(column[uncertain], statistic.take(uncertain)):
        return True
    return _order_is_too_exact(column, statistic)


def _may_include(column: Floats, statistic: Statistic) -> bool:
    """Whether the column may be a statistic of more ratings than the data holds, such as those of a whole site.

    Arithmetic cannot tell such a column from a real feature, so this is asked only of one that is named like it.
    """
    known = np.isfinite(column)
    column, values = column[known], statistic.values[known]
    if len(column) < _FEWEST:
        return True
    return min(_variety(column), _variety(values)) > 0 and np.corrcoef(ranks(column), ranks(values))[0, 1] > 0.7


def _is_rounded_copy(column: Floats, values: Floats) -> bool:
    """Whether the column shows the values to its own last digit, or to the nearest half."""
    step = next((step for step in (1, 0.5, 0.1, 0.01) if np.allclose(column / step, np.round(column / step))), 0.001)
    excess = values - column
    is_copy = (np.abs(excess) <= step / 2 + 1e-9).all() or ((excess >= 0) & (excess < step)).all()
    # A real flag of 0 and 1 may match a share by chance.
    return bool(is_copy) and not np.isin(column, (0, 1)).all()


def _is_rescaled_rounding(column: Floats, values: Floats) -> bool:
    """Whether the column has a level for each rounded value, as when whole stars are given in percent."""
    n_levels = len(set(column))
    if not 3 <= n_levels <= len(column) / 3:
        return False
    roundings = (np.round(values / step) for step in (10, 1, 0.5, 0.1))
    return any(len(set(one)) == len(set(zip(one, column, strict=True))) == n_levels for one in roundings)


def _is_ranking(column: Floats, statistic: Statistic) -> bool:
    """Whether the column numbers the rows in the order of the statistic, from either end, or gives percentiles."""
    count, values = len(column), statistic.values
    are_ranks = (column.min() >= 0 and column.max() <= count) or np.isclose(column.max(), 100)
    is_ordered = not (_disorder(column, values) and _disorder(-column, values))
    return bool(are_ranks and is_ordered and min(len(set(column)), len(set(values))) > max(6, count / 2))


def _lies_on_a_line(column: Floats, statistic: Statistic) -> bool:
    """Whether the column is linear in the statistic, or in its logarithm, with too small a residual."""
    values, errors = statistic.values, statistic.errors
    forms = [(values, errors)] + [(np.log(values + one), errors / (values + one)) for one in (0, 1) if values.min() > 0]
    for values, errors in forms:
        correlation = float(np.corrcoef(column / np.abs(column).max(), values)[0, 1])
        residual, noise = len(values) * values.var() * max(1 - correlation**2, 0), float(np.mean(errors**2))
        is_line = abs(correlation) > 0.99 and len(set(values)) >= 4 and _is_no_accident(correlation, len(column))
        if is_line and residual < 0.1 * noise * len(values) and chdtr(len(values) - 2, residual / noise) < 0.001:
            return True
    return False


def _knows_the_luck(column: Floats, statistic: Statistic) -> bool:
    """Whether the column predicts the least certain means more closely than even their true values would."""
    for share in (0.1, 0.3, 1):
        rows = np.flatnonzero(statistic.errors >= np.quantile(statistic.errors, 1 - share))
        if len(rows) < _MANY or not statistic.errors[rows].all() or _variety(column[rows]) < _MANY / 2:
            continue
        weights = statistic.errors[rows] ** -2
        (column_spread, joint), (_, spread) = np.cov(column[rows], statistic.values[rows], aweights=weights, ddof=0)
        unexplained = spread - joint**2 / column_spread
        chi_square, freedom = unexplained * weights.sum(), len(rows) - 2
        if unexplained < spread / 2 and chi_square < 0.6 * freedom and chdtr(freedom, max(chi_square, 0)) < _UNLIKELY:
            return True
    return False


def _is_bands(column: Floats, values: Floats) -> bool:
    """Whether the column cuts the values into bands. The groups of a real feature overlap, or thin out between."""
    order = np.lexsort((values, column))
    values, cuts = values[order], np.flatnonzero(np.diff(column[order]))
    if len(set(values)) < _MANY or (np.diff(values) < 0).any():
        return False
    reach = max(3, len(values) // 20)
    positions = np.arange(len(values))
    spans = values.take(positions + reach, mode="clip") - values.take(positions + 1 - reach, mode="clip")
    return bool(np.median(spans[cuts]) < 1.5 * np.median(spans))


def _order_is_too_exact(column: Floats, statistic: Statistic) -> bool:
    """Whether the column orders the statistic far better than the best real feature would, in simulated samples."""
    rng, values = np.random.default_rng(0), statistic.values
    observed = _disorder(column, values)
    if observed >= 0.4 * _disorder(column, rng.permutation(values)):
        return False
    order = np.lexsort((values, column))
    column, errors, ascending = column[order], statistic.errors[order], np.sort(values)
    # The best real feature leaves nothing to know: rows that share its value differ only by the luck of the sample.
    levels = np.unique(column, return_inverse=True)[1]
    true_values = (np.bincount(levels, ascending) / np.bincount(levels))[levels]
    simulated = []
    for _ in range(_DRAWS):
        disturbed = _positions(np.argsort(true_values + errors * rng.normal(size=len(values))))
        simulated.append(_disorder(column, ascending[disturbed]))
        if simulated[-1] <= observed:
            return False
    return bool(observed < 0.6 * np.median(simulated))


def _disorder(column: Floats, values: Floats) -> int:
    """Sum how far the rows move between the column's order and the values' order. Ties count as agreeing."""
    by_column, by_values = np.lexsort((values, column)), np.lexsort((column, values))
    return int(np.abs(_positions(by_column) - _positions(by_values)).sum())


def _positions(order: np.ndarray) -> np.ndarray:
    positions = np.empty_like(order)
    positions[order] = np.arange(len(order))
    return positions


def _is_no_accident(correlation: float, count: int) -> bool:
    """Whether the t-test rules out that such a correlation arose by chance."""
    return bool(betainc((count - 2) / 2, 0.5, max(1 - correlation**2, 0)) < _UNLIKELY)


def _variety(values: Floats) -> int:
    """Count the values that differ from the most common one."""
    return len(values) - int(np.unique(values, return_counts=True)[1].max(initial=0))


def _as_numbers(column: tuple[tuple[str, ...], ...], statistic: Statistic) -> Floats:
    """Number the categories, such as `low` and `high`, in the order of the statistic, if they are few enough.

    Of many categories, such as `3.9/5`, the number within each is taken.
    """
    codes, names = pd.factorize(np.array([entry[0] if len(entry) == 1 else None for entry in column], dtype=object))
    known = codes >= 0
    if not 1 < len(names) <= min(_MOST_CATEGORIES, known.sum() / _FEWEST):
        numbers = pd.Series(names, dtype=object).str.extract(r"(\d+(?:[.,]\d+)?)")[0].str.replace(",", ".")
        return np.append(numbers.to_numpy(dtype=float, na_value=np.nan), np.nan)[codes]
    means = np.bincount(codes[known], statistic.values[known]) / np.bincount(codes[known])
    return np.where(known, -ranks(means)[codes], np.nan)  # Below 0, they cannot pass for a rounded copy.
