import os
from pathlib import Path

import pandas as pd
import pytest

from tests.support import SMALL, finish, start, stored_runs, write_own_model

THREADS = """
    def facts(self):
        from jester_eval.models.kernels.blocks import n_threads
        return {"threads": n_threads(), "process": os.getpid()}
"""


@pytest.mark.slow
def test_joblib_gives_the_same_metrics_and_shares_out_the_cores(cli, project, monkeypatch):
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    write_own_model(project / "mine", "counting", THREADS)
    sweep = f"-m {SMALL} --config-dir mine model=counting,user_cf,svd,gaussian"
    cli(sweep)
    process = start(f"{sweep} rerun=true launcher=joblib hydra.launcher.n_jobs=2")
    assert "leader" in finish(process)
    serial, parallel = (
        {run.info.run_name: run.data.metrics for run in runs} for runs in (stored_runs()[:4], stored_runs()[4:])
    )
    assert {name: m["rmse"] for name, m in parallel.items()} == pytest.approx(
        {n: m["rmse"] for n, m in serial.items()}, abs=1e-9
    )
    assert parallel["counting"]["fitted.process"] != process.pid
    assert parallel["counting"]["fitted.threads"] <= max(1, os.cpu_count() // 2)


def test_optuna_keeps_reserved_users_out_and_confirm_scores_the_winner_on_them(cli, project):
    cli(f"sweeper=optuna {SMALL} model=svd_ridge 'model.rank=range(1,12)' hydra.sweeper.n_trials=6 hydra.sweep.dir=out")
    trials = stored_runs()
    best = min(trials, key=lambda run: run.data.metrics["rmse"])
    assert f"best_value: {best.data.metrics['rmse']}" in Path("out/optimization_results.yaml").read_text()
    assert "24 reserved users" in cli("confirm").out
    final = stored_runs()[-1]
    assert final.data.params["model.rank"] == best.data.params["model.rank"]

    def users(run):
        return set(pd.read_parquet(f"{run.info.artifact_uri}/predictions.parquet")["user"])

    assert all(not users(final) & users(trial) for trial in trials)


def test_a_failed_trial_does_not_stop_optuna(cli, project):
    body = "    def fit(self, train):\n        assert self.user_damping < 5\n        return super().fit(train)\n"
    write_own_model(project, "picky", body)
    search = "sweeper=optuna 'model.user_damping=interval(0,10)' hydra.sweeper.n_trials=6"
    output = cli(f"{SMALL} --config-dir . model=picky {search}", status=1).out
    assert "leader" in output and "FAILED" in output and len(stored_runs()) == 6


def test_confirm_needs_reserved_users(cli):
    cli(f"{SMALL} model=bias")
    assert "split.reserve=0.2" in cli("confirm", status=1).err


def test_confirm_refuses_a_split_file_that_has_changed(cli):
    cli(f"split {SMALL} out=folds.csv")
    cli(f"{SMALL} model=bias split=file split.path=folds.csv split.reserve=0.2")
    cli(f"split {SMALL} out=other.csv split.given=3")
    Path("other.csv").replace("folds.csv")
    assert "split changed" in cli("confirm", status=1).err
