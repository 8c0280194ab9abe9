"""Loading a large CSV file, first by parsing it and then from the cache."""

import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import pyarrow as pa
from commands import row
from measure import Measurement, Row, measure
from pyarrow import csv

RATINGS, USERS, ITEMS = 10_000_000, 100_000, 20_000
_LOAD = """
import sys, time
from jester_eval import api
began = time.perf_counter()
api.load("file", path=sys.argv[1])
print(time.perf_counter() - began)
"""


def rows(folder: Path) -> Iterator[Row]:
    random, cache = np.random.default_rng(0), folder / "cache"
    cells = random.choice(USERS * ITEMS, RATINGS, replace=False, shuffle=True)
    table = pa.table({"user": cells // ITEMS, "item": cells % ITEMS, "rating": random.integers(1, 11, RATINGS) / 2})
    dated = table.append_column("timestamp", pa.array(random.integers(900_000_000, 1_600_000_000, RATINGS)))
    with mock.patch.dict(os.environ, JESTER_EVAL_CACHE=str(cache)):
        for kind, content, target in (("ratings", table, 2.5), ("dated ratings", dated, np.inf)):
            csv.write_csv(content, folder / "ratings.csv")
            parsed = _loading(folder, cleared=cache)
            yield row(f"loading 10 million {kind} from CSV, in random order", parsed, target)
            yield row("the same in a second command", _loading(folder), parsed.seconds / 3)


def _loading(folder: Path, cleared: Path | None = None) -> Measurement:
    """The median of three processes, timed from after the API's import."""
    runs = []
    for _ in range(3):
        if cleared:
            shutil.rmtree(cleared, ignore_errors=True)
        run = measure([sys.executable, "-c", _LOAD, "ratings.csv"], folder)
        runs.append(replace(run, seconds=float(run.output.split()[-1])))
    return sorted(runs, key=lambda run: run.seconds)[1]
