"""Which data a stored run was made on, and how to load that data again."""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jester_eval.common import catalog
from jester_eval.common.arrays import Ids, Ints
from jester_eval.common.errors import UserError
from jester_eval.common.settings import build
from jester_eval.data import File, Ratings, Source
from jester_eval.data.ids import IdIndex
from jester_eval.runs.record import Config, Record

if TYPE_CHECKING:
    import pandas as pd

    from jester_eval.runs.result import Result
import pyarrow as pa

_FILE_SETTINGS = ("path", "test", "texts", "users", "items")
_KEPT_FOR_ANOTHER_FILE = {*Source.defaults(), "texts", "scale", "keep", "anonymous", "duplicates"} - {"name"}
"""The settings that say which rows count and what is known of them."""
_LAYOUT_SETTINGS = ("user_column", "item_column", "rating_column", "time_column", "day_first", "time_format")
_KEPT_FOR_A_FRAME = {"good_rating", "min_user_ratings", "min_item_ratings", "scale", "keep", "anonymous", "duplicates"}
_SHARED_IDS = 0.5
"""Newer data has at least this share of its users, and of its items, in common with the data that it follows."""
_LEAST_CORRELATION = 0.3
"""Their numbers of ratings, then and now, have at least this rank correlation."""


@dataclass(frozen=True)
class NamedData:
    """The data that the user named, to use in place of a run's own."""

    source: Source | Ratings | None = None
    """None if they gave only settings, which then lie over the run's."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The settings that they typed."""

    @property
    def names_a_data_set(self) -> bool:
        """Whether the user said which data they mean, and not only how to read it."""
        return self.source is not None or "path" in self.settings


@dataclass(frozen=True)
class DataFinder:
    """Finds the files that stored configs name."""

    store_folder: Path | None = None

    def located(self, config: Config, record: Record) -> Config:
        """Return the config with its files where they are now: here, where the run was made, or beside the store."""
        files = {key: value for key in _FILE_SETTINGS if isinstance(value := config.get(key), str)}
        for folder in (Path(), *(Path(each) for each in (record.folder, self.store_folder) if each)):
            paths = {key: folder / Path(value).expanduser() for key, value in files.items()}
            if all(path.exists() or any(map(Path.is_file, path.parents)) for path in paths.values()):
                return config if folder == Path() else config | {key: str(path) for key, path in paths.items()}
        return config

    def source_for(self, record: Record, named: NamedData) -> Source | Ratings:
        """Return the run's data under the typed settings, or the named data with the run's filters and features."""
        stored = self.located(record.data_config, record)
        if isinstance(named.source, File) and "path" in stored:
            if self._place(record) != _place_of(named.source.path):
                return _another_file(named.source, stored, named.settings)
            kept = stored.keys() & File.defaults().keys()
            return named.source.replace(**{key: stored[key] for key in kept} | named.settings)
        if named.source is not None:
            return named.source
        source = build(stored, Source)
        if type(source) is not Source:
            return source.replace(**named.settings)
        if source.name in catalog.names(Source.group) and source.name != "file":
            return catalog.create(Source, source.name, **named.settings)
        raise UserError("That run was made from Python's data. Add data=file data.path=FILE, with the same ratings.")

    def by_data_set(self, runs: list[Result]) -> list[list[Result]]:
        """Group runs, in their order. Those on one file are of one data set even if it changed between them."""
        groups: list[tuple[set[str], set[Result]]] = []
        for run in runs:
            marks, members = {run.record.fingerprints["data"], self._place(run.record)}, {run}
            for group in [group for group in groups if group[0] & marks]:
                marks, members = marks | group[0], members | group[1]
                groups.remove(group)
            groups.append((marks, members))
        return [[run for run in runs if run in members] for _, members in groups]

    def matching(self, data_sets: list[list[Result]], named: NamedData) -> list[Result]:
        """Return the runs on the named data: by its file or name, by its ratings, or else on its earlier exports."""
        path = named.settings.get("path") or getattr(named.source, "path", None)
        place = _place_of(path) if path else getattr(named.source, "name", None)
        if feedback := named.settings.get("feedback"):  # One file may have been read both as ratings and as clicks.
            of_its_kind = (
                [run for run in runs if run.record.data.implicit == (feedback == "implicit")] for runs in data_sets
            )
            data_sets = [runs for runs in of_its_kind if runs]
        by_place = next((runs for runs in data_sets if place in {self._place(run.record) for run in runs}), [])
        if by_place and not isinstance(named.source, Ratings):
            # Another file with the same ratings may differ in its dates, and so in the splits that it allows.
            return [run for run in by_place if self._place(run.record) == place or "path" not in run.record.data_config]
        equal, alike, refusals = [], [], []
        for runs in data_sets:
            try:
                source = self.source_for(runs[0].record, named)
                ratings = source if isinstance(source, Ratings) else source.load()
            except UserError as error:
                refusals.append(error)
                continue
            runs = [run for run in runs if run.record.data.implicit == ratings.implicit]
            fingerprints = {ratings.fingerprint, (ratings.unfiltered or ratings).fingerprint}
            if any(run.record.fingerprints["data"] in fingerprints for run in runs):
                equal += runs
            elif runs and _follows(ratings, runs[0], has_rivals=len(data_sets) > 1):
                alike += runs
        if refusals and len(refusals) == len(data_sets):
            raise refusals[0]
        return equal or alike

    def _place(self, record: Record) -> str:
        """Return the absolute path of the run's file, its data set's name, or for data from Python a fingerprint."""
        path = record.data_config.get("path")
        if not path:
            return record.data.name if record.data.name in catalog.names(Source.group) else record.fingerprints["data"]
        at_home = Path(record.folder or "", Path(path).expanduser())
        is_there = at_home.exists() or any(map(Path.is_file, at_home.parents))
        return _place_of(at_home if is_there else self.located({"path": path}, record)["path"])


def frame_read_like(record: Record, frame: pd.DataFrame) -> Ratings:
    """Read a DataFrame as the run's data was read: as ratings or as clicks, and with the same filters."""
    from jester_eval.data.frames import from_frame

    kept = {key: value for key, value in record.data_config.items() if key in _KEPT_FOR_A_FRAME}
    return from_frame(frame, feedback="implicit" if record.data.implicit else "explicit", **kept)


def _another_file(file: File, stored: Config, typed: dict[str, Any]) -> File:
    """Give another file the run's filters and features, and the run's choice of columns too if it has them.

    A column that was chosen by its position is not carried over, since another file would have it by accident.
    """
    filtered = file.replace(**{key: stored[key] for key in stored.keys() & _KEPT_FOR_ANOTHER_FILE} | typed)
    layout = {
        key: stored[key]
        for key in _LAYOUT_SETTINGS
        if stored.get(key, default := File.defaults()[key]) != default
        and not re.fullmatch(r"[1-9]\d*", str(stored[key]))
    }
    if layout.keys() - typed.keys():
        with suppress(UserError):
            same_layout = filtered.replace(**layout | typed)
            same_layout.read()
            return same_layout
    return filtered


def _place_of(path: str | Path | None) -> str:
    return str(Path(path or "").expanduser().resolve())


def _follows(ratings: Ratings, run: Result, has_rivals: bool) -> bool:
    """Whether those ratings look like a newer export of the run's data. `has_rivals` says that other data may too.

    Shared ids say little if they are plain numbers, since unrelated data sets all have a user 1 and an item 1. Then,
    and among rivals, the users and items that had many ratings must also have many now.
    """
    with suppress(OSError, KeyError):
        users, items = run.table("users"), run.table("items")
        item_counts = _shared_counts(ratings.item_ids, ratings.item_counts, items, "item")
        if not (has_rivals or all(name.replace(".", "").isdecimal() for name in ratings.item_ids)):
            return item_counts is not None
        user_counts = _shared_counts(ratings.user_ids, ratings.user_counts, users, "user")
        return all(counts is not None and _go_together(*counts) for counts in (item_counts, user_counts))
    return False


def _shared_counts(ids: Ids, counts: Ints, earlier: pa.Table, side: str) -> tuple[Ints, Ints] | None:
    """Return the numbers of ratings, now and then, of the ids that a run's table has too. None if those are few."""
    positions = IdIndex(ids).positions(earlier[side].to_pylist())
    shared = positions >= 0
    if not shared.any() or shared.sum() < _SHARED_IDS * min(len(earlier), len(ids)):
        return None
    return counts[positions[shared]], earlier["ratings"].to_numpy()[shared]


def _go_together(now: Ints, then: Ints) -> bool:
    import scipy.stats

    return not (np.ptp(now) and np.ptp(then)) or scipy.stats.spearmanr(now, then).statistic >= _LEAST_CORRELATION
