"""Intervals and paired tests. They resample whole users or items, since the errors of one are not independent."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy.special

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.evaluation.metrics import Metric
from jester_eval.splits.split import Unit

RESAMPLES = 1000
LEVEL = 0.95
# More units than this are dealt into this many random groups, and the groups are resampled.
_MOST_UNITS = 5000


def resampled_table(metric: Metric, unit: Unit) -> str:
    """The run's table whose rows are resampled. A list mixes a fold's items, so only whole folds of them can be."""
    return "folds" if unit == "items" and metric.list_size else unit


@dataclass(frozen=True)
class Estimates:
    """One metric of several models that were scored on the same data."""

    values: Floats
    covariance: Floats
    """From resampling."""
    freedom: int
    seed_covariance: Floats
    """Of each model's mean over its seeds; 0 for a model that ran once."""
    seed_freedom: Floats
    inflation: float = 1.0
    """Multiplies the resampled variance of a difference."""

    @classmethod
    def of(cls, metric: Metric, tables: Sequence[pa.Table]) -> Self:
        """From each run's table of sums. Rows are matched by their first column, and a run may lack some."""
        ids = pc.dictionary_encode(pa.chunked_array([table.column(0).combine_chunks() for table in tables]))
        ids = ids.unify_dictionaries()
        sums, counts = np.zeros((2, len(ids.chunk(0).dictionary), len(tables)))
        for run, (rows, table) in enumerate(zip(ids.chunks, tables, strict=True)):
            sums[rows.indices.to_numpy(), run] = table[metric.sum_column].to_numpy()
            counts[rows.indices.to_numpy(), run] = table[metric.count_column].to_numpy()
        return cls.of_mean(sums, counts, metric.root)

    @classmethod
    def of_mean(cls, sums: Floats, counts: Floats, root: bool | Bools = False) -> Self:
        """`sums` is units x models. So is `counts`, or it has one entry for each unit."""
        n_models, counts = sums.shape[1], counts.reshape(len(sums), -1)
        table = np.column_stack([sums, counts]).astype(np.float64)[counts.any(axis=1)]
        if len(table) > _MOST_UNITS:
            groups = np.random.default_rng(0).permutation(len(table)) % _MOST_UNITS
            table = np.column_stack([np.bincount(groups, column) for column in table.T])
        totals, freedom = np.vstack([table.sum(axis=0), _draws(len(table)) @ table]), len(table) - 1
        with np.errstate(invalid="ignore"):
            means = (totals[:, :n_models] / totals[:, n_models:]) ** np.where(root, 0.5, 1)
        resampled = np.where(np.isnan(means[1:]), means[0], means[1:])
        covariance = np.atleast_2d(np.cov(resampled.T)) * (len(table) / freedom if freedom > 0 else np.nan)
        return cls(means[0], covariance, freedom, np.zeros_like(covariance), np.full(n_models, np.inf))

    def across_folds(self, unit: Unit, n_folds: int) -> Self:
        """In folds over items, each of two items is predicted from the other, so one coincidence is counted twice.

        That can double the variance of a difference, and resampling cannot see it (Bengio and Grandvalet, 2004).
        """
        return replace(self, inflation=2.0 if unit == "items" and n_folds > 1 else 1.0)

    def over_seeds(self, models: Ints, seeds: Ints) -> Self:
        """The mean of each model's runs. `models` and `seeds` number those of each run from 0.

        Seeds that all models share are paired, since a seed's split is hard or easy for all of them.
        """
        by_seed = np.full((seeds.max() + 1, models.max() + 1), np.nan)
        by_seed[seeds, models] = self.values
        counts = np.bincount(models)
        weights = (models == np.arange(len(counts))[:, None]) / counts[:, None]
        values = weights @ self.values
        deviations = np.nan_to_num(by_seed - values)
        spread = deviations.T @ deviations / np.maximum(counts * (counts - 1), 1)
        return replace(
            self,
            values=values,
            covariance=weights @ self.covariance @ weights.T,
            seed_covariance=spread if (counts == len(by_seed)).all() else np.diag(spread.diagonal()),
            seed_freedom=np.where(counts > 1, counts - 1, np.inf),
        )

    def margins(self) -> Floats:
        """Half the width of each model's interval."""
        errors, freedom = self._combined(self.covariance.diagonal(), self.seed_covariance.diagonal(), self.seed_freedom)
        return scipy.special.stdtrit(freedom, (1 + LEVEL) / 2) * errors

    def difference_margins(self) -> Floats:
        """Half the width of the interval of each pair's difference."""
        errors, freedom = self._difference_errors()
        return scipy.special.stdtrit(freedom, (1 + LEVEL) / 2) * errors

    def p_values(self, baseline: int | None = None) -> Floats:
        """For each pair, corrected by Holm's method: over all pairs, or those with a baseline named in advance."""
        tested: Bools = np.triu(np.ones(self.covariance.shape, dtype=bool), k=1)
        if baseline is not None:
            is_baseline = np.arange(len(self.values)) == baseline
            tested &= is_baseline[:, None] | is_baseline
        gaps = np.abs(self.values[:, None] - self.values)
        errors, freedom = self._difference_errors()
        t = np.where(gaps > 1e-12 * np.abs(self.values).max(), gaps / np.maximum(errors, 1e-300), 0)
        p = np.ones(tested.shape)
        p[tested] = holm(np.nan_to_num(2 * scipy.special.stdtr(freedom, -t), nan=1)[tested])
        return np.minimum(p, p.T)

    def _difference_errors(self) -> tuple[Floats, Floats]:
        sampling, seeds = (
            np.maximum(each.diagonal()[:, None] + each.diagonal() - 2 * each, 0)
            for each in (self.covariance, self.seed_covariance)
        )
        return self._combined(self.inflation * sampling, seeds, np.minimum.outer(self.seed_freedom, self.seed_freedom))

    def _combined(self, sampling: Floats, seeds: Floats, seed_freedom: Floats) -> tuple[Floats, Floats]:
        """The standard error from both variances, and its degrees of freedom by Welch and Satterthwaite."""
        total = sampling + seeds
        share = np.divide(seeds, total, out=np.zeros_like(total), where=total > 0)
        return np.sqrt(total), 1 / ((1 - share) ** 2 / max(self.freedom, 1) + share**2 / seed_freedom)


def holm(p_values: Floats) -> Floats:
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)


@lru_cache(maxsize=4)
def _draws(n_units: int) -> Floats:
    """Resamples x units: how often each is drawn."""
    rng = np.random.default_rng(0)
    draws = np.empty((RESAMPLES, n_units))
    for row in draws if n_units else ():
        row[:] = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
    return draws
