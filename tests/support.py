"""Small data and real processes, for the tests of every layer."""

import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from jester_eval.common import catalog
from jester_eval.data import Ratings
from jester_eval.evaluation.lists import top_lists
from jester_eval.models.query import Candidates, Query, pairs_of

ROOT = Path(__file__).resolve().parents[1]
SMALL = "data=file data.path=small.csv data.scale=[-10,10]"
COMMAND = [sys.executable, "-m", "jester_eval"]
_ = np.nan
MODELS = [name for name in catalog.names("model") if name != "predictions" and not name.startswith("cornac")]
"""The models that need neither a file nor PyTorch."""


def from_matrix(rows, scale=(-10, 10)):
    """Users u1, u2... by items j1, j2..., with NaN for not rated."""
    matrix = np.array(rows, dtype=float)
    users, items = np.nonzero(~np.isnan(matrix))
    ids = ([f"{letter}{n + 1}" for n in range(size)] for letter, size in zip("uj", matrix.shape, strict=True))
    return Ratings.from_codes(users, items, matrix[users, items], *ids, scale)


def random_ratings(n_users=120, n_items=30, density=0.8, seed=0):
    rng = np.random.default_rng(seed)
    tastes = rng.normal(size=(n_users, 3)) @ rng.normal(size=(3, n_items))
    matrix = 1.5 * tastes + rng.normal(0, 2, (n_users, 1)) + rng.normal(0, 1.5, n_items) + rng.normal(size=tastes.shape)
    matrix[rng.random(matrix.shape) > density] = np.nan
    return from_matrix(np.clip(matrix, -9.9, 9.9) + rng.uniform(-0.1, 0.1, matrix.shape))


def dated(ratings, seed=0):
    """With a random day of 2020 for each rating, so that many share a time."""
    return replace(
        ratings, times=1_577_836_800 + 86_400.0 * np.random.default_rng(seed).integers(366, size=len(ratings))
    )


def random_log(n_users=40, n_items=25, n_events=500, days=60, drift=0.0, seed=0):
    """Rows of user, item and time, with repeats. The most popular item moves on by `drift` items a day."""
    rng = np.random.default_rng(seed)
    seconds, odds = rng.choice(days * 86_400, n_events, replace=False), 1 / np.arange(2, n_items + 2)
    items = (drift * seconds // 86_400 - rng.choice(n_items, n_events, p=odds / odds.sum())).astype(int) % n_items
    ids = {"user": [f"u{n + 1}" for n in rng.integers(n_users, size=n_events)], "item": [f"j{n + 1}" for n in items]}
    return pd.DataFrame(ids | {"time": pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "s")})


any_ratings = st.builds(
    random_ratings, st.integers(20, 50), st.integers(12, 20), st.floats(0.7, 1), st.integers(0, 10**6)
)


def as_frame(ratings):
    ids = {"user": ratings.user_ids[ratings.users], "item": ratings.item_ids[ratings.items]}
    return pd.DataFrame(ids | {"rating": ratings.values})


def predict_fold(model, fold):
    train = fold.train if model.folds_in else fold.train_and_given
    return model.fit(train).predict(fold.given, fold.test.users, fold.test.items)


def predict_new_user(model, train, given_row):
    """The model's answers for one new user's unrated items."""
    both = from_matrix([*train, given_row])
    is_new = both.users == len(train)
    items = np.flatnonzero(np.isnan(given_row))
    return model.fit(both.subset(~is_new)).predict(both.subset(is_new), np.full(len(items), len(train)), items)


def lists_of(model, given, users, n, seed, allowed=None, excluded=None, among=None):
    """A fitted model's lists. `excluded` and `among` are Ratings."""
    pairs = [None if each is None else pairs_of(each) for each in (excluded, among)]
    return top_lists(model, Query(given, users, None, Candidates(False, allowed, *pairs)), n, seed)


def write_small_data(folder):
    ratings = dated(random_ratings())
    as_frame(ratings).to_csv(folder / "small.csv", index=False)
    as_frame(ratings).assign(date=pd.to_datetime(ratings.times, unit="s")).to_csv(folder / "dated.csv", index=False)
    topics = ["doctor hospital nurse", "lawyer judge court", "engineer bridge computer"]
    texts = [f"{topics[n % 3]} {topics[n % 2].split()[0]}" for n in range(30)]
    pd.DataFrame({"item": [f"j{n + 1}" for n in range(30)], "text": texts}).to_csv(folder / "texts.csv", index=False)


def stored_runs(uri="sqlite:///mlflow.db"):
    """Oldest first, read with MLflow's own client."""
    from mlflow import MlflowClient

    if uri.startswith("sqlite:///"):
        uri = f"sqlite:///{Path(uri.removeprefix('sqlite:///')).resolve()}"
    client = MlflowClient(uri)
    return client.search_runs([e.experiment_id for e in client.search_experiments()], order_by=["start_time"])


def start(arguments, **options):
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen([*COMMAND, *arguments.split()], **output | options)


def finish(process, status=0):
    output = process.communicate(timeout=300)[0]
    assert process.returncode == status, output
    return output


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.05)


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def write_own_model(folder, name, body):
    """A module and its YAML file in `folder`, for --config-dir. `body` is the inside of the class."""
    (folder / "model").mkdir(parents=True, exist_ok=True)
    (folder / "model" / f"{name}.yaml").write_text(f"_target_: {name}.Own\n")
    header = "import os, pathlib, time\nfrom jester_eval.models import Bias\n\nclass Own(Bias):\n"
    (folder / f"{name}.py").write_text(header + body)
    sys.modules.pop(name, None)


WAITING_FIT = """
    def fit(self, train):
        with open(os.environ["MEETING"] + "/fitting", "a") as log:
            print(os.getpid(), file=log)
        while not pathlib.Path(os.environ["MEETING"], "go").exists():
            time.sleep(0.02)
        return super().fit(train)
"""
