"""Intervals and paired tests that resample users, because one user's errors are not independent."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import scipy.special

from jester_eval.common.arrays import Floats

RESAMPLES = 1000
LEVEL = 0.95
# More users than this are dealt into this many random groups, and the groups are resampled.
_MOST_UNITS = 5000


@dataclass(frozen=True)
class Estimates:
    """One metric of several models that were scored on the same users."""

    values: Floats
    covariance: Floats
    freedom: int

    @classmethod
    def of(cls, metric: str, user_tables: list[pa.Table]) -> "Estimates":
        """RMSE or MAE, from each run's table of error sums by user."""
        column = "squared_error" if metric == "rmse" else "absolute_error"
        sums = np.column_stack([table[column].to_numpy() for table in user_tables])
        return cls.of_mean(sums, user_tables[0]["tested"].to_numpy(), root=metric == "rmse")

    @classmethod
    def of_mean(cls, sums: Floats, counts: Floats, root: bool = False) -> "Estimates":
        """`sums` is users x models, of squared errors (with `root`, for RMSE) or of absolute ones."""
        table = np.column_stack([counts, sums]).astype(np.float64)
        if len(table) > _MOST_UNITS:
            groups = np.random.default_rng(0).permutation(len(table)) % _MOST_UNITS
            table = np.column_stack([np.bincount(groups, column) for column in table.T])
        totals = np.vstack([table.sum(axis=0), _draws(len(table)) @ table])
        means = (totals[:, 1:] / totals[:, :1]) ** (0.5 if root else 1)
        freedom = len(table) - 1
        covariance = np.atleast_2d(np.cov(means[1:].T)) * (len(table) / freedom if freedom else np.nan)
        return cls(means[0], covariance, freedom)

    def margins(self) -> Floats:
        """Half the width of each model's interval."""
        return self._critical * np.sqrt(np.diag(self.covariance))

    def difference_margins(self) -> Floats:
        """Half the width of the interval of each pair's difference."""
        return self._critical * self._difference_errors

    def p_values(self) -> Floats:
        """For each pair, corrected by Holm's method over all pairs: the leader is only known afterwards."""
        pairs = np.triu_indices(len(self.values), k=1)
        gaps = np.abs(self.values[:, None] - self.values)[pairs]
        differ = gaps > 1e-12 * self.values.max()
        t = np.where(differ, gaps / np.maximum(self._difference_errors[pairs], 1e-300), 0)
        p = np.ones_like(self.covariance)
        p[pairs] = p.T[pairs] = holm(np.nan_to_num(2 * scipy.special.stdtr(self.freedom, -t), nan=1))
        return p

    @property
    def _difference_errors(self) -> Floats:
        variances = np.diag(self.covariance)
        return np.sqrt(np.maximum(variances[:, None] + variances - 2 * self.covariance, 0))

    @property
    def _critical(self) -> float:
        return float(scipy.special.stdtrit(self.freedom, (1 + LEVEL) / 2))


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)


@lru_cache(maxsize=2)
def _draws(n_users: int) -> Floats:
    """Resamples x users: how often each is drawn."""
    rng = np.random.default_rng(0)
    draws = np.empty((RESAMPLES, n_users))
    for row in draws:
        row[:] = np.bincount(rng.integers(n_users, size=n_users), minlength=n_users)
    return draws
