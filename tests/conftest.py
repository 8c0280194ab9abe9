import atexit
import gc
import logging
import os
import shlex
import shutil
import signal
import sys
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings

from jester_eval import api
from jester_eval.cli.main import main
from jester_eval.splits import SplitFile
from tests.support import write_small_data

settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
gc.set_threshold(200_000)  # As in the command line. The default costs the tests a twentieth of their time.


def pytest_collection_finish():
    gc.freeze()  # The imported libraries hold millions of objects, which each collection would otherwise visit.
    atexit.register(gc.unfreeze)  # Otherwise some of them report a leak at exit.


@pytest.fixture(scope="session")
def data_dir():
    """The original Jester files, which are not part of the project."""
    folder = os.environ.get("JESTER_EVAL_DATA")
    if not folder or not (Path(folder) / "Jester5k_2016.rda").exists():
        pytest.skip("JESTER_EVAL_DATA does not name a folder with the original Jester files")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def reference_dir(data_dir):
    """The reference split and recommenderlab's predictions on it."""
    return _beside(data_dir, "reference")


@pytest.fixture(scope="session")
def sparse_dir(data_dir):
    """MovieLens 100K, Douban and FilmTrust, as train and test pairs."""
    return _beside(data_dir, "sparse")


def _beside(data_dir, name):
    folder = data_dir.parent / name
    if not folder.exists():
        pytest.skip(f"there is no {name} folder beside JESTER_EVAL_DATA")
    return folder


@pytest.fixture(scope="session")
def recommenderlab_dir():
    """recommenderlab's data folder, with Jester5k.rda and MovieLense.rda."""
    folder = os.environ.get("RECOMMENDERLAB_DATA")
    if not folder:
        pytest.skip("RECOMMENDERLAB_DATA does not name recommenderlab's data folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test reads the user's store or writes to their cache, from whatever folder it runs."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("MLFLOW_", "HYDRA_"))]:
            patch.delenv(name)
        for name in {"JESTER_EVAL_DATA", "RECOMMENDERLAB_DATA"} & set(os.environ):
            patch.setenv(name, str(Path(os.environ[name]).resolve()))
        patch.setenv("JESTER_EVAL_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
        yield


@pytest.fixture(autouse=True)
def own_environment():
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture(scope="session")
def jester5k():
    return api.load("jester5k")


@pytest.fixture(scope="session")
def reference_split(reference_dir):
    return SplitFile(path=reference_dir / "given15-split.csv.gz").split(api.load("jester5k_2016"))


@pytest.fixture(scope="session")
def movielense(recommenderlab_dir):
    return api.load("file", path=recommenderlab_dir / "MovieLense.rda")


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    from jester_eval.tracking import Tracking

    path = tmp_path_factory.mktemp("store") / "mlflow.db"
    Tracking(uri=f"sqlite:///{path}").open(create=True)
    return path


@pytest.fixture
def project(tmp_path, monkeypatch, empty_store):
    """A working folder with small.csv, its texts, and a real store that is empty."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "path", [*sys.path])
    shutil.copy(empty_store, folder)
    write_small_data(folder)
    return folder


@pytest.fixture
def cli(project, capsys, monkeypatch):
    """Runs a command line in this process, in the project folder."""
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(gc, "freeze", lambda: None)

    def run(line, status=0):
        monkeypatch.setattr(sys, "argv", ["jester-eval", *shlex.split(line)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            main()
        logging.getLogger().handlers.clear()  # Hydra's point at this test's captured streams.
        output = capsys.readouterr()
        assert stop.value.code == status, output.err
        return output

    return run
