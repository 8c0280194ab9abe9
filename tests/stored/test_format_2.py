"""What release 0.2.0 stored must open in every later one. Never write the files in format_2/ again."""

from pathlib import Path

import pandas as pd
import pytest

from jester_eval import api
from jester_eval.runs.result import StoredResult
from jester_eval.splits import SplitFile

STORED = Path(__file__).with_name("format_2")


def test_a_run_s_lists_are_tested_beside_a_new_run_s_reported_and_refitted(cli, run_id):
    cli("data=file data.path=ratings.csv split=file split.path=folds.csv model=bias top_n=[1] good_rating=4")
    assert "not tested" not in cli("compare metric=ndcg_at_1 out=table.csv").out
    # Users u1, u2 and u5 have a good held-out rating, and only u2's comes first.
    assert pd.read_csv("table.csv", index_col="model")["ndcg_at_1"]["item_mean"] == pytest.approx(1 / 3)
    assert "2 runs" in cli("report").out
    assert "Left out" not in cli("compare by=fold").out
    assert "recommenderlab" in cli("compare").out  # The old run's precision is still shown, under its own name.
    assert "3.00" in cli(f"recommend run={run_id} user=u6").out


def test_a_split_file_keeps_its_validation_rows():
    ratings = api.load("file", path=STORED / "ratings.csv")
    folds = SplitFile(path=STORED / "folds.csv").split(ratings)
    held = [ratings.subset(fold.validation) for fold in folds]
    assert [(part.user_ids[part.users[0]], part.item_ids[part.items[0]], len(part)) for part in held] == [
        ("u6", "j1", 1),
        ("u6", "j2", 1),
    ]


def test_a_metric_whose_meaning_changed_is_read_under_another_name(cli, run_id):
    cli("data=file data.path=ratings.csv split=file split.path=folds.csv model=bias top_n=[1] good_rating=4")
    assert "this precision@1: item_mean" in cli("compare metric=precision_at_1").out
    cli("compare metric=recommenderlab_precision_at_1 out=table.csv")
    old = pd.read_csv("table.csv", index_col="model").loc["item_mean"]
    assert old["recommenderlab_precision_at_1"] == pytest.approx(1 / 5)
    assert old["recommenderlab_precision_at_1_ci_high"] == pytest.approx(0.7497080852137166)  # As it was stored.
    assert StoredResult((STORED / "run").joinpath).metrics["hit_rate_at_1_ci_high"] == 1  # It was stored as 1.23.


def test_a_run_has_the_groups_that_its_files_allow(cli, run_id):
    cli("compare by=fold out=folds_table.csv")
    assert pd.read_csv("folds_table.csv")["rmse"].tolist() == pytest.approx([1.7976321874848264, 1.7760951238289264])
    cli("compare by=fold metric=hit_rate_at_1 out=folds_table.csv")
    assert pd.read_csv("folds_table.csv").eval("users * hit_rate_at_1").sum() == 1
    for by in ("history", "item_popularity"):  # A split file may leave ratings unused, so neither can be worked out.
        assert "Run them again" in cli(f"compare by={by}", status=1).err
