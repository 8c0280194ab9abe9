"""A local store: a SQLite file with its artifacts in a folder beside it."""

import hashlib
import re
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import mlflow
from filelock import FileLock
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from mlflow.utils.file_utils import local_file_uri_to_path

from jester_eval.common.cache import cached_file
from jester_eval.common.files import replacing
from jester_eval.tracking.base import StoreError, older_store_error
from jester_eval.tracking.tags import IDENTITY, SOURCE, SOURCE_TAG
from jester_eval.tracking.uris import sqlite_uri

ARTIFACTS = "mlartifacts"
_SERVED = "mlflow-artifacts:/"
"""Locations that a server resolves, by default in its own mlartifacts folder."""
_BESIDE_DATABASE = re.compile(rf".*/((?:{ARTIFACTS}|mlruns)/.+)")
_OUR_EXPERIMENT = re.compile(rf".*/{ARTIFACTS}/(?:[0-9a-f]{{8}}|default/0)")
_OUR_RUNS = (
    f"SELECT run_uuid FROM tags WHERE key = '{IDENTITY}' "
    f"INTERSECT SELECT run_uuid FROM tags WHERE key = '{SOURCE_TAG}' AND value = '{SOURCE}'"
)
# Each table that holds artifact locations, with its column of locations and its column of run ids.
_LOCATIONS = (
    ("runs", "artifact_uri", "run_uuid"),
    ("logged_models", "artifact_location", "source_run_id"),
    ("model_versions", "storage_location", "run_id"),
)
_LOCK_WAIT_SECONDS = 30


def experiment_location(database: Path, name: str) -> str:
    """Return the artifact location for a new experiment. It goes by a digest, since a name may hold any character."""
    return (database.parent / ARTIFACTS / hashlib.sha256(name.encode()).hexdigest()[:8]).as_uri()


def local_path(database: Path | None, location: str) -> Path | None:
    """Return the folder on this machine that an artifact location means, if there is one."""
    if database and location.startswith(_SERVED):
        return database.parent / ARTIFACTS / location.removeprefix(_SERVED)
    return Path(local_file_uri_to_path(location)) if location.startswith(("file:", "/")) else None


def bypass_server(database: Path, location: str) -> None:
    """Change a location that needs a server into the local folder in which a server would have put the files."""
    if location.startswith(_SERVED) and (folder := local_path(database, location)):
        with _transaction(database) as sql:
            _repoint(sql, location, folder)


def make_ready(database: Path) -> None:
    """Create the store if it is missing, and repair its artifact locations if its folder has moved.

    MLflow's own creation breaks when two processes race or one is killed, so we rename a whole file into place.
    """
    if _is_missing(database):
        database.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{database}.lock"):
            if _is_missing(database):
                _create(database)
    _require_current_layout(database)
    _follow_move(database)


def _require_current_layout(database: Path) -> None:
    """Refuse a database that MLflow 3 did not make. MLflow would change it for good, without asking."""
    with _transaction(database) as sql:
        tables = {name for (name,) in sql.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
    if "experiments" not in tables:
        raise StoreError(f"{database} is a database, but not MLflow's. Choose another with tracking.uri=FILE.db.")
    if "logged_models" not in tables:
        raise older_store_error(sqlite_uri(database))


def _is_missing(database: Path) -> bool:
    return not database.exists() or database.stat().st_size == 0


def _create(database: Path) -> None:
    """Write an empty store. MLflow takes over a second to build one, so the cache folder keeps a copy."""
    empty = cached_file(f"empty-store-{mlflow.__version__}.db", _build_empty_store, _read_empty_store, Path.write_bytes)
    with replacing(database) as scratch:
        scratch.write_bytes(empty)
        with _transaction(scratch) as sql:
            location = (database.parent / ARTIFACTS / "default/0").as_uri()
            sql.execute("UPDATE experiments SET artifact_location = ?", [location])


def _build_empty_store() -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder, "new.db")
        SqlAlchemyStore(sqlite_uri(database), Path(folder).as_uri()).engine.dispose()
        return database.read_bytes()


def _read_empty_store(database: Path) -> bytes:
    """Return the bytes of the cached copy. Raise an error if it is damaged."""
    with closing(sqlite3.connect(f"{database.absolute().as_uri()}?mode=ro", uri=True)) as sql:
        is_sound = sql.execute("PRAGMA quick_check").fetchall() == [("ok",)]
        if not (is_sound and sql.execute("SELECT * FROM experiments").fetchall()):
            raise sqlite3.DatabaseError(f"{database} is damaged")
    return database.read_bytes()


def _follow_move(database: Path) -> None:
    """Point our runs at their files again, if those have moved with the database. MLflow stores absolute paths."""
    with _transaction(database) as sql:
        moved = []
        for table, column, run in _LOCATIONS:
            for (location,) in sql.execute(f"SELECT {column} FROM {table} WHERE {run} IN ({_OUR_RUNS})").fetchall():
                if (folder := _place_after_move(database, location)) and folder.exists():
                    _repoint(sql, location, folder)
                    moved.append(location)
        # An experiment's location says where its next runs go.
        for key, location in sql.execute("SELECT experiment_id, artifact_location FROM experiments").fetchall():
            if folder := _place_after_move(database, location):
                ours_and_gone = _OUR_EXPERIMENT.fullmatch(location) and not _has_folder(location)
                if ours_and_gone or any(inner.startswith(f"{location}/") for inner in moved):
                    update = "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?"
                    sql.execute(update, (folder.as_uri(), key))


def _has_folder(location: str) -> bool:
    return Path(local_file_uri_to_path(location)).exists()


def _place_after_move(database: Path, location: str | None) -> Path | None:
    """Return where an artifact folder would be if it had moved with the database, or None if it has not."""
    stored = local_path(None, location or "")
    inner = _BESIDE_DATABASE.fullmatch(stored.as_posix()) if stored else None
    return database.parent / inner[1] if inner and database.parent / inner[1] != stored else None


def _repoint(sql: sqlite3.Connection, location: str, folder: Path) -> None:
    for table, column, _ in _LOCATIONS:
        sql.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", (folder.as_uri(), location))


@contextmanager
def _transaction(database: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(database, timeout=_LOCK_WAIT_SECONDS)) as connection, connection:
        yield connection
