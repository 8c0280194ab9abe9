"""Whole commands and API calls, from the start of the process."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from measure import Measurement, Row, measure, verdict
from models import RECOMMENDERLAB, write_folds

FOUR_MODELS = "-m model=item_cf,user_cf,svd,content_svd"
_API = "from jester_eval import api; "


def rows(folder: Path) -> Iterator[Row]:
    write_folds("jester5k", folder)
    script = measure([*RECOMMENDERLAB, "1", "IBCF", "UBCF", "SVD"], folder)
    yield row("an untracked R script: IBCF, UBCF and SVD", script)
    store = folder / "store"
    yield row(f"`{FOUR_MODELS}`, new store", _timed(FOUR_MODELS, store, fresh=True), script.seconds / 2)
    yield row("`experiment=compare`, new store", _timed("experiment=compare", store, fresh=True), 4.5)
    yield row("the same again, all runs reused", _timed("experiment=compare", store))
    yield row("the same with `tracking=off`", _timed("experiment=compare tracking=off", store), 2.5)
    yield from _single_svd_runs(folder)
    yield row("`--help`", _timed("--help", store), 0.7)
    yield row("a config error", _timed("model=svd model.rank=0", store, status=1), 0.7)
    everything = _timed(f"{FOUR_MODELS} data=jester_all", store, fresh=True, repeats=1)
    yield row("the four models on `jester_all`", everything, 90, most_bytes=2e9)

    sweep = _timed("-m model=bias model.user_damping=range(0,100)", store, fresh=True, repeats=1)
    command("compare out=table.csv", store)
    overhead = (sweep.seconds - pd.read_csv(store / "table.csv")["seconds"].sum()) / 100
    yield row("a sweep of 100 configs: each run, less its model", replace(sweep, seconds=overhead), 0.25)
    command("-m model=bias model.user_damping=range(100,200)", store)
    yield row("`compare` on 200 runs", _timed("compare", store), 10)
    yield row("`report` on 200 runs", _timed("report", store), 20)
    yield row("`register`", _timed("register", store))
    yield row("`reproduce`", _timed("reproduce", store))
    for line in ("inspect", "split out=folds.csv", "recommend ratings=j5:8,j7:-3", "complete out=matrix.csv", "ask"):
        yield row(f"`{line.split()[0]}`", _timed(f"{line} tracking=off" if "out=" in line else line, store))
    code = f"{_API}print(api.compare('jester5k', ['bias', 'item_cf', 'svd', 'gaussian']))"
    runs = [measure([sys.executable, "-c", code], store) for _ in range(3)]
    yield row("`api.compare` of bias, item_cf, svd and gaussian", _median(runs))


def _single_svd_runs(folder: Path) -> Iterator[Row]:
    """Fit plus predict as a run logs them in a new process, beside recommenderlab's SVD."""
    peer = np.median(
        [float(x) for x in re.findall(r"seconds (\S+)", measure([*RECOMMENDERLAB, "5", "SVD"], folder).output)]
    )
    for model in ("svd", "svd_imputed"):
        runs = []
        for _ in range(5):
            run = command(f"model={model} tracking=off hydra.run.dir=one", folder)
            metrics = json.loads((folder / "one/metrics.json").read_text())
            runs.append(replace(run, seconds=metrics["fit_seconds"] + metrics["predict_seconds"]))
        yield row(f"`{model}` in one run, where recommenderlab takes {peer:.3g} s", _median(runs), peer / 10)


def command(line: str, folder: Path, status: int = 0) -> Measurement:
    return measure([Path(sys.executable).with_name("jester-eval"), *shlex.split(line)], folder, status=status)


def row(work: str, run: Measurement, most_seconds: float = np.inf, most_bytes: float = np.inf) -> Row:
    limits = [
        f"{limit:.3g} {unit}" for limit, unit in ((most_seconds, "s"), (most_bytes / 1e9, "GB")) if limit < np.inf
    ]
    met = run.seconds < most_seconds and run.peak_bytes < most_bytes and not run.stopped
    target = f"{' and '.join(limits)}: {verdict(met)}" if limits else ""
    return {"work": work, "seconds": run.stopped or f"{run.seconds:.3g}", "peak memory": run.memory, "target": target}


def _timed(line: str, folder: Path, fresh: bool = False, status: int = 0, repeats: int = 3) -> Measurement:
    runs = []
    for _ in range(repeats):
        if fresh:
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
        runs.append(command(line, folder, status))
    return _median(runs)


def _median(runs: list[Measurement]) -> Measurement:
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]
