"""A user's own model goes wherever a shipped one does, and is never used under a score that it did not earn."""

import sys
from pathlib import Path

import pytest

from tests.support import SMALL, finish, start, stored_runs, write_own_model

MINE = f"{SMALL} --config-dir mine"


@pytest.fixture(autouse=True)
def own(project):
    write_own_model(project / "mine", "own", "    alpha: float = 1\n")


def test_it_is_tuned_beside_a_shipped_model(cli):
    assert "alpha = 1, 1, 1, 1" in cli(f"-m {MINE} model=bias,own tune.own.alpha=[1,5]").out


@pytest.mark.slow
def test_it_joins_a_hybrid_and_runs_under_submitit():
    launcher = "hydra/launcher=submitit_local hydra.launcher.timeout_min=5"
    assert "leader" in finish(start(f"-m {MINE} model=own,hybrid model.members=[bias,own] {launcher}"))
    assert sorted(run.info.run_name for run in stored_runs() if run.data.metrics["rmse"]) == [
        "hybrid members=[bias,own]",
        "own",
    ]


@pytest.mark.parametrize("command", ["compare", "recommend run=best user=u1", "register"])
def test_experiment_stays_a_setting_beside_a_folder_of_studies(cli, command):
    Path("mine/experiment").mkdir()
    Path("mine/experiment/x.yaml").write_text("# @package _global_\ndefaults:\n  - override /model: own\n")
    cli(f"{MINE} experiment=x")
    cli(f"{SMALL} model=svd_ridge")
    output = cli(f"{command} --config-dir mine experiment=x")
    assert "own" in output.out + output.err and "svd_ridge" not in output.out + output.err


@pytest.mark.parametrize("edited", ["model", "texts"])
def test_after_an_edit_the_old_score_is_not_used(cli, project, edited):
    cli(f"{MINE} model=own data.texts=texts.csv split.reserve=0.2")
    if edited == "model":
        write_own_model(
            project / "mine", "own", "    alpha: float = 1\n    def facts(self):\n        return {'a': 1}\n"
        )
    else:
        Path("texts.csv").write_text(Path("texts.csv").read_text().replace("doctor", "dentist"))
    for command in ("register", "confirm", "recommend run=best user=u1"):
        assert "run it again: jester-eval data=file" in cli(f"{command} --config-dir mine", status=1).err
    sys.modules.pop("own")
    cli("recommend run=best user=u1 refit=true --config-dir mine", status=int(edited == "model"))


def test_its_files_are_found_from_another_folder(cli, project, monkeypatch):
    body = "    table: pathlib.Path = 't.txt'\n"
    body += "    def fit(self, train):\n        open(self.table).close()\n        return super().fit(train)\n"
    write_own_model(project / "mine", "own", body)
    Path("t.txt").write_text("1")
    cli(f"{MINE} model=own")
    monkeypatch.chdir("mine")
    assert "Using own" in cli("recommend run=best user=u1 --config-dir . tracking.uri=../mlflow.db").err
