"""Reading the runs of earlier formats as runs of today's format."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from jester_eval.common.errors import UserError
from jester_eval.common.settings import TARGET
from jester_eval.evaluation.metrics import metric_named

# Until format 3 these also counted the users who liked nothing, and precision was divided by the list's own length.
RENAMED_IN_3 = {
    "precision": "recommenderlab_precision",
    "popularity": "all_users_popularity",
    "novelty": "all_users_novelty",
}
_RENAMED_KEY = re.compile(rf"(?:^|(?<=\.))({'|'.join(RENAMED_IN_3)})(?=_at_\d)")


def migrate_record(values: dict[str, Any], version: int) -> None:
    """Bring the contents of a `run.json` of that format up to date, in place."""
    config = values["config"]
    if version < 2:
        data = config["data"]
        values["data"]["name"] = Path(data["path"]).name if data.get("path") else data["name"]
        values["unit"] = "items" if config["split"][TARGET].endswith(".ItemFolds") else "users"
        values["tables"] = ["predictions", "users", "items"]
    if version < 3 and config.get("metric"):
        config["metric"] = name_since_format_3(config["metric"])
    if version < 3:
        values["task"] = _task_of(config["split"])


def _task_of(split: dict[str, Any]) -> dict[str, Any]:
    """Return the task of a split's config from before runs stored it."""
    if split[TARGET].endswith(".Time"):
        return {"cut": "time", "test_share": split["test_share"] / split["folds"]}
    if split[TARGET].endswith(".Last"):
        return {"cut": "last", "held_out": split["held_out"]}
    return {"given": split.get("given")}


def name_since_format_3(key: str) -> str:
    """Return today's name for a metric or column of an earlier run, so that no name has two meanings."""
    return _RENAMED_KEY.sub(lambda found: RENAMED_IN_3[found[1]], key)


def metrics_since_format_3(metrics: dict[str, float]) -> dict[str, float]:
    """Rename an earlier run's metrics, and cut their intervals off at each metric's highest value."""
    renamed = {name_since_format_3(key): value for key, value in metrics.items()}
    for key in [key for key in renamed if key.endswith("_ci_high")]:
        with suppress(UserError):  # A model's own fact may end like that too.
            renamed[key] = min(renamed[key], metric_named(key.removesuffix("_ci_high")).bounds[1])
    return renamed
