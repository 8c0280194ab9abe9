"""What a run leaves behind, in memory or in a folder. docs/formats.md describes the files."""

import json
import math
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from jester_eval.common.errors import UserError

FORMAT = 1
ABOUT_FILE = "run.json"
TABLES = ("predictions", "users", "items")
_DRAFT_FILE = f"{ABOUT_FILE}.part"
_OTHER_FILES = (*(f"{name}.parquet" for name in TABLES), "metrics.json", "config.yaml")


def require_own_folder(folder: Path) -> None:
    """A result may replace an earlier one, whole or half-written, but not a file of the user's."""
    taken = [name for name in _OTHER_FILES if (folder / name).exists()]
    if taken and not ((folder / ABOUT_FILE).exists() or (folder / _DRAFT_FILE).exists()):
        raise UserError(f"The result would overwrite {folder / taken[0]}. Choose another output folder.")


class Result:
    def __init__(self, about: dict[str, Any], metrics: dict[str, float]) -> None:
        self.about = about
        """The config, fingerprints, versions and command."""
        self.metrics = metrics
        self.run_id: str | None = None
        self.label: str = about["label"]
        """The model, and the parameters that differ from its config's."""

    def __repr__(self) -> str:
        return f"<{self.about['name']}: RMSE {self.metrics['rmse']:.4f}, MAE {self.metrics['mae']:.4f}>"

    @property
    def config(self) -> dict[str, Any]:
        return self.about["config"]

    @property
    def predictions(self) -> pd.DataFrame:
        return self.table("predictions").to_pandas().astype({"user": str, "item": str})

    def table(self, name: str) -> pa.Table:
        raise NotImplementedError

    def picture(self, name: str) -> bytes:
        raise NotImplementedError

    def save(self, folder: str | Path) -> None:
        """The file that marks a result is written last, so a half-written folder is never taken for one."""
        folder = Path(folder)
        require_own_folder(folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _DRAFT_FILE).write_text(json.dumps(self.about, indent=1))
        (folder / ABOUT_FILE).unlink(missing_ok=True)
        for name in TABLES:
            self._save_table(name, folder / f"{name}.parquet")
        for name in self.about["pictures"]:
            (folder / name).write_bytes(self.picture(name))
        metrics = {key: value if math.isfinite(value) else None for key, value in self.metrics.items()}
        (folder / "metrics.json").write_text(json.dumps(metrics, indent=1))
        (folder / "config.yaml").write_text(yaml.safe_dump(self.config, sort_keys=False))
        (folder / _DRAFT_FILE).replace(folder / ABOUT_FILE)

    def files(self) -> list[str]:
        return [*_OTHER_FILES, *self.about["pictures"], ABOUT_FILE]

    def _save_table(self, name: str, path: Path) -> None:
        raise NotImplementedError


class FreshResult(Result):
    def __init__(
        self, about: dict[str, Any], metrics: dict[str, float], tables: dict[str, pa.Table], pictures: dict[str, bytes]
    ) -> None:
        super().__init__({"format": FORMAT, **about, "pictures": list(pictures)}, metrics)
        self._tables, self._pictures = tables, pictures

    def table(self, name: str) -> pa.Table:
        return self._tables[name]

    def picture(self, name: str) -> bytes:
        return self._pictures[name]

    def _save_table(self, name: str, path: Path) -> None:
        # Without Arrow's own schema the ids read back as plain strings, not as categories.
        repetitive = ["fold", "user", "item", "rating"] if name == "predictions" else False
        pq.write_table(self._tables[name], path, store_schema=False, use_dictionary=repetitive, write_statistics=False)


class StoredResult(Result):
    def __init__(self, locate: Callable[[str], Path]) -> None:
        """`locate` gives the local path of one of the result's files. Large ones are fetched only when used."""
        about = json.loads(locate(ABOUT_FILE).read_text())
        if about["format"] > FORMAT:
            raise UserError(f"The run {about['name']} was written by a later jester-eval. Upgrade to read it.")
        metrics = json.loads(locate("metrics.json").read_text())
        super().__init__(about, {key: math.nan if value is None else value for key, value in metrics.items()})
        self._locate = locate

    def table(self, name: str) -> pa.Table:
        return pq.ParquetFile(self._locate(f"{name}.parquet")).read()

    def picture(self, name: str) -> bytes:
        return self._locate(name).read_bytes()

    def in_memory(self) -> FreshResult:
        tables = {name: self.table(name) for name in TABLES}
        return FreshResult(
            self.about, self.metrics, tables, {name: self.picture(name) for name in self.about["pictures"]}
        )

    def _save_table(self, name: str, path: Path) -> None:
        shutil.copyfile(self._locate(f"{name}.parquet"), path)
