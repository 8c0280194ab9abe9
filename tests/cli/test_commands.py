import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
import requests

from tests.support import SMALL, answers, finish, free_port, start, stored_runs, wait_for, write_own_model


def test_inspect(cli):
    Path("few.csv").write_text("user,item,rating\na,x,1\na,y,0\nb,x,5\nb,z,77\nc,y,3\nc,z,2\n")
    text = " ".join(
        cli("inspect data=file data.path=few.csv data.scale=[0,5] data.out_of_scale=drop split.folds=2").out.split()
    )
    for expected in ("users 3", "items 3", "density 55.6%", "scale 0 to 5", "min 1", "Dropped 1", "split.given=1"):
        assert expected in text
    assert "5,000 users can be tested" in cli("inspect").out


def test_compare_filters_and_never_mixes_splits(cli):
    assert "no finished runs" in cli("compare", status=1).err
    cli(f"-m {SMALL} model=bias,svd split.given=5,9 tracking.experiment=first")
    cli(f"{SMALL} model=item_mean split.given=5")
    assert cli("compare").out.count("held-out ratings") == 2
    for line, expected in {
        "": ["bias", "bias", "item_mean", "svd", "svd"],
        "experiment=first": ["bias", "bias", "svd", "svd"],
        "sweep=latest": ["item_mean"],
        f"sweep={stored_runs()[0].data.tags['sweep']}": ["bias", "bias", "svd", "svd"],
    }.items():
        cli(f"compare {line} out=table.csv")
        assert sorted(pd.read_csv("table.csv")["model"]) == expected
    assert "Did you mean 'first'?" in cli("compare experiment=frist", status=1).err
    assert ".csv, .md or .tex" in cli("compare out=table.doc", status=1).err


@pytest.mark.parametrize("command", [f"split {SMALL}", f"complete {SMALL} model=bias", "compare", "report"])
def test_no_command_overwrites_the_ratings(cli, command):
    cli(f"{SMALL} model=bias")
    before = Path("small.csv").read_bytes()
    assert "overwrite" in cli(f"{command} out=./small.csv", status=1).err
    assert Path("small.csv").read_bytes() == before


def test_a_run_or_a_split_overwrites_no_file_of_the_user_s(cli):
    Path("config.yaml").write_text("mine")
    assert "overwrite" in cli(f"{SMALL} model=bias hydra.run.dir=.", status=1).err
    assert ".csv.gz" in cli(f"split {SMALL} out=mlflow.db", status=1).err
    assert Path("config.yaml").read_text() == "mine" and not stored_runs()
    for model in ("bias", "svd"):
        cli(f"{SMALL} model={model} hydra.run.dir=again")


def test_compare_keeps_every_extra_and_doubles_no_model(cli):
    cli(f"-m {SMALL} model=bias top_n=[5] good_rating=0,3")
    cli(f"{SMALL} data.texts=texts.csv model=bias intervals=true")
    text = cli("compare").out
    rows = [line.split()[0] for line in text.splitlines() if "bias  " in line]
    assert rows == ["1", "bias", "bias", "bias"]
    assert "A hit is a rating of 0" in text and "A hit is a rating of 3" in text and "80% coverage" in text
    cli("report")
    assert Path("report.html").read_text().count("A hit is a rating of 3") == 4  # A table, two curves, the methods.


def test_a_run_brings_its_own_model_and_data(cli):
    cli(f"-m {SMALL} model=bias,svd_ridge")
    cli(f"{SMALL} model=global_mean")
    assert "Using svd_ridge" in cli("recommend run=best user=u1").err
    assert "not both" in cli("recommend run=best model=bias user=u1", status=1).err
    assert "not the ratings" in cli("recommend run=best data=jester5k user=u23", status=1).err
    assert "gaussian on jester5k" in cli("recommend user=u23").err


def test_accented_names_need_no_quotes(cli):
    Path("class.csv").write_text(Path("small.csv").read_text().replace("user", "Élève").replace("j1,", "Léon,"))
    line = "inspect data=file data.path=class.csv data.user_column=Élève split=gauge split.items=[j2,Léon]"
    assert "'Léon'" in cli(line).out


def test_recommend(cli):
    Path("tiny.csv").write_text("user,item,rating\n1.50,a,1\n007,a,1\n007,b,5\n007,c,2\n7,b,3\n7,c,4\n")
    Path("tiny.txt").write_text("item,text\na,Apples\nb,Bees\nc,Cats\n")
    command = "recommend data=file data.path=tiny.csv data.texts=tiny.txt model=item_mean"
    rows = [line.split() for line in cli(f"{command} user=1.50").out.splitlines()[2:]]
    assert [(row[1], row[2], row[-1]) for row in rows] == [("b", "4.00", "Bees"), ("c", "3.00", "Cats")]
    assert "rated every item" in cli(f"{command} user=007").out
    for typed in ("b:2,a:1.5", "{b: 2, a: 1.5}", "b=2,a=1.5"):
        assert [line.split()[1] for line in cli(f"{command} 'ratings={typed}'").out.splitlines()[2:]] == ["c"]
    for bad, message in {
        "": "Say for whom",
        "ratings=b": "Cannot read",
        "ratings=b:9": "off the scale",
        "user=x": "no user",
    }.items():
        assert message in cli(f"{command} {bad}", status=1).err


def test_recommend_takes_a_run_s_tuned_model_and_refuses_changed_data(cli):
    cli(f"-m {SMALL} model=global_mean,svd_ridge tune.svd_ridge.rank=[4]")
    from_run = cli("recommend run=best user=u1")
    assert "svd_ridge tuned rank=4" in from_run.err
    assert from_run.out == cli(f"recommend {SMALL} model=svd_ridge model.rank=4 user=u1").out
    Path("small.csv").write_text(Path("small.csv").read_text() + "u999,j1,3\n")
    assert "not the ratings" in cli(f"recommend run={stored_runs()[0].info.run_id[:8]} user=u1", status=1).err


def test_complete_keeps_known_ratings_and_ids_as_text(cli):
    Path("odd.csv").write_text("user,item,rating\n007,=A1,0\n007,x,0.123456789012\n=1+1,x,3\n")
    for suffix in ("csv", "xlsx", "parquet"):
        cli(f"complete data=file data.path=odd.csv model=item_mean out=full.{suffix}")
    expected = [["user", "=A1", "x"], ["007", 0, 0.123456789012], ["=1+1", 0, 3]]
    assert pd.read_excel("full.xlsx", header=None, dtype=object, engine="calamine").to_numpy().tolist() == expected
    assert pd.read_parquet("full.parquet").to_numpy().tolist() == expected[1:]
    with Path("full.csv").open() as file:
        rows = list(csv.reader(file, quoting=csv.QUOTE_NONNUMERIC))
    assert rows == [["user", "'=A1", "x"], expected[1], ["'=1+1", 0, 3]]


def test_complete_agrees_with_the_item_cf_write_up(cli, data_dir):
    cli("complete data=jester1 model=item_cf out=full.csv")
    matrix = pd.read_csv("full.csv", index_col="user")
    assert matrix.shape == (24983, 100) and not matrix.isna().any(axis=None)
    published = {
        "u3": [7.42, 7.48, 7.46, 7.37, 9.03],
        "u4": [3.00, 8.35, 3.34, 3.45, 1.80],
        "u7": [4.57, 4.64, 4.50, 4.42, 8.59],
    }
    np.testing.assert_allclose(matrix.loc[list(published)].iloc[:, :5], list(published.values()), atol=0.005)


def test_check_fails_a_faulty_model(cli, project):
    write_own_model(
        project, "moody", "    def predict(self, *cells):\n        return super().predict(*cells) + time.time()\n"
    )
    assert "FAILED  The same seed" in cli("check --config-dir . model=moody", status=1).out


@pytest.mark.slow
def test_a_registered_model_of_one_s_own_is_served_after_the_folder_moves(cli, project, monkeypatch):
    body = "    def predict(self, given, users, items):\n        return given.user_means()[users] + 1\n"
    write_own_model(project / "mine", "cheerful", body)
    cli(f"{SMALL} --config-dir mine model=cheerful")
    assert "models:/jokes/1" in finish(start("register --config-dir mine name=jokes"))
    assert [run.info.status for run in stored_runs()] == ["FINISHED"]
    monkeypatch.chdir(project.rename(project.with_name("moved")))
    cli("compare")
    assert not list(Path("mlartifacts").rglob("*.pkl"))
    assert "platformdirs==" in next(Path("mlartifacts").rglob("requirements.txt")).read_text()
    port = free_port()
    command = [sys.executable, "-m", "mlflow", "models", "serve", "-m", "models:/jokes/1", "--env-manager", "local"]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"MLFLOW_TRACKING_URI": "sqlite:///mlflow.db", "PATH": path}
    server = psutil.Popen([*command, "-p", str(port)], env=environment, stderr=subprocess.DEVNULL)
    try:
        wait_for(lambda: answers(port) or server.poll() is not None)

        def ask(*rows):
            reply = requests.post(f"http://127.0.0.1:{port}/invocations", json={"dataframe_records": rows}, timeout=60)
            return reply.json()["predictions"] if reply.ok else reply.text

        told, asked = ask({"user": "007", "item": "j1", "rating": 4}, {"user": "007", "item": "j2"})
        assert "no item 'j99'" in ask({"user": "u1", "item": "j99"})
        (known,) = ask({"user": "u1", "item": "j2"})
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()
    assert (told["prediction"], asked["prediction"], asked["fallback"]) == (4, 5, False)
    assert asked["low_95"] < asked["low_80"] < 5 < asked["high_80"]
    assert known["prediction"] == pytest.approx(pd.read_csv("small.csv").query("user == 'u1'")["rating"].mean() + 1)
