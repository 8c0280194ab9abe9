"""Time jester_eval beside its peers, and print Markdown tables. docs/performance.md has the method.

python experiments/benchmarks/run.py [SUITE ...]
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import baselines
import best_list
import commands
import growth
import large_logs
import lists
import models
import reading
import records
import scale
import serving
from measure import HERE
from tabulate import tabulate

SUITES = {
    "jester5k": partial(models.speed, "jester5k"),
    "jester1": partial(models.speed, "jester1"),
    "movielense": partial(models.speed, "movielense"),
    "lists": lists.rows,
    "item_tables": baselines.speed,
    "baselines": baselines.accuracy,
    "best_list": best_list.accuracy,
    "beauty": best_list.beside_sasrec,
    "commands": commands.rows,
    "reading": reading.rows,
    "records": records.rows,
    "scale": scale.rows,
    "serving": serving.rows,
    "large_logs": large_logs.rows,
    "growth": growth.rows,
}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(SUITES):
        sys.exit(f"There is no suite {unknown.pop()}. Choose from: {', '.join(SUITES)}.")
    subprocess.run([HERE / "install_peers.sh"], check=True)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    for name in names or SUITES:
        with tempfile.TemporaryDirectory() as folder:
            rows = []
            for row in SUITES[name](Path(folder)):
                print(*row.values(), sep="  ", file=sys.stderr, flush=True)
                rows.append(row)
        print(f"\n## {name}\n\n{tabulate(rows, 'keys', 'pipe', disable_numparse=True)}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
