"""What a run leaves behind, in memory or in a folder. docs/formats.md describes the files."""

import html
import json
import math
import os
import shutil
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import yaml

from jester_eval.common.digests import digest
from jester_eval.common.errors import UserError
from jester_eval.evaluation.metrics import NDCG, RMSE, Metric, metric_named
from jester_eval.evaluation.statistics import resampled_table
from jester_eval.models import Model
from jester_eval.models.kernels.blocks import in_threads
from jester_eval.runs.details import detailed_sums
from jester_eval.runs.migration import metrics_since_format_3, name_since_format_3
from jester_eval.runs.record import Config, Record
from jester_eval.splits.split import Unit

RECORD_FILE = "run.json"
_ROWS_IN_A_GROUP = 1 << 26  # Each group of a Parquet file repeats all the ids.
_HEAD_ROWS = 200
_DRAFT_FILE = f"{RECORD_FILE}.part"
_TABLES = ("predictions", "lists", "users", "items", "folds", "user_folds", "error_sums", "held_out_ranks")
_TABLE_FILES = tuple(f"{name}.parquet" for name in _TABLES)
_LARGE_TABLES = ("predictions", "lists", "held_out_ranks")
"""These are read from their files each time, and not kept in memory."""
_REPETITIVE_COLUMNS = ["fold", "user", "item", "rating", "rank", "text", "item_group", "user_fold"]
_SUMMARY_FILES = ("metrics.json", "config.yaml")


def require_own_folder(folder: Path) -> None:
    """Refuse a folder in which a result would overwrite a user's file. It may overwrite an earlier result."""
    taken = [name for name in (*_TABLE_FILES, *_SUMMARY_FILES) if (folder / name).exists()]
    if taken and not ((folder / RECORD_FILE).exists() or (folder / _DRAFT_FILE).exists()):
        raise UserError(f"The result would overwrite {folder / taken[0]}. Choose another output folder.")


class Result:
    """One run: its record, its metrics by name, and its tables and pictures."""

    def __init__(self, record: Record, metrics: dict[str, float]) -> None:
        self.record, self.metrics = record, metrics
        self.label = record.label
        """A leaderboard adds to this whatever tells the run from its rivals."""
        self.run_id: str | None = None
        self.model: Model | None = None
        """The unfitted model, in the process that evaluated it. A class from a notebook cannot be found otherwise."""
        self.stored_in: Path | None = None
        """The run's folder, if it was read from a store on this machine."""

    def __repr__(self) -> str:
        return f"<{self.record.name}: {self.headline}>"

    def _repr_html_(self) -> str:
        pooled = {
            key: value for key, value in self.metrics.items() if "." not in key and f"{key}_ci_low" in self.metrics
        }
        rows = {
            key: [value, self.metrics[f"{key}_ci_low"], self.metrics[f"{key}_ci_high"]] for key, value in pooled.items()
        }
        frame = pd.DataFrame.from_dict(rows, "index", columns=["value", "95% from", "to"])
        return f"<b>{html.escape(self.record.name)}</b>{frame.to_html(float_format='{:.4f}'.format)}"

    @property
    def headline(self) -> str:
        """The run's own metric and its value, such as `RMSE 4.2370`."""
        goal = self.record.plan.goal
        return f"{goal.title} {self.metrics[goal.name]:.4f}"

    @property
    def config(self) -> Config:
        """The whole config, from which the run can be repeated."""
        return self.record.config

    @property
    def predictions(self) -> pd.DataFrame:
        """A row for each held-out rating, with the model's prediction."""
        return self._frame("predictions", "It predicts no ratings; see its lists.")

    @property
    def lists(self) -> pd.DataFrame:
        """A row for each place in each test user's list."""
        return self._frame("lists", "Run it with top_n=[10].")

    @property
    def list_users(self) -> float | None:
        """How many users the list metrics average over: those who liked a held-out item. None if it is unknown."""
        if "list_users" in self.metrics or "lists" not in self.record.tables:
            return self.metrics.get("list_users")
        return int(np.count_nonzero(self.table("users")[NDCG.at(self.record.plan.top_n[0]).count_column].to_numpy()))

    def has(self, metric: Metric) -> bool:
        """Whether the run has a value of that metric. A user's own must also have had the same code and settings."""
        definitions = {each.kind: each.definition for each in self.record.plan.extra_metrics}
        is_the_same = definitions.get(metric.kind, "") == metric.definition
        return is_the_same and math.isfinite(self.metrics.get(metric.name, math.nan))

    def sums(self, metric: Metric, unit: Unit) -> pa.Table | None:
        """Return the metric's sums for `Estimates.of`, or None if the run has only the metric's mean."""
        name = resampled_table(metric, unit)
        if name in self.record.tables and metric.sum_column in (table := self.table(name)).column_names:
            return table
        details = detailed_sums(self, metric) if name == "users" else None  # A baseline has no other sums by user.
        return None if details is None else details.select(["user", metric.sum_column, metric.count_column])

    @cached_property
    def outcome(self) -> str:
        """A digest that is equal for runs that gave the same answers, whatever else they measured."""
        if RMSE.name in self.metrics:
            return digest(self.table("users")[RMSE.sum_column].to_numpy().astype(np.float32))
        return digest(self.table("lists").filter(pc.field("rank") == 1)["item"].to_pylist())

    def table(self, name: str) -> pa.Table:
        """Return one of the tables that `record.tables` names."""
        raise NotImplementedError

    def picture(self, name: str) -> bytes:
        """Return the content of one of the files that `record.pictures` names."""
        raise NotImplementedError

    def save(self, folder: str | Path) -> None:
        """Write the run's files. `run.json` comes last, so that a half-written folder is never taken for a result."""
        folder = Path(folder)
        require_own_folder(folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _DRAFT_FILE).write_text(self.record.to_json())
        for name in (RECORD_FILE, *_TABLE_FILES):
            (folder / name).unlink(missing_ok=True)
        self._save_tables(folder)
        for name in self.record.pictures:
            (folder / name).write_bytes(self.picture(name))
        metrics = {key: value if math.isfinite(value) else None for key, value in self.metrics.items()}
        (folder / "metrics.json").write_text(json.dumps(metrics, indent=1))
        (folder / "config.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))
        (folder / _DRAFT_FILE).replace(folder / RECORD_FILE)

    def head(self) -> FreshResult:
        """Return a small copy, with the first rows of the predictions and the lists."""
        tables = {
            name: self.table(name)[:_HEAD_ROWS] for name in self.record.tables if name in ("predictions", "lists")
        }
        return FreshResult(self.record, self.metrics, {name: pa.table(t.to_pydict()) for name, t in tables.items()}, {})

    def files(self) -> list[str]:
        """Name the files that `save` writes."""
        tables = [f"{name}.parquet" for name in self.record.tables]
        return [*tables, *_SUMMARY_FILES, *self.record.pictures, RECORD_FILE]

    def _frame(self, name: str, remedy: str) -> pd.DataFrame:
        if name not in self.record.tables:
            raise UserError(f"The run {self.record.name} has no {name}. {remedy}")
        frame = self.table(name).to_pandas()
        return frame.astype(dict.fromkeys(frame.columns.intersection(["user", "item", "text"]), str))

    def _save_tables(self, folder: Path) -> None:
        raise NotImplementedError


class FreshResult(Result):
    """A result whose tables are in memory."""

    def __init__(
        self, record: Record, metrics: dict[str, float], tables: dict[str, pa.Table], pictures: dict[str, bytes]
    ) -> None:
        super().__init__(record, metrics)
        self._tables, self._pictures = tables, pictures

    def table(self, name: str) -> pa.Table:
        return self._tables[name]

    def picture(self, name: str) -> bytes:
        return self._pictures[name]

    def _save_tables(self, folder: Path) -> None:
        def save(name: str) -> None:
            # Without Arrow's own schema the ids read back as plain strings, not as categories.
            pq.write_table(
                self._tables[name],
                folder / f"{name}.parquet",
                store_schema=False,
                use_dictionary=_REPETITIVE_COLUMNS if name in _LARGE_TABLES else False,
                write_statistics=False,
                row_group_size=_ROWS_IN_A_GROUP,
            )

        list(in_threads(save, sorted(self.record.tables, key=lambda name: -self._tables[name].nbytes)))


class StoredResult(Result):
    """A result whose tables are read from its files when they are needed."""

    def __init__(self, locate: Callable[[str], Path]) -> None:
        """Read the record and the metrics. `locate` returns the local path of one of the result's files."""
        text = locate(RECORD_FILE).read_text()
        record = Record.from_json(text)
        self._is_before_format_3 = json.loads(text)["format"] < 3
        stored = json.loads(locate("metrics.json").read_text())
        metrics = {key: math.nan if value is None else value for key, value in stored.items()}
        super().__init__(record, metrics_since_format_3(metrics) if self._is_before_format_3 else metrics)
        self.locate = locate
        self._read_tables: dict[str, pa.Table] = {}

    def table(self, name: str) -> pa.Table:
        if name in self._read_tables:
            return self._read_tables[name]
        with pa.OSFile(os.fsencode(self.locate(f"{name}.parquet"))) as file:  # As bytes, for a name that is not UTF-8.
            table = pq.ParquetFile(file).read()
        if self._is_before_format_3:
            table = table.rename_columns([name_since_format_3(column) for column in table.column_names])
        return table if name in _LARGE_TABLES else self._read_tables.setdefault(name, table)

    def picture(self, name: str) -> bytes:
        return self.locate(name).read_bytes()

    def in_memory(self) -> FreshResult:
        """Read all the files, and return a result that no longer needs them."""
        tables = {name: self.table(name) for name in self.record.tables}
        return FreshResult(
            self.record, self.metrics, tables, {name: self.picture(name) for name in self.record.pictures}
        )

    def _save_tables(self, folder: Path) -> None:
        for name in self.record.tables:
            path = folder / f"{name}.parquet"
            if self._is_before_format_3:
                pq.write_table(self.table(name), path)
            else:
                shutil.copyfile(self.locate(path.name), path)


def metric_in(runs: Iterable[Result], name: str) -> Metric:
    """Find a metric by its name among the built-in ones and those of the runs, which come newest first.

    If a user's own metric was edited between runs, this is its newest definition.
    """
    return metric_named(name, [metric for run in runs for metric in run.record.plan.extra_metrics])
