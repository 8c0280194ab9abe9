"""Lists on large generated logs, and the first command after an install."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from commands import command, row
from growth import long_tailed
from measure import Measurement, Row, verdict

DATA = "data=file data.path=log.csv split=time"


def rows(folder: Path) -> Iterator[Row]:
    with mock.patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / "numba"), JESTER_EVAL_CACHE=str(folder / "cache")):
        yield row("the first `experiment=compare` after an install", command("experiment=compare", folder), 11)
    study = f"experiment=lists {DATA} good_rating=4"
    long_tailed(100_000)[0].to_csv(folder / "log.csv", index=False)
    command(f"{study} tracking=off model=best_list,slim,gaussian", folder)  # This compiles their loops.
    small = command(study, folder)
    yield row("`experiment=lists`, 100,000 events", small)

    long_tailed(1_000_000)[0].to_csv(folder / "log.csv", index=False)
    large = row("`experiment=lists`, a million events", run := command(study, folder), 70)
    growth = run.seconds / small.seconds
    yield large | {"target": f"{large['target']}; {growth:.1f} times, for 12: {verdict(growth <= 12)}"}
    yield row("`best_list` alone there", command(f"{DATA} good_rating=4 model=best_list rerun=true", folder), 31)
    yield row("its lists for all users", command("recommend run=best sweep=latest out=lists.csv", folder))
    yield row("`ease` alone there", command(f"{DATA} good_rating=4 model=ease", folder))
    yield from _reranked(folder)


def _reranked(folder: Path) -> Iterator[Row]:
    """Time `best_list` on logs with patterns. On the others it finds little to learn, and lists by a single signal."""
    long_tailed(1_000_000, patterns=True)[0].to_csv(folder / "log.csv", index=False)
    yield row("`best_list`, a million events with patterns", _best_list("good_rating=4", folder), 31)
    yield row("its lists for all users", command("recommend run=best sweep=latest out=lists.csv", folder))

    long_tailed(10_000_000, 100_000, patterns=True)[0].drop(columns="rating").to_csv(folder / "log.csv", index=False)
    run = _best_list("data.feedback=implicit", folder)
    yield row("`best_list`, 10 million events with patterns, 100,000 items", run, 300, most_bytes=6e9)


def _best_list(settings: str, folder: Path) -> Measurement:
    run = command(f"{DATA} {settings} model=best_list hydra.run.dir=one", folder)
    assert json.loads((folder / "one/metrics.json").read_text())["fitted.uses_reranker"]
    return run
