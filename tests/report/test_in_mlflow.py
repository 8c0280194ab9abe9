"""What the store holds for the UI to show."""

import json
from pathlib import Path

import pandas as pd
from mlflow import MlflowClient

from jester_eval.tracking import Tracking, views
from jester_eval.tracking.history import History
from tests.support import SMALL, as_frame, random_ratings, stored_runs, write_own_model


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
    assert saved_views() == {
        "All runs": ["svd_ridge", "bias", "global_mean"],
        "model=global_mean,bias": ["bias", "global_mean"],
        "model=bias,svd_ridge": ["svd_ridge", "bias"],
    }
    monkeypatch.setattr(views, "MOST_SWEEP_VIEWS", 2)
    by_lists = "model=global_mean,svd_ridge"
    cli(f"-m {SMALL} {by_lists} metric=ndcg_at_5 good_rating=1")
    assert saved_views().keys() == {"All runs", "model=bias,svd_ridge", by_lists}
    assert saved_views()[by_lists] == ["svd_ridge", "global_mean"]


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
