"""How long groups take on a large log: `python experiments/benchmarks/groups.py [EVENTS]`."""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from jester_eval import api
from jester_eval.runs.result import StoredResult


def long_tailed_log(n_events: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a year of clicks with about four for each user, and a table of the users' countries."""
    rng, n_users, n_items = np.random.default_rng(0), n_events // 4, max(n_events // 50, 50)
    users, items = ((size * rng.random(n_events) ** 3).astype(int) for size in (n_users, n_items))
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=n_events), unit="D")
    countries = pd.DataFrame({"user": np.arange(n_users), "country": rng.choice(list("ABCDEFGHIJKL"), n_users)})
    return pd.DataFrame({"user": users, "item": items, "date": dates}), countries


def timed(label: str, work: Callable[..., object], *arguments: object) -> None:
    began = time.process_time()
    work(*arguments)
    print(f"{label:<24}{time.process_time() - began:6.2f} s of CPU")


def main(n_events: int) -> None:
    log, countries = long_tailed_log(n_events)
    ratings = api.from_frame(log, users=countries, feedback="implicit")
    split = {"name": "time", "folds": 4}
    with tempfile.TemporaryDirectory() as folder:
        timed(
            "run and baselines", lambda: api.evaluate(ratings, "item_knn", split, top_n=[1, 3, 5, 10, 20], out=folder)
        )
        board = api.Leaderboard([StoredResult(Path(folder).joinpath)])
        timed("leaderboard", str, board)
        for by in ("history", "item_popularity", "fold", "user.country"):
            timed(f"by={by}", lambda by: str(board.by(by)), by)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
