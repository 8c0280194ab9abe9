"""The usual baselines for lists: the speed of ours beside irspack's and implicit's, and whether each one learns."""

import os
import re
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import scipy.sparse
from measure import HERE, PEERS, Row, measure, verdict

from jester_eval import api

OURS = "jester_eval"
SHARED = Path(os.environ.get("JESTER_EVAL_DATA", ".")).resolve().parent
TIMES_FASTER = 2
CORNAC_MODELS = ("cornac_bpr", "cornac_vaecf", "cornac_gru4rec", "cornac_sasrec", "cornac_bert4rec")


def speed(folder: Path) -> Iterator[Row]:
    """Time the fits on real ratings, and on long-tailed logs of one million and ten million events."""
    movies = api.load("file", path=SHARED / "sparse/ml-100k/u.data")
    yield from _race("MovieLens 100K", movies.matrix(np.ones(len(movies))), folder, with_irspack_slim=True)
    yield from _race("1 million events, 20,000 items", _generated(20_000, 20_000, 1_000_000), folder)
    yield from _race("10 million events, 100,000 items", _generated(300_000, 100_000, 10_000_000), folder)


def accuracy(folder: Path) -> Iterator[Row]:
    """Score each model with its defaults on each LastFM user's last artist. Cornac's models need their extra."""
    plays = api.load("file", path=SHARED / "events/lastfm.txt", layout="sequences", feedback="implicit")
    for name in (
        "most_popular",
        "ease",
        "item_knn",
        "rp3beta",
        "slim",
        *(CORNAC_MODELS if find_spec("cornac") else ()),
    ):
        metrics = api.evaluate(plays, name, "last").metrics
        ndcg, popular = metrics["ndcg_at_10"], metrics["most_popular.ndcg_at_10"]
        target = "" if name == "most_popular" else f"most_popular's: {verdict(ndcg > popular)}"
        yield {
            "model": name,
            "nDCG@10": f"{ndcg:.4f}",
            "fit seconds": f"{metrics['fit_seconds']:.3g}",
            "target": target,
        }


def _race(data: str, likes: scipy.sparse.csr_array, folder: Path, with_irspack_slim: bool = False) -> Iterator[Row]:
    scipy.sparse.save_npz(folder / "likes.npz", likes, compressed=False)

    def fit(library: str, model: str) -> tuple[float, Row]:
        python = sys.executable if library == OURS else PEERS / "python/bin/python"
        run = measure([python, HERE / "contenders/item_tables.py", library, model, folder / "likes.npz"], folder, 300)
        seconds = np.inf if run.stopped else float(re.findall(r"^seconds (\S+)", run.output, re.MULTILINE)[0])
        row = {"data": data, "library": library, "model": model, "seconds": run.stopped or f"{seconds:.3g}"}
        return seconds, row | {"peak memory": run.memory, "target": ""}

    of_implicit, row = fit("implicit", "item_knn")
    yield row
    for model in ("item_knn", "rp3beta"):
        (of_irspack, peer_row), (ours, row) = fit("irspack", model), fit(OURS, model)
        ratio = min(of_implicit, of_irspack) / ours
        yield from (peer_row, row | {"target": f"{ratio:.1f}x, for {TIMES_FASTER}x: {verdict(ratio >= TIMES_FASTER)}"})
    if with_irspack_slim:  # It regresses each item on all others, which takes too long on the large logs.
        yield fit("irspack", "slim")[1]
    yield fit(OURS, "slim")[1]


def _generated(n_users: int, n_items: int, n_events: int) -> scipy.sparse.csr_array:
    """Draw events at random, with a long tail of both users and items."""
    random = np.random.default_rng(0)
    activity, popularity = random.lognormal(size=n_users), random.permutation(1 / (np.arange(n_items) + 50))
    cells = [random.choice(len(p), n_events, p=p / p.sum()).astype(np.int32) for p in (activity, popularity)]
    return scipy.sparse.csr_array((np.ones(n_events), cells), shape=(n_users, n_items)).sign()
