"""A local store: a SQLite file with its artifacts in a folder beside it."""

import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from filelock import FileLock
from mlflow.store.tracking.sqlalchemy_store import SqlAlchemyStore
from mlflow.utils.file_utils import local_file_uri_to_path

from jester_eval.common.files import replacing
from jester_eval.tracking.uris import SQLITE

ARTIFACTS = "mlartifacts"
_PATH_COLUMNS = (
    ("experiments", "artifact_location"),
    ("runs", "artifact_uri"),
    ("logged_models", "artifact_location"),
    ("model_versions", "storage_location"),
)


def artifact_root(database: Path) -> str:
    return (database.parent / ARTIFACTS).as_uri()


def make_ready(database: Path) -> None:
    """MLflow's own creation breaks when two processes race or one is killed, so the file arrives whole."""
    if _is_missing(database):
        database.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{database}.lock"):
            if _is_missing(database):
                _create(database)
    _follow_move(database)


def _is_missing(database: Path) -> bool:
    return not database.exists() or database.stat().st_size == 0


def _create(database: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, replacing(database) as scratch:
        built = Path(folder) / "new.db"
        SqlAlchemyStore(SQLITE + built.as_posix(), f"{artifact_root(database)}/default").engine.dispose()
        shutil.copyfile(built, scratch)


def _follow_move(database: Path) -> None:
    """MLflow stores absolute paths. When the folder has moved, point them at it again, for the UI too."""
    root = artifact_root(database)
    with closing(sqlite3.connect(database, timeout=30)) as connection, connection:
        for (location,) in connection.execute("SELECT artifact_location FROM experiments").fetchall():
            parent, _, name = (location or "").rpartition("/")
            moved = parent != root and parent.startswith("file:") and parent.endswith(f"/{ARTIFACTS}")
            left_behind = moved and Path(local_file_uri_to_path(location)).exists()
            if moved and (not left_behind or (database.parent / ARTIFACTS / name).exists()):
                for table, column in _PATH_COLUMNS:
                    update = f"UPDATE {table} SET {column} = replace({column}, ?, ?)"
                    connection.execute(update, (location, f"{root}/{name}"))
