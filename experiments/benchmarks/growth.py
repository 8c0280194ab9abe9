"""Each feature on long-tailed, dated ratings, at a usual size and at ten times that."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from commands import command
from measure import Measurement, Row, measure

DATA = "data=file data.path=ratings.csv"
TIMED = f"{DATA} split=time good_rating=4"
WORK = {
    "`inspect split=time`, with titles": f"inspect {DATA} split=time data.items=items.csv",
    "`split=last`, `gaussian`": f"{DATA} split=last",
    "`split=ask`, `gaussian`": f"{DATA} split=ask",
    "`bayes`": f"{TIMED} model=bayes",
    "`best`": f"{TIMED} model=best",
    "`content`, `split=items`": f"{DATA} data.items=items.csv split=items model=content",
    "`predictions`": f"{TIMED} model=predictions model.path=answers.csv",
    "`experiment=tuned`": f"{TIMED} experiment=tuned",
    "clicks, `implicit_als`": f"{DATA} data.feedback=implicit split=time model=implicit_als",
    "`experiment=lists`": f"{TIMED} data.items=items.csv experiment=lists",
    "`report`": "report",
    "`recommend run=best out=`": "recommend run=best out=lists.csv",
}
_API = """
import pandas as pd
from jester_eval import api
frame = pd.read_csv("ratings.csv")
print(api.compare(frame, ["bias", "als"], "time", metric="ndcg_at_10", good_rating=4))
print(api.fit(frame, "als").lists())
"""


def rows(folder: Path) -> Iterator[Row]:
    small, large = (dict(_measured(size, folder / str(size))) for size in (100_000, 1_000_000))
    for work, run in large.items():
        times = {"100,000 ratings": f"{small[work].seconds:.3g} s", "1 million": run.stopped or f"{run.seconds:.3g} s"}
        yield {"work": work, **times, "peak memory": run.memory}


def _measured(size: int, folder: Path) -> Iterator[tuple[str, Measurement]]:
    folder.mkdir()
    ratings, items = long_tailed(size)
    ratings.to_csv(folder / "ratings.csv", index=False)
    command(f"split {DATA} split=time out=split.csv", folder)
    held_out = pd.read_csv(folder / "split.csv").query("role == 'test'")
    held_out[["fold", "user", "item"]].assign(prediction=3.5).to_csv(folder / "answers.csv", index=False)
    items.to_csv(folder / "items.csv", index=False)
    for work, line in WORK.items():
        yield work, command(line, folder)
    yield "the API: compare by nDCG, then every user's list", measure([sys.executable, "-c", _API], folder)


def long_tailed(size: int, n_items: int | None = None, patterns: bool = False) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Two thirds of the users have one rating. There is an item for every 50 ratings, and users stay for months.

    Users pick items by popularity alone, unless the log has `patterns`.
    """
    rng, n_items = np.random.default_rng(1), n_items or size // 50
    counts = rng.zipf(2.1, size).clip(max=500)
    counts = counts[: np.searchsorted(counts.cumsum(), size)]
    users, popularity = np.repeat(np.arange(len(counts)), counts), 1 / (np.arange(n_items) + 20)
    items = rng.choice(n_items, len(users), p=popularity / popularity.sum())
    tastes, traits = rng.normal(0, 0.5, (len(counts), 5)), rng.normal(0, 0.5, (n_items, 5))
    days = rng.integers(3000, size=len(counts))[users] + rng.exponential(200, len(users)).astype(int)
    if patterns:
        days = days[np.lexsort((days, users))]
        items = _with_patterns(users, items, n_items)
    liking = 3.7 + tastes[users, 0] + traits[items, 0] + np.vecdot(tastes[users, 1:], traits[items, 1:])
    stars = (liking + rng.normal(0, 0.7, len(users))).round().clip(1, 5).astype(int)
    ratings = pd.DataFrame({"user": users, "item": items, "rating": stars, "date": np.datetime64("2012-01-01") + days})
    words = np.array(["".join(letters) for letters in rng.choice(list("abcdefghijklmnop"), (3000, 6))])
    titles = pd.DataFrame({"item": range(n_items), "title": map(" ".join, rng.choice(words, (n_items, 4)))})
    return ratings.drop_duplicates(["user", "item"]), titles.assign(genre=rng.choice(words[:12], n_items))


def _with_patterns(users: np.ndarray, items: np.ndarray, n_items: int) -> np.ndarray:
    """Move half of the events to their user's favourite genre, and make a fifth a sequel of the event before."""
    rng, n_genres = np.random.default_rng(2), 50
    favourites = rng.integers(n_genres, size=users[-1] + 1)[users]
    items = np.where(rng.random(len(items)) < 0.5, items - items % n_genres + favourites, items)
    is_sequel = (rng.random(len(items)) < 0.2) & (users == np.roll(users, 1))
    return np.where(is_sequel, np.roll(items, 1) + n_genres * rng.integers(1, 4, len(items)), items) % n_items
