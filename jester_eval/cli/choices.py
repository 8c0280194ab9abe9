"""Which run a command chose from a local store, remembered until the store changes. Opening it takes seconds."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from jester_eval import __version__
from jester_eval.common.cache import cache_folder
from jester_eval.common.digests import digest
from jester_eval.common.errors import UserError
from jester_eval.common.files import replacing
from jester_eval.runs.result import RECORD_FILE, Result, StoredResult

Choice = tuple[Result, list[str]]
"""The run, and what to tell the user about it."""

_SQLITE_HEADER = 100  # It counts the file's changes.


def remembered(database: Path, request: object, choose: Callable[[], Choice]) -> Choice:
    memo, state = cache_folder() / "chosen-run.json", _state(database, request)
    with suppress(OSError, ValueError, KeyError):
        kept = json.loads(memo.read_text())
        if kept["state"] == state:
            result: Result = StoredResult(Path(kept["folder"]).joinpath)
            result.run_id, result.label = kept["run_id"], kept["label"]
            return result, kept["notes"]
    result, notes = choose()
    if isinstance(result, StoredResult) and state == _state(database, request):
        folder = str(result.locate(RECORD_FILE).parent)
        with suppress(UserError), replacing(memo) as scratch:
            scratch.write_text(
                json.dumps(
                    {"state": state, "folder": folder, "run_id": result.run_id, "label": result.label, "notes": notes}
                )
            )
    return result, notes


def _state(database: Path, request: object) -> str:
    with database.open("rb") as file:
        header = file.read(_SQLITE_HEADER)
    files = [path for path in (database, Path(f"{database}-wal")) if path.exists()]
    return digest(
        header, __version__, str(database), [(f.stat().st_size, f.stat().st_mtime_ns) for f in files], request
    )
