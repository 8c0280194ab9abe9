"""Lists on large generated logs, and the first command after an install."""

import os
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from commands import command, row
from growth import long_tailed
from measure import Row, verdict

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

    long_tailed(10_000_000, 100_000)[0].drop(columns="rating").to_csv(folder / "log.csv", index=False)
    run = command(f"{DATA} data.feedback=implicit model=best_list", folder)
    yield row("`best_list`, 10 million events, 100,000 items", run, 300, most_bytes=6e9)
