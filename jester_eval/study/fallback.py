"""Finding a model whose good score is really the score of the fallback that filled its gaps."""

import numpy as np

from jester_eval.evaluation.metrics import MAE, Metric
from jester_eval.study.entries import Entry, folds_of


def leads_by_fallback(entry: Entry, behind: list[Entry], metric: Metric) -> bool:
    """Whether `entry` is ahead of a more complete model mainly on the ratings that the fallback predicted for it.

    `behind` holds the entries with worse scores, best first. Two of them are checked: the best that leaves at most
    half as many gaps, and the best that predicts a quarter more ratings. The second matters when `entry` predicts
    very few.
    """
    if metric.list_size or (coverage := entry.result.metrics["coverage"]) == 1:
        return False
    for least_coverage in ((1 + coverage) / 2, 1.25 * coverage):
        rival = next((each for each in behind if each.result.metrics["coverage"] >= least_coverage), None)
        if rival and _lead_is_mostly_on_gaps(entry, rival, metric):
            return True
    return False


def _lead_is_mostly_on_gaps(entry: Entry, rival: Entry, metric: Metric) -> bool:
    rival_run = next(run for run in rival.runs if folds_of(run) == folds_of(entry.result))
    own, others = entry.result.table("predictions"), rival_run.table("predictions")
    errors = [np.abs(each["prediction"].to_numpy() - each["rating"].to_numpy()) for each in (own, others)]
    power = 1 if metric == MAE else 2
    leads, is_gap = errors[1] ** power - errors[0] ** power, own["fallback"].to_numpy()
    return bool(leads[is_gap].sum() >= leads[~is_gap].sum())
