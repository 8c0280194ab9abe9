"""One user's list, similar items and a served model, beside implicit."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import requests
import scipy
from baselines import SHARED
from growth import long_tailed
from implicit.cpu.als import AlternatingLeastSquares
from measure import Row, verdict

from jester_eval import api
from jester_eval.data import Ratings
from jester_eval.models.kernels.blocks import serial_blas

RATING_MODELS = ("als", "svd_ridge", "gaussian")
MOST_MILLISECONDS = dict.fromkeys(("ease", "item_knn", "implicit_als", *RATING_MODELS), 1) | {"best_list": 3}
REQUESTS = 300


def rows(folder: Path) -> Iterator[Row]:
    for size, n_items in ((100_000, 2_000), (1_000_000, 2_000), (1_000_000, 20_000)):
        frame = long_tailed(size, n_items)[0]
        clicks = api.from_frame(frame.drop(columns="rating"), feedback="implicit")
        shape = f"{clicks.n_users:,} users, {clicks.n_items:,} items"
        peer, matrix = _fitted_peer(clicks)
        users = np.random.default_rng(0).integers(clicks.n_users, size=REQUESTS)
        yield _row(f"one list, {shape}", "implicit's ALS", _median_seconds(_peer_list(peer, matrix), users))
        for name, most in MOST_MILLISECONDS.items():
            loaded = _saved_and_loaded(frame if name in RATING_MODELS else clicks, name, folder)
            seconds = _median_seconds(loaded.recommend, clicks.user_ids[users])
            yield _row(f"one list, {shape}", f"`{name}`", seconds, f"{most} ms: {verdict(seconds < most / 1000)}")
        yield from _similar_items(clicks, peer, shape)
    clicks = api.from_frame(long_tailed(2_000_000, 60_000)[0].drop(columns="rating"), feedback="implicit")
    yield from _similar_items(clicks, _fitted_peer(clicks)[0], f"{clicks.n_items:,} items")
    yield from _reranked(folder)
    yield from _served(folder)


def _reranked(folder: Path) -> Iterator[Row]:
    """Time `best_list` on real logs too. On generated ones without patterns, it skips its reranker."""
    logs = {
        "Beauty": api.load("file", path=SHARED / "events/beauty.txt", layout="sequences"),
        "Online Retail": api.load("file", path=SHARED / "events/online-retail.csv.gz", feedback="implicit"),
    }
    for name, log in logs.items():
        loaded = _saved_and_loaded(log, "best_list", folder)
        assert loaded.predictor.model.facts()["uses_reranker"]
        seconds = _median_seconds(loaded.recommend, log.user_ids[:REQUESTS])
        yield _row(f"one list, {name}", "`best_list`", seconds, f"3 ms: {verdict(seconds < 0.003)}")


def _saved_and_loaded(data: api.Data, model: str, folder: Path) -> api.Recommender:
    api.save_model(api.fit(data, model), folder / "model")
    return api.load_model(folder / "model")


def _fitted_peer(clicks: Ratings) -> tuple[AlternatingLeastSquares, scipy.sparse.csr_matrix]:
    matrix = scipy.sparse.csr_matrix(clicks.matrix(np.ones(len(clicks), np.float32)))
    with serial_blas():
        peer = AlternatingLeastSquares(factors=64, iterations=3, random_state=0)
        peer.fit(matrix, show_progress=False)
    return peer, matrix


def _peer_list(peer: AlternatingLeastSquares, matrix: scipy.sparse.csr_matrix) -> Callable[[int], Any]:
    return lambda user: peer.recommend(user, matrix[user], N=10)


def _similar_items(clicks: Ratings, peer: AlternatingLeastSquares, shape: str) -> Iterator[Row]:
    """Ten for every item, from 64 factors on both sides. The peer gets its better setting of BLAS's threads."""
    ours, items, work = api.fit(clicks, "implicit_als"), np.arange(clicks.n_items), f"all similar items, {shape}"
    theirs = _median_seconds(lambda _: peer.similar_items(items, N=11), range(3))
    with serial_blas():
        theirs = min(theirs, _median_seconds(lambda _: peer.similar_items(items, N=11), range(3)))
    seconds = _median_seconds(lambda _: ours.similar(n=10), range(3))
    yield _row(work, "implicit's ALS", theirs)
    yield _row(work, "`implicit_als`", seconds, f"{theirs / seconds:.1f}x, for 2x: {verdict(theirs > 2 * seconds)}")


def _served(folder: Path) -> Iterator[Row]:
    """One client asks `mlflow models serve` for one user's top ten, again and again."""
    clicks = api.from_frame(long_tailed(100_000, patterns=True)[0].drop(columns="rating"), feedback="implicit")
    store = f"sqlite:///{folder / 'mlflow.db'}"
    for name in ("ease", "best_list"):
        uri = api.register(api.evaluate(clicks, name, tracking=store), name, clicks, tracking=store)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = [
            sys.executable,
            "-m",
            "mlflow",
            "models",
            "serve",
            "-m",
            uri,
            "--env-manager",
            "local",
            "-p",
            str(port),
        ]
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"MLFLOW_TRACKING_URI": store, "PATH": path}
        server = psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            seconds = _request_seconds(f"http://127.0.0.1:{port}", clicks.user_ids[:REQUESTS])
        finally:
            for process in (*server.children(recursive=True), server):
                process.kill()
        yield _row("one list from a served model", f"`{name}`", seconds, f"{1 / seconds:.0f} requests a second")


def _request_seconds(address: str, users: Any) -> float:
    with requests.Session() as client:
        for _ in range(600):
            with suppress(requests.ConnectionError):
                client.get(f"{address}/ping")
                break
            time.sleep(0.1)

        def ask(user: str) -> None:
            request = {"dataframe_records": [{"user": user}], "params": {"n": 10}}
            client.post(f"{address}/invocations", json=request).raise_for_status()

        return _median_seconds(ask, users)


def _median_seconds(call: Callable[[Any], Any], arguments: Any) -> float:
    times = []
    for argument in arguments:
        began = time.perf_counter()
        call(argument)
        times.append(time.perf_counter() - began)
    return float(np.median(times))


def _row(work: str, model: str, seconds: float, target: str = "") -> Row:
    return {"work": work, "model": model, "milliseconds": f"{1000 * seconds:.3g}", "target": target}
