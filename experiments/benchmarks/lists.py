"""Top-ten lists beside irspack's and implicit's, and what tuning costs when its variants share work."""

import json
import os
import re
import sys
import time
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import scipy.sparse
from measure import HERE, PEERS, Row, measure, verdict

from jester_eval import api
from jester_eval.data import Ratings
from jester_eval.models import as_model
from jester_eval.splits import Fold, Given, RatingFolds
from jester_eval.splits.split import TEST, TRAIN

OURS = "jester_eval"
R_DATA = PEERS / "r/lib/R/library/recommenderlab/data"
COLUMNS = ("work", "library", "model", "seconds", "nDCG@10", "peak memory", "target")
RANKERS = ("most_popular", "ease", "implicit_als", "best_list")
TUNED = {
    "neighbours": (range(10, 101, 10), ["item_cf_centered", "ibcf", "user_cf", "user_cf_biased", "ubcf"]),
    "rank": ([2, 4, 6, 8, 10, 12, 15, 20, 25, 35], ["svd", "svd_imputed", "svd_ridge", "svd_biased"]),
}


def rows(folder: Path) -> Iterator[Row]:
    for suite in (speed, accuracy, tuning):
        for row in suite(folder):
            yield {column: row.get(column, "") for column in COLUMNS}


def speed(folder: Path) -> Iterator[Row]:
    _write(_known_users(_generated(20_000, 10_000)), folder)
    yield from _race("20,000 users x 10,000 items: lists", "factors", ["implicit", "irspack"], 2, folder)
    yield from _race("20,000 users x 10,000 items: fit and lists", "ease", ["irspack"], 1, folder)
    _write(_known_users(_movielense()), folder)
    yield from _race("MovieLense: fit and lists", "ease", ["irspack"], 1, folder)

    _write(_known_users(_generated(100_000, 60_000)), folder)
    row, found = _run("100,000 users x 60,000 items: lists", OURS, "factors", folder)
    yield row | {"target": f"15 s: {verdict(found['seconds'] < 15)}"}
    _write(_known_users(_generated(20_000, 50_000)), folder)
    row, found = _run("20,000 users x 50,000 items: fit and lists", OURS, "best_list", folder)
    yield row | {"target": f"8 GB: {verdict(found['peak'] < 8e9)}"}


def accuracy(folder: Path) -> Iterator[Row]:
    """Our models have their defaults. The peer is the best of irspack's EASE, RP3beta and iALS on validation data."""
    jester, movies = replace(api.load("jester5k"), good_rating=5), _movielense()
    clicks = api.load("file", path=R_DATA / "MSWeb.rda", feedback="implicit")
    known = {"jester5k": jester, "MSWeb": replace(clicks, good_rating=1), **_pairs()}
    contests = [(f"{name}, known users", ratings, _known_users) for name, ratings in known.items()]
    contests += [(f"{name}, given 15", r, _new_users) for name, r in {"jester5k": jester, "MovieLense": movies}.items()]
    for work, ratings, first_fold in contests:
        fold = first_fold(ratings)
        _write(fold, folder)
        _write(first_fold(replace(fold.train.compact(), in_test_file=None)), folder / "validation")
        row, peer = _run(work, "irspack", "tuned", folder)
        yield row | {"nDCG@10": f"{peer['ndcg']:.3f}"}
        for name in RANKERS:
            row, ours = _run(work, OURS, name, folder)
            target = f"the peer's: {verdict(ours['ndcg'] >= peer['ndcg'])}" if name == "best_list" else ""
            yield row | {"nDCG@10": f"{ours['ndcg']:.3f}", "target": target}


def tuning(folder: Path) -> Iterator[Row]:
    """Ten values together, against the mean of their ten separate fits. Each time is the least of three."""
    for data, ratings in (("jester5k", api.load("jester5k")), ("MovieLense", _movielense())):
        fold = _new_users(ratings)
        train, cells = fold.train, (fold.given, fold.test.users, fold.test.items)
        for setting, (values, names) in TUNED.items():
            for name in names:
                variants, shared, separate = [as_model({"name": name, setting: value}) for value in values], [], []
                for _ in range(3):
                    shared.append(_seconds(variants[0].predict_variants(variants, train, *cells)))
                    separate.append(_seconds(variant.fit(train).predict(*cells) for variant in variants))
                fits = len(variants) * min(shared) / min(separate)
                row = {"work": f"{data}: 10 values of `{setting}`", "library": OURS, "model": name}
                yield row | {"seconds": f"{min(shared):.3g}", "target": f"{fits:.1f} fits, for 3: {verdict(fits < 3)}"}


def _seconds(predictions: Iterator[np.ndarray]) -> float:
    began = time.perf_counter()
    for _ in predictions:
        pass
    return time.perf_counter() - began


def _race(work: str, model: str, peers: list[str], times_faster: int, folder: Path) -> Iterator[Row]:
    results = [_run(work, peer, model, folder) for peer in peers]
    yield from (row for row, _ in results)
    row, ours = _run(work, OURS, model, folder)
    ratio = min(found["seconds"] for _, found in results) / ours["seconds"]
    target = f"{ratio:.1f}x, for {times_faster}x: {verdict(ratio >= times_faster)}"
    if "added" in ours:
        target += f"; adds {ours['added'] / 1e6:.0f} MB, for 300: {verdict(ours['added'] < 300e6)}"
    yield row | {"target": target}


def _run(work: str, library: str, model: str, folder: Path) -> tuple[Row, dict[str, float]]:
    python = sys.executable if library == OURS else PEERS / "python/bin/python"
    run = measure([python, HERE / "contenders/lists.py", library, model, folder], folder)
    found = {key: float(value) for key, value in re.findall(r"^(seconds|ndcg|added) (\S+)", run.output, re.MULTILINE)}
    label = " ".join([model, *re.findall(r"^chose (\S+)", run.output, re.MULTILINE)])
    row = {"work": work, "library": library, "model": label, "seconds": f"{found['seconds']:.3g}"}
    return row | {"peak memory": run.memory}, found | {"peak": run.peak_bytes}


def _write(fold: Fold, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    good = fold.ratings.liked_from
    parts = {"train": fold.train, "given": fold.given, "liked": fold.test.subset(fold.test.values >= good)}
    for name, part in parts.items():
        scipy.sparse.save_npz(folder / name, part.matrix(part.values - good), compressed=False)
    (folder / "task.json").write_text(json.dumps(asdict(fold.task)))
    (folder / "implicit").unlink(missing_ok=True)
    if fold.ratings.implicit:
        (folder / "implicit").touch()


def _known_users(ratings: Ratings) -> Fold:
    if ratings.in_test_file is None:
        return next(iter(RatingFolds(folds=5).split(ratings)))
    return Fold(ratings, np.where(ratings.in_test_file, TEST, TRAIN))


def _new_users(ratings: Ratings) -> Fold:
    return next(iter(Given(given=15).split(ratings)))


def _movielense() -> Ratings:
    return api.load("file", path=R_DATA / "MovieLense.rda", good_rating=4)


def _pairs() -> dict[str, Ratings]:
    """The published train and test pairs, if they lie where the tests look for them."""
    sparse = Path(os.environ.get("JESTER_EVAL_DATA", ".")).resolve().parent / "sparse"
    pairs = {
        "MovieLens 100K u1": ("ml-100k/u1.base", "ml-100k/u1.test", 4),
        "Douban": ("douban/train.csv.gz", "douban/test.csv.gz", 4),
        "FilmTrust": ("filmtrust/train.csv.gz", "filmtrust/test.csv.gz", 3),
    }
    return {
        name: api.load("file", path=sparse / train, test=sparse / test, good_rating=good)
        for name, (train, test, good) in pairs.items()
        if (sparse / train).exists()
    }


def _generated(n_users: int, n_items: int) -> Ratings:
    """About 55 random stars a user, on a long tail of items."""
    rng, popularity = np.random.default_rng(0), 1 / (np.arange(n_items) + 50)
    items = rng.choice(n_items, 56 * n_users, p=popularity / popularity.sum())
    users, items = np.divmod(np.unique(rng.integers(n_users, size=len(items)) * n_items + items), n_items)
    ids = (list(map(str, range(size))) for size in (n_users, n_items))
    ratings = Ratings.from_codes(users, items, rng.integers(1, 6, len(users)).astype(float), *ids, (1, 5))
    return replace(ratings, good_rating=3)
