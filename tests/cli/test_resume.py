import shutil
import sys
from pathlib import Path

import pytest
from mlflow import MlflowClient

from jester_eval import api
from jester_eval.data import File
from jester_eval.models import Bias
from jester_eval.splits import Given
from tests.support import SMALL, random_ratings, stored_runs, write_own_model

SWEEP = f"-m {SMALL} model=bias,item_mean"


def test_a_second_sweep_skips_what_finished_and_prints_the_whole_table(cli):
    cli(f"{SMALL} model=bias")
    output = cli(f"{SWEEP} hydra.sweep.dir=again")
    assert output.err.count("already finished") == 1 and len(stored_runs()) == 2
    assert " bias " in output.out and " item_mean " in output.out
    assert Path("again/0/predictions.parquet").exists()
    assert " bias " in cli("compare sweep=latest").out


@pytest.mark.parametrize("change", ["seed=1", "split.given=5", "model.user_damping=1", "rerun=true", "intervals=true"])
def test_a_changed_config_runs_afresh(cli, change):
    cli(f"{SMALL} model=bias")
    cli(f"{SMALL} model=bias {change}")
    assert len(stored_runs()) == 2


def test_changed_data_or_code_runs_afresh(cli, project):
    def count():
        for module in ("own", "constants"):  # As in a new process.
            sys.modules.pop(module, None)
        cli(f"{SMALL} --config-dir . model=own")
        return len(stored_runs())

    Path("constants.py").write_text("DAMPING = 1\n")
    write_own_model(project, "own", "    pass\nfrom constants import DAMPING\n")
    assert [count(), count()] == [1, 1]
    write_own_model(project, "own", "    def unused(self):\n        from constants import DAMPING\n")
    assert count() == 2
    Path("constants.py").write_text("DAMPING = 2\n")
    assert count() == 3
    Path("small.csv").write_text(Path("small.csv").read_text() + "u999,j1,3\n")
    assert [count(), count()] == [4, 4]


def test_a_model_edited_during_a_sweep_is_not_taken_for_the_new_code(cli, project):
    body = "    def facts(self):\n        return {'size': pathlib.Path(__file__).write_text(EDITED)}\n"
    edited = "from jester_eval.models import Bias\nclass Own(Bias): pass\n"
    write_own_model(project, "own", f"{body}EDITED = {edited!r}\n")
    cli(f"-m {SMALL} --config-dir . model=own seed=0,1")
    del sys.modules["own"]
    assert "already finished" not in cli(f"-m {SMALL} --config-dir . model=own seed=0,1").err


def test_a_class_with_no_file_is_never_reused(project):
    for answer in (0, 5):
        constant = type(
            "Own", (Bias,), {"__module__": "builtins", "predict": lambda *cells, a=answer: cells[2] * 0 + a}
        )
        result = api.evaluate(random_ratings(), constant(), tracking="mlflow.db")
        assert set(result.predictions["prediction"]) == {answer}


def test_after_a_revert_the_reused_run_stands(cli, project):
    def rmse(offset):
        write_own_model(
            project, "own", f"    def predict(self, given, users, items):\n        return users * 0 + {offset}\n"
        )
        cli(f"{SMALL} --config-dir . model=own")
        return cli("compare").out

    first = rmse(0)
    assert rmse(5.5) != first and rmse(0) == first


def test_a_damaged_run_is_left_out_and_computed_again(cli):
    cli(SWEEP)
    next(Path("mlartifacts").rglob("run.json")).write_text("")
    assert "does not count" in cli("compare").err
    assert cli(SWEEP).err.count("already finished") == 1


def test_a_run_that_lost_its_files_is_computed_again(cli):
    cli(SWEEP)
    next(Path("mlartifacts").rglob("predictions.parquet")).unlink()
    assert cli(SWEEP).err.count("already finished") == 1
    shutil.rmtree("mlartifacts")
    assert "already finished" not in cli(SWEEP).err


def test_data_and_splits_are_built_once(cli, monkeypatch):
    calls = []
    for cls, name in ((File, "load"), (Given, "split")):
        original = getattr(cls, name)
        monkeypatch.setattr(cls, name, lambda *args, f=original, name=name: calls.append(name) or f(*args))
    cli(f"{SWEEP} split.given=3,4,5 tracking=off")
    assert calls == ["load", "split", "split", "split"]


def test_one_job_raises_and_the_others_finish(cli, project):
    write_own_model(project, "broken", "    def fit(self, train):\n        raise KeyError('lost my keys')\n")
    output = cli(f"-m {SMALL} --config-dir . model=bias,broken,item_mean hydra.sweep.dir=out", status=1)
    assert output.err.index("lost my keys") < output.err.index("item_mean: RMSE") and "Traceback" not in output.err
    assert "FAILED  broken: KeyError: 'lost my keys'" in output.out and "worse" in output.out
    assert [run.info.status for run in stored_runs()] == ["FINISHED", "FAILED", "FINISHED"]
    assert "lost my keys" in stored_runs()[1].data.tags["cause"]
    assert "broken.py" in Path("out/1/error.txt").read_text()


def test_a_config_that_shadows_a_built_in_one_is_refused(cli, project):
    write_own_model(project / "mine", "svd", "    pass\n")
    assert "Rename it" in cli("--config-dir mine model=svd", status=1).err


def test_results_are_kept_when_the_artifact_disk_fails_and_logged_later_with_no_refit(cli, monkeypatch):
    Path("mlartifacts").write_text("a file where the folder should be")
    assert "outputs/unlogged" in cli(f"{SMALL} model=bias", status=1).err
    Path("mlartifacts").unlink()
    monkeypatch.delattr(Bias, "fit")
    cli(f"{SMALL} model=bias")
    assert [run.info.status for run in stored_runs()] == ["FAILED", "FINISHED"]
    assert not list(Path("outputs/unlogged").iterdir())


def test_a_moved_project_still_compares_reports_and_resumes(cli, project, monkeypatch):
    cli(SWEEP)
    before = cli("compare").out
    monkeypatch.chdir(project.rename(project.with_name("moved here é")))
    assert cli("compare").out == before
    cli("report")
    assert cli(SWEEP).err.count("already finished") == 2
    assert MlflowClient(f"sqlite:///{Path('mlflow.db').resolve()}").list_artifacts(stored_runs()[0].info.run_id)


def test_a_deleted_experiment_gets_a_clear_message(cli, project):
    cli(SWEEP)
    MlflowClient(f"sqlite:///{project}/mlflow.db").delete_experiment(stored_runs()[0].info.experiment_id)
    for line in (SWEEP, "compare experiment=jester-eval"):
        assert "mlflow experiments restore" in cli(line, status=1).err
    cli(f"{SWEEP} tracking.experiment=another")
