"""Saved views of the UI's table of runs: one of all runs, and one for each recent sweep.

The UI can group runs only by one tag's value, but a reused run belongs to several sweeps. Each sweep therefore gets a
view with a filter. MLflow keeps a view as a tag of the experiment.
"""

import json
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence

from mlflow.entities import Run

from jester_eval.common.errors import printable
from jester_eval.runs.migration import name_since_format_3
from jester_eval.runs.sweep import SweepRecord, sweep_time
from jester_eval.tracking.tags import member_filter

MOST_SWEEP_VIEWS = 20
ALL_RUNS = "leaderboard"
TAG_PREFIX = "mlflow.sharedViewState."
_SWEEP_PREFIX = "sweep-"
_NAME_CHARACTERS = 200
_NAME_COLUMN = "attributes.`Run Name`"
_NAME_COLUMN_PIXELS = 250
_NUMBER_COLUMN_PIXELS = 115
_MOST_SETTING_COLUMNS = 6
_ALWAYS_SHOWN = ["data.name", "split.name"]
_LEADERBOARD_KEYS = ("data.name", "split.name", "good_rating", "candidates", "min_ratings", "repeats")
_NEVER_SHOWN = ("model.name", "model.seed", "data.path", "tune.", "tuned.", "side_information")
"""These repeat the run's name or another column, or are results and not settings."""


def view_key(sweep: SweepRecord) -> str:
    """Return the key by which a link names the sweep's view."""
    return _SWEEP_PREFIX + sweep.id


def view_tag(sweep: SweepRecord) -> str:
    """Return the name of the experiment's tag that holds the sweep's view."""
    return TAG_PREFIX + view_key(sweep)


def sweep_view(sweep: SweepRecord, runs: Sequence[Run]) -> dict[str, str]:
    """Return the experiment's tag that holds the view of one sweep's runs."""
    return {view_tag(sweep): _view(_title(sweep), sweep, runs, member_filter(sweep.id), _incomparable_by(runs))}


def all_runs_view(latest: SweepRecord, runs: Sequence[Run]) -> dict[str, str]:
    """Return the experiment's tag that holds the view of all runs, sorted by the latest sweep's metric."""
    # Where format 3 changed what a metric's name means, only newer runs are shown. They alone have `list_users`.
    has_new_meaning = latest.metric_description and name_since_format_3(latest.metric) != latest.metric
    condition = "metrics.list_users > 0" if has_new_meaning else ""
    # The menu lists the newest view first, so this one is dated just after the latest sweep's.
    return {TAG_PREFIX + ALL_RUNS: _view("All runs", latest, runs, condition, later_ms=1)}


def outdated_views(tags: Iterable[str]) -> list[str]:
    """Return the tags of our sweeps' views, except for the newest few. A view that a user saved is never among them."""
    return sorted(tag for tag in tags if tag.startswith(TAG_PREFIX + _SWEEP_PREFIX))[:-MOST_SWEEP_VIEWS]


def _title(sweep: SweepRecord) -> str:
    """Return the sweep's command and question. The menu cuts a long name, so the most telling words come first."""
    if not sweep.command:
        return f"{sweep_time(sweep.id):%Y-%m-%d %H:%M:%S} UTC, from Python"
    words = [word for word in shlex.split(sweep.command)[1:] if word not in ("-m", "--multirun")]
    words.sort(key=lambda word: not word.startswith(("confirm", "experiment=", "model", "tune.")))
    text = " ".join([*words, sweep.question]).strip() or sweep.command
    return printable(text)[:_NAME_CHARACTERS]


def swept_settings(runs: Sequence[Run]) -> list[str]:
    """Return the parameters that differ between runs of the same model, with the models' own settings last.

    Two different models differ in most of their settings, and their names already say so.
    """
    values: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for run in runs:
        params = run.data.params
        for key, value in params.items():
            split = params.get("split.name", "") if key.startswith("split.") else ""
            values[key, params.get("model.name", ""), split].add(value)
    swept = {key for (key, *_), seen in values.items() if len(seen) > 1 and not key.startswith(_NEVER_SHOWN)}
    return sorted(swept - {*_ALWAYS_SHOWN}, key=lambda key: (key.startswith("model."), key))


def _incomparable_by(runs: Sequence[Run]) -> list[str]:
    """Return the parameters that put these runs on different leaderboards. A sweep's view is grouped by them."""
    return [key for key in _LEADERBOARD_KEYS if len({run.data.params.get(key) for run in runs}) > 1]


def _view(
    name: str, sweep: SweepRecord, runs: Sequence[Run], condition: str, groups: Sequence[str] = (), later_ms: int = 0
) -> str:
    """Return a saved view as the UI stores it: the filter, the order, the columns and the grouping of the runs."""
    ranked_by = sweep.metric or sweep.goal.name  # The name that it was logged under, even if that has changed since.
    # Prediction coverage stands beside the metric, since a model with few answers is scored mostly on its fallback.
    metrics = dict.fromkeys([ranked_by, "coverage", f"{ranked_by}_ci_low", f"{ranked_by}_ci_high", "rmse", "mae"])
    numbers = [f"metrics.`{key}`" for key in metrics]
    swept = [f"params.`{key}`" for key in swept_settings(runs)[:_MOST_SETTING_COLUMNS]]
    columns = [*swept, *numbers, *(f"params.`{key}`" for key in _ALWAYS_SHOWN)]
    state: dict[str, object] = {
        "searchFilter": condition,
        "orderByKey": numbers[0],
        "orderByAsc": not sweep.goal.higher_is_better,
        "selectedColumns": columns,
        "columnOrder": [_NAME_COLUMN, *columns],
        "columnWidths": dict.fromkeys(columns, _NUMBER_COLUMN_PIXELS) | {_NAME_COLUMN: _NAME_COLUMN_PIXELS},
    }
    if groups:
        keys = [{"mode": "param", "groupByData": key} for key in groups]
        state["groupBy"] = {"aggregateFunction": "max" if sweep.goal.higher_is_better else "min", "groupByKeys": keys}
    created = int(sweep_time(sweep.id).timestamp() * 1000) + later_ms
    return json.dumps({"name": name, "createdAt": created, "state": json.dumps(state)})
