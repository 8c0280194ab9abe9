"""Confidence intervals and paired tests, from the sums that runs store.

The errors of one user are not independent of each other, so the standard errors come from the jackknife over whole
users: each is left out in turn, and the metric is computed again. Under a split over items, whole items are left out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import scipy

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.evaluation.metrics import Metric
from jester_eval.splits.split import Unit

LEVEL = 0.95


def resampled_table(metric: Metric, unit: Unit) -> str:
    """Name what the jackknife leaves out in turn: users, items or folds.

    One list mixes all the items of a fold. So for a list metric under a split over items, whole folds are left out.
    """
    return "folds" if unit == "items" and metric.list_size else unit


@dataclass(frozen=True)
class Estimates:
    """One metric of several models that were scored on the same data, and how uncertain it is."""

    values: Floats
    covariance: Floats
    """Between the models' values, from the jackknife."""
    degrees_of_freedom: int
    seed_covariance: Floats
    """Between the models' means over their seeds. It is 0 for a model that ran once."""
    seed_degrees_of_freedom: Floats
    inflation: float = 1.0
    """A factor on the jackknife's variance of a difference; see `across_folds`."""

    @classmethod
    def of(cls, metric: Metric, tables: Sequence[pa.Table]) -> Self:
        """Estimate from each run's table of sums, whose first column names the user, item or fold.

        A name may be missing from some tables, and rows with the same name are added up.
        """
        ids = pc.dictionary_encode(
            pa.chunked_array([table.column(0).cast(pa.string()).combine_chunks() for table in tables])
        )
        ids = ids.unify_dictionaries()
        n_units = len(ids.chunk(0).dictionary)
        sums, counts = np.zeros((2, n_units, len(tables)))
        for run, (chunk, table) in enumerate(zip(ids.chunks, tables, strict=True)):
            units = chunk.indices.to_numpy()
            sums[:, run] = np.bincount(units, table[metric.sum_column].to_numpy(), n_units)
            counts[:, run] = np.bincount(units, table[metric.count_column].to_numpy(), n_units)
        return cls.of_mean(sums, counts, metric.root)

    @classmethod
    def of_mean(cls, sums: Floats, counts: Floats, root: bool = False) -> Self:
        """Estimate from arrays of units x models. `counts` may instead have one entry for each unit."""
        counts = counts[:, None] if counts.ndim == 1 else counts
        counted = counts.any(axis=1)
        sums, counts = sums[counted].astype(np.float64), counts[counted].astype(np.float64)
        n_units, n_models = sums.shape
        with np.errstate(invalid="ignore", divide="ignore"):
            values = sums.sum(axis=0) / counts.sum(axis=0)
            without_each = (sums.sum(axis=0) - sums) / (counts.sum(axis=0) - counts)
            if root:
                values, without_each = np.sqrt(values), np.sqrt(np.maximum(without_each, 0))
            deviations = without_each - without_each.sum(axis=0) / n_units
            covariance = deviations.T @ deviations * ((n_units - 1) / n_units if n_units > 1 else np.nan)
        return cls(values, covariance, n_units - 1, np.zeros_like(covariance), np.full(n_models, np.inf))

    def across_folds(self, unit: Unit, n_folds: int) -> Self:
        """Double the variance of a difference under k-fold cross-validation over items.

        There, each of two items is predicted from the other, so one coincidence is counted twice. The jackknife cannot
        see that (Bengio and Grandvalet, 2004).
        """
        return replace(self, inflation=2.0 if unit == "items" and n_folds > 1 else 1.0)

    def over_seeds(self, models: Ints, seeds: Ints) -> Self:
        """Average each model's runs over their seeds. `models` and `seeds` number those of each run from 0.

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
            seed_degrees_of_freedom=np.where(counts > 1, counts - 1, np.inf),
        )

    def margins(self) -> Floats:
        """Return half the width of each model's 95% interval."""
        errors, freedom = self._standard_errors(
            self.covariance.diagonal(), self.seed_covariance.diagonal(), self.seed_degrees_of_freedom
        )
        return scipy.special.stdtrit(freedom, (1 + LEVEL) / 2) * errors

    def difference_margins(self, n_groups: int = 1) -> Floats:
        """Return half the width of the interval of each pair's difference, as an array of models x models.

        With several groups, Bonferroni's correction widens the intervals, so that a pair's hold in all groups at once.
        """
        errors, freedom = self._difference_errors()
        return scipy.special.stdtrit(freedom, 1 - (1 - LEVEL) / (2 * n_groups)) * errors

    def p_values(self, baseline: int | None = None) -> Floats:
        """Return each pair's p-value, corrected by Holm's method over all pairs, or over those with the baseline."""
        return corrected_p_values([self], [baseline])[0]

    def uncorrected_p_values(self) -> Floats:
        """Return the p-value of a paired t-test for each pair of models. A pair that cannot be tested gets 1."""
        gaps = np.abs(self.values[:, None] - self.values)
        errors, freedom = self._difference_errors()
        t = np.where(gaps > 1e-12 * np.abs(self.values).max(), gaps / np.maximum(errors, 1e-300), 0)
        return np.nan_to_num(2 * scipy.special.stdtr(freedom, -t), nan=1)

    def _difference_errors(self) -> tuple[Floats, Floats]:
        sampling, seeds = (
            np.maximum(each.diagonal()[:, None] + each.diagonal() - 2 * each, 0)
            for each in (self.covariance, self.seed_covariance)
        )
        seed_freedom = np.minimum.outer(self.seed_degrees_of_freedom, self.seed_degrees_of_freedom)
        return self._standard_errors(self.inflation * sampling, seeds, seed_freedom)

    def _standard_errors(self, sampling: Floats, seeds: Floats, seed_freedom: Floats) -> tuple[Floats, Floats]:
        """Add the two variances. Return the standard error, and its degrees of freedom by Welch and Satterthwaite."""
        total = sampling + seeds
        share = np.divide(seeds, total, out=np.zeros_like(total), where=total > 0)
        return np.sqrt(total), 1 / ((1 - share) ** 2 / max(self.degrees_of_freedom, 1) + share**2 / seed_freedom)


def corrected_p_values(groups: Sequence[Estimates], baselines: Sequence[int | None]) -> list[Floats]:
    """Return each group's p-values for each pair of models, corrected by Holm's method over all groups together.

    A leader is only known afterwards, so all pairs count as tested. With a baseline that was named in advance, only
    the pairs with it do, and the others get 1.
    """
    tested = [_tested_pairs(len(group.values), baseline) for group, baseline in zip(groups, baselines, strict=True)]
    uncorrected = [group.uncorrected_p_values()[pairs] for group, pairs in zip(groups, tested, strict=True)]
    corrected = np.split(holm(np.concatenate(uncorrected)), np.cumsum([len(each) for each in uncorrected])[:-1])
    tables = []
    for pairs, p_values in zip(tested, corrected, strict=True):
        table = np.ones(pairs.shape)
        table[pairs] = p_values
        tables.append(np.minimum(table, table.T))
    return tables


def holm(p_values: Floats) -> Floats:
    """Correct p-values for their number, by Holm's step-down method."""
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)


def _tested_pairs(n_models: int, baseline: int | None) -> Bools:
    """Mark each tested pair once, in the upper triangle of an array of models x models."""
    pairs = np.triu(np.ones((n_models, n_models), dtype=bool), k=1)
    if baseline is None:
        return pairs
    is_baseline = np.arange(n_models) == baseline
    return pairs & (is_baseline[:, None] | is_baseline)
