"""What release 0.1.0 stored must open in every later one. Never write the files in format_1/ again."""

import json
from pathlib import Path

import pandas as pd
import pytest

from jester_eval import api
from jester_eval.common.settings import Settings, build
from jester_eval.splits import SplitFile

STORED = Path(__file__).with_name("format_1")
ITEM_MEAN_RMSE = ((1 + 2 * 2.5**2 + 2.25**2 + 2**2 + (2**2 + 7**2 + 2 * 4**2) / 9) / 10) ** 0.5


def test_a_run_is_the_best_and_registers_although_its_file_has_times_that_are_now_read(cli, run_id):
    pd.read_csv("ratings.csv").assign(timestamp=lambda rows: 1e9 + rows.index).to_csv("ratings.csv", index=False)
    assert api.load("file", path="ratings.csv").times is not None
    assert "3.00" in cli("recommend run=best user=u6").out
    assert "models:/old/1" in cli("register name=old").out


def test_a_run_s_list_metrics_rank_but_are_not_tested(cli, project, run_id):
    (folder,) = project.glob("old/*/artifacts")
    record, metrics = (json.loads((folder / name).read_text()) for name in ("run.json", "metrics.json"))
    record["config"] |= {"top_n": [1], "good_rating": 4.0}
    (folder / "run.json").write_text(json.dumps(record))
    (folder / "metrics.json").write_text(json.dumps(metrics | {"ndcg_at_1": 0.001}))
    cli("-m data=file data.path=ratings.csv split=file split.path=folds.csv model=bias top_n=[1] good_rating=4")
    table = cli("compare metric=ndcg_at_1").out
    assert "not tested" in table and "kept no list metrics by user. Run item_mean again" in table


def test_a_run_is_ranked_beside_a_new_one_reported_and_refitted(cli, run_id):
    cli("data=file data.path=ratings.csv split=file split.path=folds.csv model=bias")
    assert cli("compare out=table.csv").out.count("10 held-out ratings") == 1
    assert pd.read_csv("table.csv", index_col="model")["rmse"]["item_mean"] == pytest.approx(ITEM_MEAN_RMSE)
    assert "2 runs" in cli("report").out
    assert "3.00" in cli(f"recommend run={run_id} user=u6").out


def test_a_split_file_gives_the_same_folds():
    result = api.evaluate(
        api.load("file", path=STORED / "ratings.csv"), "item_mean", SplitFile(path=STORED / "folds.csv")
    )
    assert result.metrics["rmse"] == pytest.approx(ITEM_MEAN_RMSE)


def test_a_saved_model_predicts():
    answers = api.load_model(STORED / "model").predict(pd.DataFrame({"user": ["u1", "u2"], "item": ["j1", "j1"]}))
    assert answers["prediction"].tolist() == [13 / 4, 14 / 4]


def test_every_stored_config_builds_with_every_value_that_it_had():
    for config in map(json.loads, (STORED / "configs.jsonl").read_text().splitlines()):
        assert _is_part(config, build(config, Settings).config())


def _is_part(stored, built):
    if isinstance(stored, dict):
        return all(_is_part(value, built[key]) for key, value in stored.items())
    return (
        len(stored) == len(built) and all(map(_is_part, stored, built, strict=True))
        if isinstance(stored, list)
        else stored == built
    )
