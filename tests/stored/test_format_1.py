"""What release 0.1.0 stored must open in every later one. Never write the files in format_1/ again."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from mlflow import MlflowClient

from jester_eval import api
from jester_eval.common.settings import Settings, build
from jester_eval.splits import SplitFile

STORED = Path(__file__).with_name("format_1")
ITEM_MEAN_RMSE = ((1 + 2 * 2.5**2 + 2.25**2 + 2**2 + (2**2 + 7**2 + 2 * 4**2) / 9) / 10) ** 0.5


def test_a_run_is_ranked_beside_a_new_one_reported_and_refitted(cli, project):
    shutil.copytree(STORED, project, dirs_exist_ok=True)
    client = MlflowClient(f"sqlite:///{project}/mlflow.db")
    experiment = client.create_experiment("old", (project / "old").as_uri())
    run_id = client.create_run(experiment, tags={"identity": "old"}).info.run_id
    client.log_artifacts(run_id, "run")
    client.set_terminated(run_id)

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


def test_every_stored_config_builds():
    for config in map(json.loads, (STORED / "configs.jsonl").read_text().splitlines()):
        assert build(config, Settings).name == config["name"]
