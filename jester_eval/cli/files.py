"""The files that commands read and write."""

from collections.abc import Iterable
from pathlib import Path

from jester_eval.common.errors import UserError
from jester_eval.common.progress import notice
from jester_eval.data import Ratings, Source
from jester_eval.tracking import Tracking
from jester_eval.tracking.uris import sqlite_path


def load_with_notes(source: Source) -> Ratings:
    """Load the data, and tell the user what was inferred or left out."""
    ratings = source.load()
    for note in ratings.notes:
        notice(note)
    return ratings


def output_path(out: str | None, example: str, tracking: Tracking, inputs: Iterable[Path] = ()) -> Path:
    """Return the path that `out=` names, and refuse a file that this command or a stored run reads."""
    if not out:
        raise UserError(f"Say where to write, such as out={example}.")
    path = Path(out).expanduser()
    if not path.is_file():
        return path
    database = sqlite_path(str(tracking.resolved().uri))
    read = [*inputs, *([database] if database else [])]
    if any(each.exists() and (path.samefile(each) or path.resolve().parent.samefile(each)) for each in read):
        raise UserError(f"out={out} would overwrite an input of this command. Choose another name.")
    if tracking.enabled and (database is None or database.exists()):
        store = tracking.open()
        from jester_eval.tracking.history import History

        if reader := History(store).reader_of(path):
            raise UserError(f"out={out} would overwrite a file of the stored run {reader}. Choose another name.")
    return path
