"""Saved views of the UI's runs table: one of all runs, and one for each recent sweep.

The UI can group runs only by one tag's value, and a reused run belongs to several sweeps. A filter has no such limit.
"""

import json
import shlex
from collections.abc import Iterable, Sequence

from jester_eval.common.errors import printable
from jester_eval.runs.sweep import SweepRecord, sweep_time
from jester_eval.tracking.marks import MEMBER_PREFIX

MOST_SWEEP_VIEWS = 20
ALL_RUNS = "leaderboard"
TAG_PREFIX = "mlflow.sharedViewState."
_SWEEP_PREFIX = "sweep-"
_NAME_CHARACTERS = 200
_NAME_COLUMN = "attributes.`Run Name`"
_NAME_COLUMN_PIXELS = 320


def view_key(sweep: SweepRecord) -> str:
    return _SWEEP_PREFIX + sweep.id


def view_tags(sweeps: Sequence[SweepRecord], latest: SweepRecord) -> dict[str, str]:
    """As tags of the experiment. The view of all runs has the latest sweep's metric, and stands first in the menu."""
    tags = {TAG_PREFIX + ALL_RUNS: _view("All runs", latest, "", later_ms=1)}
    for sweep in sweeps:
        tags[TAG_PREFIX + view_key(sweep)] = _view(_name(sweep), sweep, f"tags.`{MEMBER_PREFIX}{sweep.id}` = 'yes'")
    return tags


def outdated_views(tags: Iterable[str]) -> list[str]:
    """Only ours, so never one that a user saved."""
    return sorted(tag for tag in tags if tag.startswith(TAG_PREFIX + _SWEEP_PREFIX))[:-MOST_SWEEP_VIEWS]


def _name(sweep: SweepRecord) -> str:
    """The menu cuts a long name, so what tells most comes first."""
    if not sweep.command:
        return f"{sweep_time(sweep.id):%Y-%m-%d %H:%M:%S} UTC, from Python"
    words = [word for word in shlex.split(sweep.command)[1:] if word not in ("-m", "--multirun")]
    words.sort(key=lambda word: not word.startswith(("confirm", "experiment=", "model", "tune.")))
    text = " ".join([*words, sweep.question]).strip() or sweep.command
    return printable(text)[:_NAME_CHARACTERS]


def _view(name: str, sweep: SweepRecord, condition: str, later_ms: int = 0) -> str:
    metric = sweep.goal
    metrics = dict.fromkeys([metric.name, f"{metric.name}_ci_low", f"{metric.name}_ci_high", "rmse", "mae"])
    columns = [*(f"metrics.`{key}`" for key in metrics), "params.`data.name`", "params.`split.name`"]
    state = {
        "searchFilter": condition,
        "orderByKey": columns[0],
        "orderByAsc": not metric.higher_is_better,
        "selectedColumns": columns,
        "columnOrder": [_NAME_COLUMN, *columns],
        "columnWidths": {_NAME_COLUMN: _NAME_COLUMN_PIXELS},
    }
    created = int(sweep_time(sweep.id).timestamp() * 1000) + later_ms
    return json.dumps({"name": name, "createdAt": created, "state": json.dumps(state)})
