"""What run=best means, and what may be written where."""

import json
import os
import pty
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from mlflow import MlflowClient

from jester_eval import api
from jester_eval.models import RidgeSVD
from jester_eval.tracking import Tracking
from tests.support import COMMAND, SMALL, stored_runs

BEST = "recommend run=best user=u1"


def test_a_stopped_sweep_has_no_best_run_until_it_is_finished(cli, monkeypatch):
    sweep = f"-m {SMALL} model=item_mean,svd_ridge"
    with monkeypatch.context() as patch:
        patch.setattr(RidgeSVD, "fit", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        cli(sweep, status=130)
    assert "Finish it with jester-eval -m data=file" in cli(BEST, status=1).err
    assert "did not end" in cli("compare").err
    cli(sweep)
    assert "Using svd_ridge" in cli(BEST).err and "did not end" not in cli("compare").err


def test_later_runs_from_python_count_and_other_tools_runs_do_not(cli, project):
    cli(f"-m {SMALL} model=item_mean,bias")
    api.compare(api.load("file", path="small.csv", scale=(-10, 10)), ["svd_ridge", "user_mean"], tracking="mlflow.db")
    MlflowClient(f"sqlite:///{project}/mlflow.db").create_run(
        stored_runs()[0].info.experiment_id, tags={"sweep": "zzz"}
    )
    assert "Using svd_ridge" in cli(f"{BEST} {SMALL}").err


def test_the_metric_says_what_best_and_confirm_mean(cli):
    Path("skewed.csv").write_text(
        "user,item,rating\n" + "".join(f"u{u},j{j},{9 * (j == u % 4)}\n" for u in range(40) for j in range(4))
    )
    Path("model").mkdir()
    Path("model/zero.yaml").write_text("_target_: tests.evaluation.test_runner.Constant\n")
    sweep = "-m --config-dir . data=file data.path=skewed.csv data.scale=[0,9]"
    sweep += " split.given=1 split.reserve=0.2 model=zero,global_mean"
    for metric, winner in (("rmse", "global_mean"), ("mae", "zero")):
        cli(f"{sweep} metric={metric}")
        assert f"The winner is {winner}, with {metric.upper()}" in cli("confirm").out
    assert "global_mean leads by RMSE" in cli("recommend run=best ratings=j1:0 metric=rmse").err


def test_recommend_takes_the_leader_by_ndcg_unless_a_metric_was_set(cli):
    sweep = f"-m {SMALL} model=item_mean,user_mean top_n=[5] good_rating=1"
    assert " 1  user_mean" in cli(sweep).out
    assert "item_mean leads by nDCG@5" in cli(BEST).err
    assert "user_mean leads by RMSE" in cli(f"{BEST} metric=rmse").err
    cli(f"{sweep} metric=rmse")
    assert "user_mean leads by RMSE" in cli(BEST).err


def test_optuna_maximises_a_list_metric(cli):
    search = "sweeper=optuna model=svd_ridge 'model.rank=range(1,12)' hydra.sweeper.n_trials=3 hydra.sweep.dir=out"
    cli(f"{SMALL} {search} metric=ndcg_at_5 good_rating=1")
    best = max(run.data.metrics["ndcg_at_5"] for run in stored_runs())
    assert f"best_value: {best}" in Path("out/optimization_results.yaml").read_text()


def test_a_second_user_takes_no_second_fit_and_does_not_open_the_store(cli, monkeypatch):
    monkeypatch.setattr("jester_eval.recommending.kept_fits.SLOW_SECONDS", 0)
    cli(f"{SMALL} model=svd_ridge")
    first = cli(BEST)
    with monkeypatch.context() as patch:
        patch.setattr(RidgeSVD, "fit", None)
        patch.delattr(Tracking, "open")
        assert cli(BEST) == first != cli("recommend run=best user=u2")
    cli(f"-m {SMALL} model=svd_ridge model.rank=1,2")
    assert cli(BEST).out != first.out


def test_refit_takes_a_winner_to_newer_ratings(cli):
    cli(f"{SMALL} model=item_mean")
    Path("small.csv").write_text(Path("small.csv").read_text() + "u999,j999,10\n" * 1)
    assert "refit=true" in cli(BEST, status=1).err
    assert cli(f"{BEST} refit=true").out.splitlines()[2].split()[:3] == ["1", "j999", "10.00"]


def test_a_model_is_left_out_only_of_the_data_that_it_cannot_serve(cli):
    output = cli(f"-m {SMALL} data.texts=texts.csv,null model=bias,content_svd")
    assert "content_svd is left out on small.csv" in output.err
    assert sorted(run.data.params["model.name"] for run in stored_runs()) == ["bias", "bias", "content_svd"]


def test_a_setting_is_swept_for_the_models_that_have_it(cli):
    cli(f"-m {SMALL} model=bias,svd model.rank=2,3")
    assert [run.info.run_name for run in stored_runs()] == ["bias", "svd rank=2", "svd rank=3"]


@pytest.mark.parametrize(
    "flags", ["--config-path first", "--config-dir first --config-name config", "-cp first/.hydra"]
)
def test_a_saved_config_replays(cli, flags):
    cli(f"{SMALL} model=svd_ridge 'tune.rank=range(1,4)' split=all_but seed=2 metric=mae hydra.run.dir=first")
    assert "already finished" in cli(flags).err
    assert "seed=3" in cli(f"{flags} seed=3 tracking=off").out and len(stored_runs()) == 1


def test_no_command_replaces_a_file_that_a_stored_run_reads_from_whatever_folder(cli, project, monkeypatch):
    cli(f"split {SMALL} out=folds.csv")
    cli(f"{SMALL} model=bias split=file split.path=folds.csv")
    cli(f"split {SMALL} out=folds.csv")
    before = {path: path.read_bytes() for path in [*project.glob("*.csv"), *project.rglob("predictions.parquet")]}
    assert "stored run" in cli(f"split {SMALL} out=folds.csv seed=1", status=1).err
    (project / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    kept = next(path for path in before if "mlartifacts" in path.parts)
    for line in ("compare out=../small.csv", "complete run=best out=../folds.csv", f"recommend run=best out={kept}"):
        assert "overwrite" in cli(f"{line} tracking.uri=../mlflow.db", status=1).err
    assert before == {path: path.read_bytes() for path in before}


def test_every_user_s_list_in_every_format_is_the_single_user_s(cli):
    Path("small.csv").write_text(Path("small.csv").read_text() + "u1,rare,10\n")
    cli(f"{SMALL} model=bias model.item_damping=0 good_rating=1 metric=ndcg_at_3 min_ratings=2")
    single = [line.split()[1] for line in cli("recommend run=best user=u7 n=3").out.splitlines()[2:]]
    assert "rare" in cli("recommend run=best user=u7 n=3 min_ratings=0").out
    for name, read in {
        "csv": pd.read_csv,
        "parquet": pd.read_parquet,
        "xlsx": lambda path: pd.read_excel(path, engine="calamine"),
    }.items():
        cli(f"recommend run=best n=3 out=lists.{name}")
        lists = read(f"lists.{name}")
        assert list(lists) == ["user", "rank", "item", "score"] and "rare" not in set(lists["item"])
        assert lists.query("user == 'u7'")["item"].tolist() == single
    cli("recommend run=best n=3 out=some.csv users=u7,u2")
    assert pd.read_csv("some.csv")["user"].unique().tolist() == ["u7", "u2"]


def test_on_clicks_the_default_model_is_one_that_ranks(cli):
    pd.read_csv("small.csv").query("rating > 1")[["user", "item"]].to_csv("clicks.csv", index=False)
    clicks = "data=file data.path=clicks.csv data.feedback=implicit"
    table = cli(f"{clicks} split=holdout split.repeats=1 split.given=3").out
    assert " 1  best_list" in table and "RMSE" not in table
    assert "Using best_list" in cli(f"recommend {clicks} user=u1").err
    assert "Use best_list" in cli(f"recommend {clicks} user=u1 model=gaussian", status=1).err
    cli("recommend run=best data.feedback=implicit user=u1")
    table = cli(f"experiment=tuned {clicks} trials=1 good_rating=4 split=holdout split.repeats=1 split.given=3").out
    assert "ease" in table and "svd" not in table


def test_typed_data_settings_lie_over_the_run_s(cli):
    cli(f"{SMALL} model=item_mean data.min_item_ratings=2 tracking.experiment=mine")
    Path("newer.csv").write_text(Path("small.csv").read_text() + "u999,rare,10\n")
    for typed in ("experiment=mine", "refit=true data.items=texts.csv", "refit=true data=file data.path=newer.csv"):
        output = cli(f"recommend user=u1 {typed}")
        assert "Using item_mean" in output.err and "rare" not in output.out


def test_a_file_of_predictions_is_never_the_run_to_fit(cli):
    ratings = pd.read_csv("small.csv")
    errors = 2 * (ratings.index % 4) - 3.003  # Large enough for an honest model, and small enough to beat bias.
    ratings.assign(prediction=ratings["rating"] + errors).to_csv("oracle.csv", index=False)
    cli(f"split {SMALL} out=folds.csv")
    cli(
        f"-m {SMALL} split=file split.path=folds.csv model=predictions,bias model.path=oracle.csv hydra.sweep.dir=sweep"
    )
    notes = cli(BEST).err
    assert "Using bias" in notes and "is ahead, but a file of predictions cannot be fitted" in notes
    assert "sweep/0" in cli("--config-path sweep", status=1).err


def test_dated_ratings_say_who_has_no_history(cli):
    Path("late.csv").write_text(Path("dated.csv").read_text() + "newcomer,j1,3,2021-06-01\n")
    for command in ("inspect", "model=bias"):
        assert "1 (0.2%) are by users with no history" in cli(f"{command} data=file data.path=late.csv split=time").out


@pytest.mark.slow
def test_a_file_name_that_is_not_utf_8(project):
    name = os.fsdecode(b"caf\xe9.csv")
    Path("small.csv").rename(name)
    for line in (
        ["-m", "data=file", f"data.path={name}", "model=bias"],
        ["recommend", "run=best", f"out=x{name}"],
        ["report"],
    ):
        output = subprocess.run([*COMMAND, *line], capture_output=True, text=True, errors="replace")
        assert output.returncode == 0 and "Traceback" not in output.stderr, output.stderr


def test_ask_prints_its_questions_and_on_a_terminal_recommends(cli):
    line = f"ask {SMALL} data.texts=texts.csv n=2"
    items = api.questions(api.load("file", path="small.csv"), 2)
    assert [row.split()[1] for row in cli(line).out.splitlines()] == items
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"99\n7,5\n\n")
    subprocess.run([*COMMAND, *line.split()], stdin=terminal, stdout=terminal, check=True)
    expected = cli(f"recommend {SMALL} data.texts=texts.csv ratings={items[0]}:7.5").out
    assert expected in os.read(keyboard, 10_000).decode().replace("\r", "")


@pytest.mark.parametrize(
    ("line", "offered"), [("compare base", "baseline="), ("recomm", "recommend"), ("inspect split=ti", "split=time")]
)
def test_tab_completion(cli, monkeypatch, line, offered):
    monkeypatch.setenv("COMP_LINE", f"jester-eval {line}")
    assert cli("-sc query=bash").out.split() == [offered]


def test_confirm_accepts_an_earlier_release_s_cut_by_time(cli):
    rows = "".join(f"u{n % 40},j{n % 7},{n % 5 + 1},{1_600_000_000 + 1000 * n}\n" for n in range(280))
    Path("dated.csv").write_text("user,item,rating,timestamp\n" + rows)
    cli("data=file data.path=dated.csv split=time split.reserve=0.25 model=bias")
    for path in Path().rglob("run.json"):  # As release 0.2.0 stored a run whose cut fell elsewhere.
        record = json.loads(path.read_text())
        del record["fingerprints"]["task"]
        record["fingerprints"]["split"] = "other"
        path.write_text(json.dumps(record))
    assert "reserved users" in cli("confirm").out
