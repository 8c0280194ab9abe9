"""Run these with `tests/cluster/services.sh test`."""

import signal
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest

from tests.support import SMALL, finish, start, stored_runs, wait_for, write_own_model, write_small_data

pytestmark = pytest.mark.cluster
SERVER = "http://127.0.0.1:5000"
ON_CLUSTER = f"launcher=ray tracking.uri={SERVER}"
WAITS_ON_A_WORKER = """
    def fit(self, train):
        meeting = pathlib.Path({folder!r})
        if not (meeting / "driver/small.csv").exists():
            (meeting / "fitting").write_text(str(os.getpid()))
            while not (meeting / "go").exists():
                time.sleep(0.05)
        return super().fit(train)
"""


def services(*arguments):
    script = Path(__file__).with_name("services.sh")
    return subprocess.run([script, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


@pytest.fixture(scope="module", autouse=True)
def only_loopback():
    running = [name for name, state in psutil.net_if_stats().items() if state.isup]
    assert running == ["lo"], "run these through services.sh, which cuts them off from the network"


@pytest.fixture
def cluster(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/tmp") as name:  # Short, for the sake of Ray's socket paths.
        try:
            services("start", name)
            monkeypatch.chdir(f"{name}/driver")
            monkeypatch.setenv("RAY_ADDRESS", "127.0.0.1:6379")
            monkeypatch.setenv("RAY_AUTH_MODE", "token")
            monkeypatch.setenv("RAY_AUTH_TOKEN_PATH", f"{name}/token")
            write_small_data(Path.cwd())
            yield Path(name)
        finally:
            services("stop", name)


def scores(uri):
    return sorted(
        (r.info.run_name, round(r.data.metrics["rmse"], 9)) for r in stored_runs(uri) if r.info.status == "FINISHED"
    )


def test_a_sweep_outlives_its_worker_with_nothing_lost_or_doubled(cluster):
    write_own_model(Path("mine"), "waiting", WAITS_ON_A_WORKER.format(folder=str(cluster)))
    finish(start(f"split {SMALL} out=folds.csv"))
    sweep = f"-m {SMALL} data.texts=texts.csv split=file split.path=folds.csv --config-dir mine"
    sweep += " model=bias,user_cf,waiting,content_svd,gaussian"
    finish(start(sweep))

    worker = psutil.Process(int(services("worker", cluster)))
    driver = start(f"{sweep} {ON_CLUSTER} hydra.sweep.dir=out")
    wait_for(lambda: (cluster / "fitting").exists() or driver.poll() is not None, 240)
    assert driver.poll() is None, finish(driver)
    for process in [*worker.children(recursive=True), worker]:
        process.kill()
    (cluster / "go").touch()
    services("worker", cluster)
    assert "leader" in finish(driver)

    assert len(scores(SERVER)) == 5 and scores(SERVER) == scores("sqlite:///mlflow.db")
    assert [run.data.params["model.name"] for run in stored_runs(SERVER) if run.info.status != "FINISHED"] == [
        "waiting"
    ]
    assert all(run.info.artifact_uri.startswith("mlflow-artifacts:") for run in stored_runs(SERVER))
    assert len(list(Path("out").glob("*/predictions.parquet"))) == 5
    assert "leader" in finish(start(f"{sweep} {ON_CLUSTER}")) and len(stored_runs(SERVER)) == 6
    finish(start(f"report tracking.uri={SERVER}"))
    assert "MLflow server" in finish(start(f"{sweep} launcher=ray"), status=1)


def test_optuna_a_failure_and_a_signal_on_the_cluster(cluster):
    services("worker", cluster)
    search = f"{SMALL} sweeper=optuna model=svd model.rank=range(1,9) hydra.sweeper.n_trials=3 {ON_CLUSTER}"
    assert "leader" in finish(start(search))
    assert "reserved users" in finish(start(f"confirm tracking.uri={SERVER}"))

    write_own_model(Path("mine"), "broken", "    def fit(self, train):\n        raise KeyError('lost my keys')\n")
    output = finish(start(f"{SMALL} --config-dir mine model=broken,bias {ON_CLUSTER}"), status=1)
    assert "FAILED  broken: KeyError" in output and "leader" in output

    write_own_model(Path("mine"), "waiting", WAITS_ON_A_WORKER.format(folder=str(cluster)))
    driver = start(f"{SMALL} --config-dir mine model=waiting {ON_CLUSTER}")
    wait_for((cluster / "fitting").exists)
    driver.send_signal(signal.SIGTERM)
    finish(driver, status=143)
    assert stored_runs(SERVER)[-1].info.status == "KILLED"

    database = "postgresql+psycopg2://postgres:s3cret@127.0.0.1:5433/mlflow"
    assert "s3cret" not in finish(start(f"{SMALL} model=bias tracking.uri={database} tracking.experiment=direct"))


def test_ray_on_one_machine_needs_no_server(project):
    finish(start(f"-m {SMALL} model=bias,svd"))
    expected = scores("sqlite:///mlflow.db")
    assert "leader" in finish(start(f"{SMALL} model=bias,svd launcher=ray tracking.uri=ray.db"))
    assert scores("sqlite:///ray.db") == expected
