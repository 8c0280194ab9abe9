"""What the store holds for the UI to show."""

import json
from pathlib import Path

import pandas as pd
import pytest
from mlflow import MlflowClient

from jester_eval import api
from jester_eval.common.errors import UserError
from jester_eval.evaluation.metrics import metric_named
from jester_eval.models import Bias
from jester_eval.runs.sweep import SweepRecord, sweep_id
from jester_eval.tracking import Tracking, views
from jester_eval.tracking.history import History
from tests.support import SMALL, as_frame, random_ratings, stored_runs, write_own_model

DESCRIPTION = "mlflow.note.content"


class Boosted(Bias):
    boosts: dict[str, float] | None = None


class Interrupted(Bias):
    def fit(self, train):
        raise KeyboardInterrupt("SIGTERM")


def files_of(run):
    return Path(run.info.artifact_uri.removeprefix("file://"))


def client():
    return MlflowClient(f"sqlite:///{Path('mlflow.db').resolve()}")


def saved_views():
    """By name, the runs that each view shows, in its order."""
    experiment, found = client().get_experiment_by_name("jester-eval"), {}
    for view in (json.loads(text) for tag, text in experiment.tags.items() if "sharedViewState" in tag):
        state = json.loads(view["state"])
        order = f"{state['orderByKey']} {'ASC' if state['orderByAsc'] else 'DESC'}"
        runs = client().search_runs([experiment.experiment_id], state["searchFilter"], order_by=[order])
        found[view["name"].partition(" data=")[0]] = [run.data.params["model.name"] for run in runs]
    return found


def test_a_reused_run_stays_in_each_sweeps_view(cli, monkeypatch):
    cli(f"-m {SMALL} model=global_mean,bias")
    cli(f"-m {SMALL} model=bias,svd_ridge")
    reused = [run.data.params["model.name"] for run in stored_runs() if "**Reused**" in run.data.tags[DESCRIPTION]]
    assert reused == ["bias"]
    assert saved_views() == {
        "All runs": ["svd_ridge", "bias", "global_mean"],
        "model=global_mean,bias": ["bias", "global_mean"],
        "model=bias,svd_ridge": ["svd_ridge", "bias"],
    }
    monkeypatch.setattr(views, "MOST_SWEEP_VIEWS", 2)
    by_lists = "model=item_mean,svd_ridge"
    cli(f"-m {SMALL} {by_lists} metric=ndcg_at_5 good_rating=1")
    assert saved_views().keys() == {"All runs", "model=bias,svd_ridge", by_lists}
    assert saved_views()[by_lists] == ["svd_ridge", "item_mean"]


def test_sweeps_that_have_no_record_get_their_views_and_commands(cli):
    """As release 0.1.0 left them."""
    cli(f"-m {SMALL} model=global_mean,bias")
    cli(f"-m {SMALL} model=bias,svd_ridge")
    before, experiment = saved_views(), client().get_experiment_by_name("jester-eval")
    for tag in experiment.tags:
        client().delete_experiment_tag(experiment.experiment_id, tag)
    _, key = History(Tracking().open()).view_of("latest")
    assert saved_views() == before and key.endswith(stored_runs()[-1].data.tags["sweep"])


def test_a_run_names_its_grid_and_file_and_shows_its_result(cli):
    Path("jan").mkdir()
    frame = as_frame(random_ratings())
    frame.assign(user="=" + frame["user"]).to_csv("jan/r.csv", index=False)
    cli("data=file data.path=jan/r.csv model=svd_ridge 'tune.rank=[2,3]'")
    (run,) = stored_runs()
    assert run.info.run_name == "svd_ridge tuned (rank=[2,3])" and run.data.params["data.name"] == "jan/r.csv"
    assert run.data.params["model.rank"] == "tuned" and set(json.loads(run.data.params["tuned.rank"])) <= {2, 3}
    assert run.data.tags["mlflow.note.content"].startswith(f"**RMSE {run.data.metrics['rmse']:.4f}**")
    sample = pd.read_csv(files_of(run) / "predictions_sample.csv")
    whole = pd.read_parquet(files_of(run) / "predictions.parquet").head(200)
    assert sample["user"].tolist() == ("'" + whole["user"]).tolist()
    assert (sample["prediction"] - whole["prediction"]).abs().max() < 1e-4


def test_a_failed_run_has_its_cause_and_traceback(cli, project):
    write_own_model(project / "own", "broken", "    def fit(self, train):\n        raise RuntimeError('no <luck>')\n")
    cli(f"{SMALL} --config-dir own model=broken", status=1)
    (run,) = stored_runs()
    assert run.data.tags["mlflow.note.content"] == r"**Failed.** RuntimeError: no \<luck\>"
    assert 'broken.py", line 6, in fit' in (files_of(run) / "traceback.txt").read_text()


def test_a_view_shows_what_was_swept_and_compare_opens_on_the_metric(cli):
    cli(f"-m {SMALL} model=svd,svd_ridge model.rank=2 good_rating=1,3 metric=recall_at_5")
    experiment = client().get_experiment_by_name("jester-eval")
    (view,) = (json.loads(text) for tag, text in experiment.tags.items() if "sharedViewState.sweep" in tag)
    columns = json.loads(view["state"])["selectedColumns"]
    settings = [column for column in columns if column.startswith("params")]
    assert settings == ["params.`good_rating`", "params.`data.name`", "params.`split.name`"]
    assert json.loads(view["state"])["groupBy"]["groupByKeys"] == [{"mode": "param", "groupByData": "good_rating"}]
    assert "metrics.`coverage`" in columns and "jester-eval" in experiment.tags[DESCRIPTION]
    assert {next(iter(run.data.metrics)) for run in stored_runs()} == {"recall_at_5"}


def test_the_ui_skips_a_deleted_sweep_and_leaves_the_user_s_tags_alone(project):
    for model in ("bias", "item_mean"):
        api.evaluate(random_ratings(), model, tracking="mlflow.db")
    kept, deleted = stored_runs()
    client().delete_run(deleted.info.run_id)
    theirs = {"sweep.owner": "ann", "sweep.plan": "{}", "sweep.20200101-000000-000000": "[", DESCRIPTION: "Mine"}
    for tag, value in theirs.items():
        client().set_experiment_tag(kept.info.experiment_id, tag, value)
    client().set_tag(kept.info.run_id, "in_sweep.notes", "yes")
    history = History(Tracking().open())
    assert history.view_of("latest")[1].endswith(kept.data.tags["sweep"]) and len(history.select().sweeps) == 2
    tags = client().get_experiment(kept.info.experiment_id).tags
    assert theirs.items() <= tags.items() and len([tag for tag in tags if "sharedViewState.sweep" in tag]) == 1
    with pytest.raises(UserError, match="no runs left"):
        history.view_of(deleted.data.tags["sweep"])


def test_a_setting_may_have_any_keys(project):
    keys = ["Children's", "Children_s", "Children@s", "a//b", "a/", "../up", "x" * 300, "x" * 301, "Sci-Fi", "", "a\nb"]
    boosts = {key: float(number) for number, key in enumerate(keys)}
    api.evaluate(random_ratings(), Boosted(boosts=boosts), tracking="mlflow.db")
    logged = {key: float(value) for key, value in stored_runs()[0].data.params.items() if ".boosts." in key}
    assert sorted(logged.values()) == list(boosts.values()) and logged["model.boosts.Sci-Fi"] == 8


def test_a_kill_is_worded_plainly(project):
    with pytest.raises(KeyboardInterrupt):
        api.evaluate(random_ratings(), Interrupted(), tracking="mlflow.db")
    assert stored_runs()[0].data.tags[DESCRIPTION] == "**Killed.** It was stopped by the signal SIGTERM."


@pytest.mark.parametrize(("metric", "condition"), [("precision_at_5", "metrics.list_users > 0"), ("ndcg_at_5", "")])
def test_all_runs_leaves_out_older_runs_whose_metric_meant_something_else(metric, condition):
    sweep = SweepRecord(sweep_id(), metric=metric, metric_description=metric_named(metric).describe())
    (view,) = views.all_runs_view(sweep, []).values()
    assert json.loads(json.loads(view)["state"])["searchFilter"] == condition
