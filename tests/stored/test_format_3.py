"""What release 0.3.0 stored must open in every later one. Never write the files in format_3/ again."""

from pathlib import Path

import pandas as pd
import pytest

from jester_eval import api
from jester_eval.splits import SplitFile

STORED = Path(__file__).with_name("format_3")


def test_a_run_is_ranked_with_its_baselines_grouped_reported_and_refitted(cli, run_id):
    cli("compare out=table.csv")
    # x and z take their most frequent item again, and y does not. Only z takes the most popular item, B.
    hit_rates = pd.read_csv("table.csv", index_col="model")["hit_rate_at_1"]
    assert hit_rates[["buy_again", "most_popular (baseline)"]].tolist() == pytest.approx([2 / 3, 1 / 3])
    assert "buy_again" in cli("compare by=history").out and "Wrote" in cli("report").out
    assert cli(f"recommend run={run_id} user=y n=1").out.splitlines()[2].split()[1] == "C"


def test_a_split_file_gives_each_repeat_its_own_role():
    clicks = api.load("file", path=STORED / "log.csv", feedback="implicit")
    (fold,) = SplitFile(path=STORED / "folds.csv").split(clicks, repeats=True)
    assert fold.train.matrix().toarray().tolist() == [[2, 1, 0], [0, 1, 2], [0, 1, 0]]
    assert fold.test.matrix().toarray().tolist() == [[1, 0, 1], [1, 0, 0], [0, 1, 0]]


def test_a_saved_model_keeps_its_events_and_allows_repeats():
    saved = api.load_model(STORED / "model")
    assert saved.ratings.item_ids[saved.ratings.history.items_of(0)].tolist() == [*"AABAC"]
    assert saved.recommend("x", n=1)["item"].tolist() == ["A"]
