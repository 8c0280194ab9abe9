"""The accurate models against the published records and myFM, on large data, and on items that nobody has rated."""

import json
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from measure import HERE, PEERS, Row, measure, verdict
from scale import sparse

from jester_eval import api
from jester_eval.splits import SplitFile

EMBEDDING = "Xenova/all-MiniLM-L6-v2"
U1_RECORD = 0.8889
"""Published for GLocal-K (Han and others, 2021). myFM lands near it, by its seed."""
PAIRS = (
    ("MovieLens 100K u1", "ml-100k/u1.base", "ml-100k/u1.test", 0.881),
    ("Douban", "douban/train.csv.gz", "douban/test.csv.gz", 0.716),
    ("FilmTrust", "filmtrust/train.csv.gz", "filmtrust/test.csv.gz", 0.768),
)
_ONE_FOLD = """
from jester_eval import api
from jester_eval.splits import Holdout
print("rmse", api.evaluate(api.load("file", path="ratings.parquet"), "bayes", Holdout(repeats=1)).metrics["rmse"])
"""


def rows(folder: Path) -> Iterator[Row]:
    """The sparse data and the reference split lie beside the folder that JESTER_EVAL_DATA names."""
    root = Path(os.environ["JESTER_EVAL_DATA"]).resolve().parent
    yield from _beside_myfm(root / "sparse/ml-100k", folder)
    yield from _accuracy(root)
    yield from _unrated_items()
    yield _ten_million(folder)


def _beside_myfm(data: Path, folder: Path) -> Iterator[Row]:
    def trials(python: str | Path, name: str) -> list[dict[str, Any]]:
        output = measure([python, HERE / "contenders/fm.py", data, name], folder).output
        return list(map(json.loads, re.findall(r"^result (.*)", output, re.MULTILINE)))

    peers = [trial for name in ("regression", "probit") for trial in trials(PEERS / "python/bin/python", name)]
    for trial in peers:
        yield _row("MovieLens 100K u1", f"myFM, {trial['setting']}", trial["rmse"], trial["seconds"])
    peer, ours = min(peers, key=lambda trial: trial["rmse"]), trials(sys.executable, "bayes")
    goal = min(peer["rmse"], U1_RECORD)
    first = next((trial for trial in ours if trial["rmse"] <= goal), ours[-1])
    met = first["rmse"] <= goal and first["seconds"] <= peer["seconds"] / 10
    target = f"{goal:.4f} in a tenth of myFM's time: {verdict(met)}"
    yield _row("MovieLens 100K u1", f"`bayes`, {first['setting']}", first["rmse"], first["seconds"], target)


def _accuracy(root: Path) -> Iterator[Row]:
    for title, train, test, most in PAIRS:
        ratings = api.load("file", path=root / "sparse" / train, test=root / "sparse" / test)
        for model in ("gaussian", "bayes", "best"):
            yield _evaluated(title, ratings, model, "fixed", most_rmse=most if model == "best" else None)
    files = {"path": "u1.base", "test": "u1.test", "users": "u.user", "items": "u.item"}
    ratings = api.load("file", **{key: root / "sparse/ml-100k" / name for key, name in files.items()})
    yield _evaluated("MovieLens 100K u1, with features", ratings, "bayes", "fixed")
    yield _evaluated("MovieLens 100K u1, with features", ratings, "bayes", "fixed", most_rmse=0.868, use_time=True)
    reference = SplitFile(path=root / "reference/given15-split.csv.gz")
    for model in ("gaussian", "bayes", "best"):
        most = 4.243 if model == "best" else None
        yield _evaluated("Jester, the reference split", "jester5k_2016", model, reference, most_rmse=most)
    yield _evaluated("`jester5k`", "jester5k", "best", "given15", most_seconds=10)


def _unrated_items() -> Iterator[Row]:
    title, ratings = "`jester1`, unrated items", api.load("jester1")
    for model in ("bias", "gaussian", "content_svd"):
        yield _evaluated(title, ratings, model, "items")
    yield _evaluated(title, ratings, "content", "items", most_rmse=4.48)
    yield _evaluated(title, ratings, "content", "items", most_rmse=4.44, embedding=EMBEDDING)


def _ten_million(folder: Path) -> Row:
    ratings, _ = sparse(100_000)
    ratings.to_parquet(folder / "ratings.parquet")
    run = measure([sys.executable, "-c", _ONE_FOLD], folder)
    rmse = float(re.findall(r"^rmse (.*)", run.output, re.MULTILINE)[0])
    target = f"300 s and 4 GB: {verdict(run.seconds < 300 and run.peak_bytes < 4e9)}, in {run.memory}"
    return _row(f"{len(ratings) / 1e6:.1f}M generated ratings, one fold", "`bayes`", rmse, run.seconds, target)


def _evaluated(
    title: str,
    data: api.Data,
    model: str,
    split: str | SplitFile,
    most_rmse: float | None = None,
    most_seconds: float | None = None,
    **settings: Any,
) -> Row:
    metrics = api.evaluate(data, {"name": model, **settings}, split).metrics
    rmse, seconds = metrics["rmse"], metrics["fit_seconds"] + metrics["predict_seconds"]
    targets = [f"{most_rmse}: {verdict(rmse <= most_rmse)}"] if most_rmse else []
    targets += [f"{most_seconds} s: {verdict(seconds <= most_seconds)}"] if most_seconds else []
    label = " ".join([model, *(f"model.{key}={value}" for key, value in settings.items())])
    return _row(title, f"`{label}`", rmse, seconds, ", ".join(targets))


def _row(data: str, model: str, rmse: float, seconds: float, target: str = "") -> Row:
    return {"data": data, "model": model, "RMSE": f"{rmse:.4f}", "seconds": f"{seconds:.3g}", "target": target}
