"""Real processes on a real store."""

import os
import random
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest
from mlflow import MlflowClient, MlflowException

from tests.support import (
    SMALL,
    WAITING_FIT,
    answers,
    finish,
    free_port,
    start,
    stored_runs,
    wait_for,
    write_own_model,
    write_small_data,
)

SWEEP = f"-m {SMALL} model=global_mean,item_mean,bias split.given=5,10"


def finished_scores(uri="sqlite:///mlflow.db"):
    return sorted((r.info.run_name, r.data.metrics["rmse"]) for r in stored_runs(uri) if r.info.status == "FINISHED")


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("undisturbed")
    write_small_data(folder)
    finish(start(SWEEP, cwd=folder))
    return finished_scores(f"sqlite:///{folder}/mlflow.db")


@pytest.fixture
def waiting(project, monkeypatch):
    """model=waiting blocks in its fit until the file `go` exists."""
    write_own_model(project, "waiting", WAITING_FIT)
    monkeypatch.setenv("MEETING", str(project))
    return Path("fitting").exists


@pytest.mark.parametrize("trial", [0, *(pytest.param(trial, marks=pytest.mark.slow) for trial in range(1, 20))])
def test_kill_9_at_a_random_moment(cli, undisturbed, trial):
    """Even trials die while the store is being made, and odd ones among the jobs."""
    Path("mlflow.db").unlink()
    process = start(SWEEP)
    wait_for(Path("mlflow.db" if trial % 2 else "mlflow.db.lock").exists)
    time.sleep(random.Random(trial).uniform(0, 1.2))
    process.kill()
    process.communicate()
    cli(SWEEP)
    assert len(undisturbed) == 6 and finished_scores() == undisturbed
    assert {run.info.status for run in stored_runs()} <= {"FINISHED", "KILLED"}


@pytest.mark.parametrize(
    ("number", "status", "launcher"),
    [
        (signal.SIGINT, 130, ""),
        pytest.param(signal.SIGTERM, 143, "", marks=pytest.mark.slow),
        (signal.SIGHUP, 129, ""),
        pytest.param(signal.SIGTERM, 143, "launcher=joblib", marks=pytest.mark.slow),
    ],
)
def test_a_signal_marks_the_run_killed(waiting, number, status, launcher):
    process = start(
        f"-m {SMALL} --config-dir . model=waiting seed=1,2,3 {launcher}",
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # A background shell may ignore it.
    )
    wait_for(waiting)
    process.send_signal(number)
    assert "Traceback" not in finish(process, status)  # The fit never ends by itself.
    assert {run.info.status for run in stored_runs()} == {"KILLED"}


def test_a_signal_does_not_wait_for_a_kernel_s_threads(project, waiting):
    threaded = "        from jester_eval.models.kernels.blocks import in_threads\n"
    threaded += "        list(in_threads(self.wait, [train] * 2))\n"
    write_own_model(
        project, "waiting", WAITING_FIT.replace("def fit", "def wait") + f"    def fit(self, train):\n{threaded}"
    )
    process = start(f"{SMALL} --config-dir . model=waiting tracking=off")
    wait_for(waiting)
    process.terminate()
    assert "Stopped" in finish(process, 143)


@pytest.mark.parametrize("count", [2, pytest.param(8, marks=pytest.mark.slow)])
def test_several_processes_start_at_once_on_no_store(project, count):
    Path("mlflow.db").unlink()
    for process in [start(f"{SMALL} model=bias seed={seed}") for seed in range(count)]:
        finish(process)
    seeds = [int(run.data.params["seed"]) for run in stored_runs() if run.info.status == "FINISHED"]
    assert sorted(seeds) == list(range(count))


def test_a_run_that_loses_the_race_to_record_its_data_set_still_lands(cli, monkeypatch):
    log_inputs, clashes = MlflowClient.log_inputs, [MlflowException("UNIQUE constraint failed: datasets.digest")]

    def clash_once(*arguments):
        if clashes:
            raise clashes.pop()
        log_inputs(*arguments)

    monkeypatch.setattr(MlflowClient, "log_inputs", clash_once)
    cli(f"{SMALL} model=bias")
    assert not clashes and [len(run.inputs.dataset_inputs) for run in stored_runs()] == [1]


@pytest.mark.parametrize("scheme", ["http", "postgresql"])
def test_an_unreachable_server_is_reported_before_any_work(cli, scheme):
    error = cli(f"tracking.uri={scheme}://me:s3cret@127.0.0.1:{free_port()}/db", status=1).err
    assert "Cannot reach" in error and "s3cret" not in error and not Path("outputs").exists()


def test_a_server_that_never_answers_counts_as_unreachable(cli):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        assert "Timeout" in cli(f"tracking.uri=http://127.0.0.1:{silent.getsockname()[1]}", status=1).err


@contextmanager
def mlflow_server(folder, port):
    command = [sys.executable, "-m", "mlflow", "server", "--port", str(port), "--workers", "1"]
    command += ["--backend-store-uri", f"sqlite:///{folder}/mlflow.db", "--artifacts-destination", f"{folder}/files"]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    server = psutil.Popen(command, env=environment, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        wait_for(lambda: answers(port))
        yield
    finally:
        for process in [*server.children(recursive=True), server]:
            process.kill()
        server.wait()
        wait_for(lambda: not answers(port))


@pytest.mark.slow
def test_a_server_dies_in_the_middle_and_its_password_appears_nowhere(project, waiting, tmp_path):
    port, server = free_port(), tmp_path / "server"
    server.mkdir()
    Path("mlflow.db").rename(server / "mlflow.db")
    uri = f"http://me:s3cret,=@127.0.0.1:{port}"
    sweep = f"-m {SMALL} --config-dir . model=item_mean,waiting,bias tracking.uri={uri}"
    with mlflow_server(server, port):
        process = start(sweep)
        wait_for(waiting)
    Path("go").touch()
    printed = finish(process, status=1)
    assert printed.count("kept in outputs/unlogged") >= 2
    Path("fitting").unlink()
    Path("tracking").mkdir()
    Path("tracking/team.yaml").write_text(f"defaults: [mlflow]\nuri: {uri}\n")
    with mlflow_server(server, port):
        printed += finish(start(sweep.replace(f"tracking.uri={uri}", "tracking=team")))
        printed += finish(start(f"report tracking.uri={uri}"))
        printed += finish(start("--config-dir . tracking=team --cfg job"))
        names = [name for name, _ in finished_scores(f"http://127.0.0.1:{port}")]
        assert names == ["bias", "item_mean", "waiting"]
    assert not waiting() and printed.count("with no refit.\n") >= 2
    Path("tracking/team.yaml").unlink()
    assert "s3cret" not in printed and "Traceback" not in printed
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()]


@pytest.mark.slow
def test_a_run_whose_file_a_server_has_lost_is_made_again(cli, tmp_path):
    port, server = free_port(), tmp_path / "server"
    server.mkdir()
    Path("mlflow.db").rename(server / "mlflow.db")
    store = f"tracking.uri=http://127.0.0.1:{port}"
    with mlflow_server(server, port):
        cli(f"{SMALL} model=item_mean {store}")
        intact = set(server.rglob("artifacts/*"))
        for name in ("run.json", "users.parquet"):
            assert "already finished" not in cli(f"{SMALL} model=bias {store}").err
            max(set(server.rglob(name)) - intact, key=os.path.getmtime).unlink()
            compared = cli(f"compare {store}")
            assert "is lost" in compared.err and "item_mean" in compared.out
        assert "already finished" not in cli(f"{SMALL} model=bias {store}").err
        assert "already finished" in cli(f"{SMALL} model=bias {store}").err
