import base64
import os
import shutil
import sqlite3
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from jester_eval.common.errors import UserError
from jester_eval.tracking import Tracking, connection
from jester_eval.tracking.connection import Connection
from jester_eval.tracking.uris import sqlite_uri
from tests.support import SMALL, finish, start

OURS = {"identity": "abc"}


def connect(folder):
    return Connection(sqlite_uri(folder / "mlflow.db"))


def log_run(store, experiment_id):
    run_id = store.create_run(experiment_id, "run", OURS)
    store.client.log_text(run_id, "kept", "note.txt")
    return run_id


def folder_of(store, run_id):
    return store.local_folder(store.client.get_run(run_id))


@pytest.fixture
def server():
    """Refuses every request as MLflow refuses a host name, and keeps the logins that it was sent."""
    logins = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            logins.append(self.headers["Authorization"])
            self.send_response(403)
            self.end_headers()
            self.wfile.write(b"Invalid Host header - possible DNS rebinding attack detected")

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield f"127.0.0.1:{running.server_port}", logins
        running.shutdown()


def test_a_login_goes_to_its_own_server_only(server):
    address, logins = server
    with_login, without = Connection(f"http://me:secret@{address}"), Connection(f"http://{address}")
    for store in (with_login, without):
        with pytest.raises(UserError, match=f"--allowed-hosts {address}"):
            store.ensure_experiment("any")
    assert logins == [f"Basic {base64.b64encode(b'me:secret').decode()}", None]
    assert "MLFLOW_TRACKING_PASSWORD" not in os.environ


def test_a_password_with_no_scheme_is_not_shown():
    with pytest.raises(UserError, match=r"me:\*\*\*@host:5000 is no tracking store"):
        Tracking(uri="me:secret@host:5000").resolved()


def test_every_page_of_experiments_and_runs_is_read(project, monkeypatch):
    monkeypatch.setattr(connection, "_PAGE_SIZE", 2)
    store = connect(project)
    runs = {store.create_run(store.ensure_experiment(f"study {n}"), "run", OURS) for n in range(5)}
    store.client.create_run("0", tags={"sweep": "theirs"})
    assert {run.info.run_id for run in store.search_runs(store.experiment_ids(None), "")} == runs


def test_a_long_run_name_is_cut(project):
    store = connect(project)
    assert store.client.get_run(store.create_run("0", "x" * 300, OURS)).info.run_name == "x" * 249 + "…"


@pytest.mark.parametrize("name", ["My%20Project", "what?", "no #1"])
def test_runs_stay_in_a_folder_with_any_name(project, name, monkeypatch):
    folder = project.rename(project.with_name(name))
    monkeypatch.chdir(folder)
    for tracking in (Tracking(), Tracking().resolved(), Tracking(uri=f"sqlite:///{folder}/mlflow.db")):
        store = tracking.open().connection
        assert folder_of(store, log_run(store, store.ensure_experiment("study"))).is_relative_to(folder)
    assert list(folder.parent.iterdir()) == [folder]
    assert len(list(folder.rglob("note.txt"))) == 3


def test_an_experiment_made_in_the_ui_takes_runs(project):
    store = connect(project)
    experiment = store.client.create_experiment("from the UI", "mlflow-artifacts:/1")
    run_id = log_run(store, store.ensure_experiment("from the UI"))
    assert (project / f"mlartifacts/1/{run_id}/artifacts/note.txt").read_text() == "kept"
    assert store.client.get_experiment(experiment).artifact_location == "mlflow-artifacts:/1"


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_our_runs_follow_their_folder_and_no_others_do(project, tmp_path, carry):
    store = connect(project)
    elsewhere = [(tmp_path / "other/mlartifacts" / name).as_uri() for name in ("1", "10")]
    theirs = [store.client.create_experiment(location, location) for location in elsewhere]
    their_run = store.client.create_run(theirs[1], tags=OURS).info
    experiments = ["0", store.ensure_experiment("study")]
    runs = [log_run(store, experiment) for experiment in experiments]

    store = connect(moved := carry(project, tmp_path / "moved"))
    for run_id in runs + [log_run(store, experiment) for experiment in experiments]:
        assert folder_of(store, run_id).is_relative_to(moved)
        assert (folder_of(store, run_id) / "note.txt").read_text() == "kept"
    assert [store.client.get_experiment(key).artifact_location for key in theirs] == elsewhere
    assert store.client.get_run(their_run.run_id).info.artifact_uri == their_run.artifact_uri


def test_a_database_that_moved_alone_keeps_its_files(project, tmp_path):
    store = connect(project)
    run_id = log_run(store, store.ensure_experiment("study"))
    shutil.copy(project / "mlflow.db", tmp_path)
    assert folder_of(connect(tmp_path), run_id) == folder_of(store, run_id)


def test_a_store_of_mlflow_2_is_left_as_it_is_with_the_command_that_upgrades_it(project):
    with sqlite3.connect("mlflow.db") as sql:
        sql.execute("DROP TABLE logged_models")
    before = (project / "mlflow.db").read_bytes()
    with pytest.raises(UserError, match=f"older MLflow.* mlflow db upgrade sqlite:///{project}/mlflow.db$"):
        connect(project)
    assert (project / "mlflow.db").read_bytes() == before


def test_a_failure_to_import_mlflow_is_shown(project):
    (project / "mlflow.py").write_text("from cachetools import a_newer_name")
    printed = finish(start(f"{SMALL} model=bias"), status=1)
    assert "MLflow cannot be imported (ImportError: cannot import name 'a_newer_name'" in printed
