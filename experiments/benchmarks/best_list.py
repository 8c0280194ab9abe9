"""`best_list` on the published benchmarks, beside the baselines and a SASRec."""

import json
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from baselines import SHARED
from commands import command, row
from measure import Measurement, Row, verdict

MOVIES = SHARED / "sparse/ml-100k"
RETAIL = f"data.path={SHARED}/events/online-retail.csv.gz data.feedback=implicit split=time"
NEXT_ITEM = "data.layout=sequences split=last split.given=1"
BEAUTY = f"data.path={SHARED}/events/beauty.txt {NEXT_ITEM}"
BENCHMARKS = {
    "Online Retail, `time`": (RETAIL, 1, 0.124),
    "the same, `repeats=true`": (f"{RETAIL} repeats=true", 1, 0.332),
    "MovieLens 100K, `time`, liked from 4": (f"data.path={MOVIES}/u.data good_rating=4 split=time", 1, 0.318),
    "MovieLens 100K as clicks, `last`": (f"data.path={MOVIES}/u.data data.feedback=implicit split=last", 3, 0.125),
    "Beauty, `last`, `split.given=1`": (BEAUTY, 1, 0.064),
    "LastFM, the same": (f"data.path={SHARED}/events/lastfm.txt {NEXT_ITEM}", 1, 0.060),
    "MovieLens 100K u1": (f"data.path={MOVIES}/u1.base data.test={MOVIES}/u1.test good_rating=4 split=fixed", 1, 0.490),
}
"""For each: the settings, the number of seeds to average, and the nDCG@10 to reach."""
SASREC_EPOCHS = 5


def accuracy(folder: Path) -> Iterator[Row]:
    """Score `best_list` and `ease` on each benchmark. A run holds the baselines that apply to its data."""
    for name, (settings, n_seeds, target) in BENCHMARKS.items():
        runs = [_run(f"{settings} model=best_list seed={seed}", folder) for seed in range(n_seeds)]
        ours = [metrics for _, metrics in runs]
        of_ease = [_run(f"{settings} model=ease seed={seed}", folder)[1] for seed in range(n_seeds)]
        scores = {model: _mean(ours, f"{model}.ndcg_at_10") for model in ("most_popular", "trending", "buy_again")}
        scores |= {"ease": _mean(of_ease, "ndcg_at_10"), "best_list": _mean(ours, "ndcg_at_10")}
        cells = {model: "" if np.isnan(score) else f"{score:.4f}" for model, score in scores.items()}
        met = verdict(scores["best_list"] >= target)
        yield {"data": name, **cells, "its seconds": f"{runs[0][0].seconds:.3g}", "target": f"{target}: {met}"}


def beside_sasrec(folder: Path) -> Iterator[Row]:
    """Time the whole command on Beauty. SASRec needs the `cornac` extra, and its few epochs leave it undertrained."""
    run, metrics = _run(f"{BEAUTY} model=best_list", folder)
    yield row("`best_list`", run, 90, 2e9) | {"nDCG@10": f"{metrics['ndcg_at_10']:.4f}"}
    if find_spec("cornac"):
        run, metrics = _run(f"{BEAUTY} model=cornac_sasrec model.n_epochs={SASREC_EPOCHS}", folder)
        yield row(f"`cornac_sasrec`, {SASREC_EPOCHS} epochs", run) | {"nDCG@10": f"{metrics['ndcg_at_10']:.4f}"}


def _run(settings: str, folder: Path) -> tuple[Measurement, dict[str, float]]:
    run = command(f"data=file {settings} tracking=off hydra.run.dir=one", folder)
    return run, json.loads((folder / "one/metrics.json").read_text())


def _mean(runs: list[dict[str, float]], metric: str) -> float:
    return float(np.mean([metrics.get(metric, np.nan) for metrics in runs]))
