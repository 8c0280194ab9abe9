"""What a run leaves behind, in memory or in a folder. docs/formats.md describes the files."""

import html
import json
import math
import os
import shutil
from collections.abc import Callable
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
from jester_eval.evaluation.metrics import RMSE, Metric
from jester_eval.evaluation.statistics import resampled_table
from jester_eval.runs.record import Config, Record
from jester_eval.splits.split import Unit

RECORD_FILE = "run.json"
_ROWS_IN_A_GROUP = 1 << 26  # Each group of a Parquet file repeats all the ids.
_HEAD_ROWS = 200
_DRAFT_FILE = f"{RECORD_FILE}.part"
_TABLE_FILES = tuple(f"{name}.parquet" for name in ("predictions", "lists", "users", "items", "folds"))
_SUMMARY_FILES = ("metrics.json", "config.yaml")


def require_own_folder(folder: Path) -> None:
    """A result may replace an earlier one, whole or half-written, but not a file of the user's."""
    taken = [name for name in (*_TABLE_FILES, *_SUMMARY_FILES) if (folder / name).exists()]
    if taken and not ((folder / RECORD_FILE).exists() or (folder / _DRAFT_FILE).exists()):
        raise UserError(f"The result would overwrite {folder / taken[0]}. Choose another output folder.")


class Result:
    def __init__(self, record: Record, metrics: dict[str, float]) -> None:
        self.record, self.metrics = record, metrics
        self.label = record.label
        """A leaderboard adds to this whatever tells the run from its rivals."""
        self.run_id: str | None = None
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
        goal = self.record.plan.goal
        return f"{goal.title} {self.metrics[goal.name]:.4f}"

    @property
    def config(self) -> Config:
        return self.record.config

    @property
    def predictions(self) -> pd.DataFrame:
        return self._frame("predictions", "It predicts no ratings; see its lists.")

    @property
    def lists(self) -> pd.DataFrame:
        return self._frame("lists", "Run it with top_n=[10].")

    def sums(self, metric: Metric, unit: Unit) -> pa.Table | None:
        """What the statistics resample. None where the run has only the metric's mean."""
        name = resampled_table(metric, unit)
        table = self.table(name) if name in self.record.tables else None
        return table if table is not None and metric.sum_column in table.column_names else None

    @cached_property
    def outcome(self) -> str:
        """Equal for runs that gave the same answers, whatever else they measured."""
        if RMSE.name in self.metrics:
            return digest(self.table("users")[RMSE.sum_column].to_numpy().astype(np.float32))
        return digest(self.table("lists").filter(pc.field("rank") == 1)["item"].to_pylist())

    def table(self, name: str) -> pa.Table:
        raise NotImplementedError

    def picture(self, name: str) -> bytes:
        raise NotImplementedError

    def save(self, folder: str | Path) -> None:
        """The file that marks a result is written last, so a half-written folder is never taken for one."""
        folder = Path(folder)
        require_own_folder(folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _DRAFT_FILE).write_text(self.record.to_json())
        for name in (RECORD_FILE, *_TABLE_FILES):
            (folder / name).unlink(missing_ok=True)
        for name in self.record.tables:
            self._save_table(name, folder / f"{name}.parquet")
        for name in self.record.pictures:
            (folder / name).write_bytes(self.picture(name))
        metrics = {key: value if math.isfinite(value) else None for key, value in self.metrics.items()}
        (folder / "metrics.json").write_text(json.dumps(metrics, indent=1))
        (folder / "config.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))
        (folder / _DRAFT_FILE).replace(folder / RECORD_FILE)

    def head(self) -> "FreshResult":
        """A small copy, with the first rows of the predictions and the lists."""
        tables = {
            name: self.table(name)[:_HEAD_ROWS] for name in self.record.tables if name in ("predictions", "lists")
        }
        return FreshResult(self.record, self.metrics, {name: pa.table(t.to_pydict()) for name, t in tables.items()}, {})

    def files(self) -> list[str]:
        tables = [f"{name}.parquet" for name in self.record.tables]
        return [*tables, *_SUMMARY_FILES, *self.record.pictures, RECORD_FILE]

    def _frame(self, name: str, remedy: str) -> pd.DataFrame:
        if name not in self.record.tables:
            raise UserError(f"The run {self.record.name} has no {name}. {remedy}")
        frame = self.table(name).to_pandas()
        return frame.astype(dict.fromkeys(frame.columns.intersection(["user", "item", "text"]), str))

    def _save_table(self, name: str, path: Path) -> None:
        raise NotImplementedError


class FreshResult(Result):
    def __init__(
        self, record: Record, metrics: dict[str, float], tables: dict[str, pa.Table], pictures: dict[str, bytes]
    ) -> None:
        super().__init__(record, metrics)
        self._tables, self._pictures = tables, pictures

    def table(self, name: str) -> pa.Table:
        return self._tables[name]

    def picture(self, name: str) -> bytes:
        return self._pictures[name]

    def _save_table(self, name: str, path: Path) -> None:
        # Without Arrow's own schema the ids read back as plain strings, not as categories.
        repetitive = ["fold", "user", "item", "rating", "rank", "text"] if name in ("predictions", "lists") else False
        pq.write_table(
            self._tables[name],
            path,
            store_schema=False,
            use_dictionary=repetitive,
            write_statistics=False,
            row_group_size=_ROWS_IN_A_GROUP,
        )


class StoredResult(Result):
    def __init__(self, locate: Callable[[str], Path]) -> None:
        """`locate` gives the local path of one of the result's files. Large ones are fetched only when used."""
        record = Record.from_json(locate(RECORD_FILE).read_text())
        metrics = json.loads(locate("metrics.json").read_text())
        super().__init__(record, {key: math.nan if value is None else value for key, value in metrics.items()})
        self.locate = locate
        self._sums: dict[str, pa.Table] = {}

    def table(self, name: str) -> pa.Table:
        if name in self._sums:
            return self._sums[name]
        with pa.OSFile(os.fsencode(self.locate(f"{name}.parquet"))) as file:  # As bytes, for a name that is not UTF-8.
            table = pq.ParquetFile(file).read()
        return table if name in ("predictions", "lists") else self._sums.setdefault(name, table)

    def picture(self, name: str) -> bytes:
        return self.locate(name).read_bytes()

    def in_memory(self) -> FreshResult:
        tables = {name: self.table(name) for name in self.record.tables}
        return FreshResult(
            self.record, self.metrics, tables, {name: self.picture(name) for name in self.record.pictures}
        )

    def _save_table(self, name: str, path: Path) -> None:
        shutil.copyfile(self.locate(f"{name}.parquet"), path)
