import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

from jester_eval.common import catalog
from jester_eval.common.catalog import EXPERIMENTS_DIR
from tests.support import COMMAND, SMALL, as_frame, stored_runs, write_own_model


def test_compare_logs_one_run_a_model_and_prints_the_ranking(cli):
    lines = cli("experiment=compare").out.splitlines()
    runs = stored_runs()
    assert [run.info.run_name for run in runs] == [
        "global_mean", "item_mean", "user_mean", "bias", "item_cf", "user_cf", "svd", "content_svd", "gaussian",
    ]  # fmt: skip
    assert {run.info.status for run in runs} == {"FINISHED"}
    ranked = [line.split()[1] for line in lines if line.endswith(("leader", "worse"))]
    assert ranked == [run.info.run_name for run in sorted(runs, key=lambda run: run.data.metrics["rmse"])]
    assert ranked[0] == "gaussian" and lines[-1].endswith("jester-eval ui")


def test_compare_leaves_out_what_a_plain_file_cannot_give(cli):
    notices = cli(f"experiment=compare {SMALL}").err
    assert notices.count("set good_rating") == 1 and "content_svd is left out" in notices and "data.texts=" in notices
    assert len(stored_runs()) == 8


def test_what_a_run_leaves(cli):
    cli(f"{SMALL} model=svd model.rank=3 split.given=10 hydra.run.dir=here")
    (run,), metrics = stored_runs(), json.loads(Path("here/metrics.json").read_text())
    predictions = pd.read_parquet("here/predictions.parquet")
    assert list(predictions) == ["fold", "user", "item", "rating", "prediction", "fallback"]
    assert metrics["mae"] == pytest.approx((predictions["rating"] - predictions["prediction"]).abs().mean())
    assert run.data.metrics == metrics
    assert {"rmse", "mse", "nmae", "coverage", "rmse_covered", "fit_seconds", "predict_seconds"} < metrics.keys()
    assert {"rmse_sd", "fold_3.rmse", "rmse_ci_low", "mae_ci_high", "train_only_users"} < metrics.keys()
    assert run.info.run_name == "svd rank=3 given=10"
    assert {"model.name": "svd", "model.rank": "3", "split.given": "10"}.items() < run.data.params.items()
    assert {"fingerprint.split", "version.numpy", "mlflow.user"} < run.data.tags.keys()
    assert run.inputs.dataset_inputs[0].dataset.digest == run.data.tags["fingerprint.data"]
    artifacts = Path(run.info.artifact_uri.removeprefix("file://"))
    assert pd.read_parquet(artifacts / "predictions.parquet").equals(predictions)
    assert yaml.safe_load((artifacts / "config.yaml").read_text())["model"]["share"] == 0.8


def test_tracking_off_and_the_uri_from_the_environment(cli, monkeypatch):
    Path("mlflow.db").rename("other.db")
    assert "leader" in cli(f"-m {SMALL} model=bias,svd tracking=off").out
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///other.db")
    cli(f"{SMALL} model=bias")
    assert len(stored_runs("sqlite:///other.db")) == 1 and not Path("mlflow.db").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("model=svdd", "Did you mean 'svd'?"),
        ("modle=svd", "Did you mean 'model'?"),
        ("model=svd model.rnak=3", "Did you mean 'rank'?"),
        ("--cfg job model=svd model.rnak=3", "Did you mean 'rank'?"),
        ("+sead=1", "Did you mean 'seed'?"),
        ("-m model=svd model.rank=5,0", "model.rank=0 is not allowed"),
        ("-m model=item_mean,bias model.rank=5", "model.rank is not a setting of item_mean"),
        ("metric=ndcg", "Did you mean 'ndcg_at_10'?"),
        (f"{SMALL} split=time", "data.time_column"),
        ("split=fixed", "data.test="),
        ("model=svd tune.rank=choice(1,2)", "'range(2,20)'"),
        ("model=svd tune.rank=range(0,5)", "model.rank=0 is not allowed"),
        ("sweeper=optuna model=svd model.rank=range(1,5) hydra.sweeper.storage=sqlite:///o.db", "storage cannot work"),
        ("-m model=bias split.given=5,200", "would test"),
        ("split.given=5,6", "Add -m"),
        ("split.folds=1", "split.folds=1 is not allowed"),
        ("model=svd tune.rank=[5,0]", "Cannot tune svd"),
        ("tune.sdv.rank=[5]", "Did you mean 'svd'?"),
        ("data=file data.path=nowhere.csv", "nowhere.csv"),
        (f"-m {SMALL} model=bias,content_svd", "data.texts="),
        (f"{SMALL} top_n=[5]", "good_rating"),
        ("seed=${nothing}", "has no value"),
        ("compar", "Did you mean 'compare'?"),
        ("--multi-run", "--help"),
        ("-m model=svd model.share=interval(0.1,0.9)", "sweeper=optuna"),
        ("tracking.uri=./mlruns", "sqlite:///"),
        ("tracking=http://me:s3cret@127.0.0.1:1", "me:***@127.0.0.1:1' holds a password"),
        ("data.path=small.csv", "Add data=file"),
        (f"-m {SMALL} model=svd,svd_ridge tune.rank=[2] split.folds=120", "too few to spare"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(cli, arguments, message):
    lines = [line for line in cli(arguments, status=1).err.splitlines() if not line.startswith("Read ")]
    assert len(lines) == 1 and message in lines[0], lines
    assert not stored_runs() and not Path("outputs").exists() and not Path("multirun").exists()


def test_help_and_cfg(cli):
    assert yaml.safe_load(cli("--cfg job --resolve model=als seed=4").out)["model"]["seed"] == 4
    write_own_model(Path("mine"), "shrunk", "    pass")
    models = cli("--help --config-dir mine").out.partition("Models (model=NAME):")[2].partition("\n\n")[0]
    kinds = {kind: re.findall(r"\w+", names) for kind, names in re.findall(r"\n  (\S.*?):(.*(?:\n   .*)*)", models)}
    assert kinds["your own"] == ["shrunk"] and "ease" in kinds["top-N lists"] and "item_cf" in kinds["neighbours"]
    assert sorted(name for names in kinds.values() for name in names) == sorted([*catalog.names("model"), "shrunk"])
    assert "out: report.html" in cli("report --help").out


def test_help_and_config_errors_wait_for_no_slow_import(project):
    for arguments in (["--help"], ["model=user_cf", "model.neighbours=0"]):
        command = [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments]
        imported = {
            line.split("|")[-1].strip()
            for line in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
        }
        assert "hydra" in imported and not imported & {"mlflow", "pandas", "numba", "sklearn", "scipy.sparse"}


def test_paths_need_no_quoting_and_survive_chdir(cli):
    Path("small.csv").rename("données (1), v=2.csv")
    assert "données (1)" in cli("data=file 'data.path=données (1), v=2.csv' model=bias hydra.job.chdir=true").out


def test_an_exported_split_gives_the_same_run(cli):
    cli(f"split {SMALL} out=folds.csv.gz seed=3 split.given=7")
    cli(f"{SMALL} model=svd seed=3 split.given=7")
    cli(f"{SMALL} model=svd split=file split.path=folds.csv.gz")
    first, second = stored_runs()
    assert first.data.metrics["rmse"] == second.data.metrics["rmse"]
    assert first.data.tags["fingerprint.split"] == second.data.tags["fingerprint.split"]


@pytest.mark.slow
@pytest.mark.parametrize("study", sorted(EXPERIMENTS_DIR.glob("*.yaml")), ids=lambda path: path.stem)
def test_every_study_runs(cli, jester5k, study):
    assert study.read_text().splitlines()[1].endswith("?")
    as_frame(jester5k.of_users(range(80))).to_csv("jokes.csv", index=False)
    pd.DataFrame({"item": jester5k.item_ids, "text": jester5k.texts}).to_csv("jokes.txt", index=False)
    data = "data=file data.path=jokes.csv data.texts=jokes.txt good_rating=1"
    trials = "trials=2" * (study.stem == "tuned")
    assert "leader" in cli(f"experiment={study.stem} {data} {trials} split.folds=2 tracking=off").out


def test_a_terminal_shows_a_progress_bar(project):
    write_own_model(
        project, "slow", "    def fit(self, train):\n        time.sleep(0.5)\n        return super().fit(train)\n"
    )
    screen, terminal = pty.openpty()
    os.set_blocking(screen, False)
    command = [*COMMAND, "--config-dir", ".", "model=slow", "tracking=off", *SMALL.split()]
    subprocess.run(command, stderr=terminal, env=os.environ | {"TQDM_NCOLS": "80", "TQDM_NROWS": "24"}, check=True)
    assert "3/4" in os.read(screen, 10_000).decode()


def test_a_study_runs_slim_in_place_of_ease_on_a_large_catalogue(cli, monkeypatch):
    monkeypatch.setattr("jester_eval.cli.sweep.suiting._MOST_ITEMS_FOR_EASE", 29)
    output = cli(f"experiment=lists {SMALL} good_rating=1 split=holdout split.repeats=1 tracking=off")
    assert "slim" in output.out and "ease" not in output.out and "cube of the 30 items" in output.err
