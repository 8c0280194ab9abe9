"""Remembering which run a command chose from a local store, until the store or the data changes.

Opening a store takes two seconds, most of it to import MLflow. A second user's list needs less than that.
"""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from jester_eval import __version__
from jester_eval.common.cache import cache_folder
from jester_eval.common.digests import digest
from jester_eval.common.errors import UserError
from jester_eval.common.files import replacing
from jester_eval.runs.result import RECORD_FILE, StoredResult
from jester_eval.study.winner import Choice


def remembered(files: list[Path], request: object, choose: Callable[[], Choice]) -> Choice:
    """Return the last choice if it was for the same request and those files are untouched, or else choose again."""
    memo, state = cache_folder() / "chosen-run.json", _state(files, request)
    with suppress(OSError, ValueError, KeyError):
        kept = json.loads(memo.read_text())
        if kept["state"] == state:
            run = StoredResult(Path(kept["folder"]).joinpath)
            run.run_id, run.label = kept["run_id"], kept["label"]
            return Choice(run, kept["notes"])
    choice = choose()
    if isinstance(choice.run, StoredResult) and state == _state(files, request):
        folder = str(choice.run.locate(RECORD_FILE).parent)
        kept = {"state": state, "folder": folder, "run_id": choice.run.run_id, "label": choice.run.label}
        with suppress(UserError), replacing(memo) as scratch:
            scratch.write_text(json.dumps(kept | {"notes": choice.notes}))
    return choice


def _state(files: list[Path], request: object) -> str:
    """Digest the request with the size and the times of each file, and of SQLite's log beside it."""
    found = [(path, path.stat()) for file in files for path in (file, Path(f"{file}-wal")) if path.exists()]
    return digest(__version__, request, [(str(path), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in found])
