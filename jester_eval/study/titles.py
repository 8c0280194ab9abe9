"""Naming what a leaderboard was scored on: its data, its split, and the question that the split asks."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jester_eval.common.errors import printable
from jester_eval.common.settings import TARGET, flatten
from jester_eval.evaluation.metrics import Metric
from jester_eval.runs.labels import pairs
from jester_eval.runs.record import Record


def data_filters(record: Record) -> dict[str, Any]:
    """Return the data settings by which the user chose to leave rows out."""
    config = record.data_config
    minimums = {key: config[key] for key in ("min_user_ratings", "min_item_ratings") if config.get(key, 1) > 1}
    return flatten({"keep": config["keep"]}) | minimums if config.get("keep") else minimums


def data_names(records: Sequence[Record]) -> list[str]:
    """Name each record's data by its file or config and its filters.

    Different data that would get the same name is told apart by its folder, or else by the settings with which it
    was read, or else by its size. The last is for a file that changed between the runs.
    """
    names = [" ".join([record.data.name, *pairs(data_filters(record))]) for record in records]
    for rename in (_with_folders, _with_differing_settings, _with_sizes, _with_fingerprints):
        positions_by_name = defaultdict(list)
        for position, name in enumerate(names):
            positions_by_name[name].append(position)
        for name, positions in positions_by_name.items():
            versions = {records[position].fingerprints["data"]: records[position] for position in positions}
            if len(versions) > 1:
                renamed = dict(zip(versions, rename(name, list(versions.values())), strict=True))
                for position in positions:
                    names[position] = renamed[records[position].fingerprints["data"]]
    return names


def split_name(record: Record, seeds: Sequence[int]) -> str:
    """Name the split with its main settings, as in "given15 (given=15, folds=4, seed=0)"."""
    split = record.split_config
    keys = ["given", "max_given", "held_out", "start", "period"]
    if not (split.get("start") or split.get("period")):
        keys.append("test_share")
    if len(record.chosen) > 1:
        keys += ["folds", "repeats"]
    shown = {key: split[key] for key in keys if split.get(key) is not None and key not in record.rival_settings}
    if split["reserve"]:
        shown["reserve"] = split["reserve"]
    if len(seeds) > 1 or "path" not in split:
        shown["seed"] = ",".join(map(str, seeds))
    file = [printable(Path(split["path"]).name)] if split.get("path") else []
    return f"{split['name'] or 'from Python'} ({', '.join([*file, *pairs(shown)])})"


def task(record: Record, metric: Metric) -> str:
    """Say which question a run's scores answer, as in "each user's next item, repeats allowed"."""
    split = record.split_config
    scheme = split[TARGET].rpartition(".")[2]
    if scheme == "Time":
        held_out = "the future of all users"
    elif scheme == "Last":
        held_out = "each user's next item" if split["held_out"] == 1 else f"each user's next {split['held_out']} items"
    elif scheme in ("SplitFile", "Fixed") or not split[TARGET].startswith("jester_eval."):
        held_out = "the split that you supplied"
    else:
        held_out = "a split that ignores time"
    if record.plan.repeats:
        return f"{held_out}, repeats allowed"
    if not metric.list_size:
        return held_out
    return f"{held_out}, {'first purchases' if record.data.implicit else 'new items'} only"


def _with_folders(name: str, records: list[Record]) -> list[str]:
    """Put as much of each file's folder before the name as helps to tell the files apart."""
    folders = [Path(each.folder or "", each.data_config.get("path") or each.data.name).parent.parts for each in records]
    depths = range(max(map(len, folders)) + 1)
    options = (
        [printable(Path(*parts[max(0, len(parts) - n) :], name).as_posix()) for parts in folders] for n in depths
    )
    return max(options, key=lambda names: len(set(names)))


def _with_differing_settings(name: str, records: list[Record]) -> list[str]:
    configs = [
        {key: value for key, value in each.data_config.items() if key not in (TARGET, "path")} for each in records
    ]
    shared = [key for key in configs[0] if all(key in config for config in configs)]
    differing = [key for key in shared if any(config[key] != configs[0][key] for config in configs)]
    return [
        " ".join([name, *pairs({key: config[key] for key in differing if config[key] is not None})])
        for config in configs
    ]


def _with_sizes(name: str, records: list[Record]) -> list[str]:
    if len({each.data.ratings for each in records}) == 1:
        return [name for _ in records]
    return [f"{name} ({each.data.ratings:,} {rows_word(each)})" for each in records]


def _with_fingerprints(name: str, records: list[Record]) -> list[str]:
    return [f"{name} (version {each.fingerprints['data'][:6]})" for each in records]


def rows_word(record: Record) -> str:
    """Return what the rows of the data are called: "ratings" or "interactions"."""
    return "interactions" if record.data.implicit else "ratings"
