"""Setting several leaderboards side by side: a heading for each, and one label for each model on all of them."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jester_eval.common.errors import printable
from jester_eval.common.settings import TARGET
from jester_eval.runs.labels import pairs
from jester_eval.runs.result import Result
from jester_eval.study.entries import Entry, config_key, entries
from jester_eval.study.ranking import Ranking


def headings(boards: Sequence[Ranking]) -> list[str]:
    """Name each leaderboard by its data set, and by the settings that tell it from the others."""
    settings, found = [_distinguishing_settings(board) for board in boards], []
    for board, own in zip(boards, settings, strict=True):
        same_data = [each for other, each in zip(boards, settings, strict=True) if other.data_name == board.data_name]
        differing = {
            key: value
            for key, value in own.items()
            if any(other.get(key, value) != value for other in (settings if key in ("split", "metric") else same_data))
            and (value or key != "reserve")
        }
        heading = " ".join([board.data_name, *pairs(differing)])
        found.append(f"{heading} (reserved users)" if board.leader.record.split_config["score_reserved"] else heading)
    return [
        heading if found.count(heading) == 1 else f"{heading} (split {board.leader.record.fingerprints['split'][:6]})"
        for board, heading in zip(boards, found, strict=True)
    ]


def shared_labels(boards: Sequence[Ranking]) -> list[list[str]]:
    """Return a label for each row of each leaderboard. The same settings get the same label on all of them."""
    examples = {_row_key(result): result for board in boards for result in board.results}
    names = {_row_key(entry.runs[0]): entry.label for entry in entries(examples.values())}
    names_of_runs = {result.record.label: names[key] for key, result in examples.items()}

    def label(entry: Entry, key_counts: Counter[str]) -> str:
        if entry.is_baseline:  # If it was run on another leaderboard, the two share a row.
            return names_of_runs.get(entry.result.record.name, entry.label)
        key = _row_key(entry.result)
        # The same settings are on a leaderboard twice if they were run with other texts or features.
        return names[key] if key_counts[key] == 1 else entry.label

    counts = [Counter(map(_row_key, board.results)) for board in boards]
    return [[label(entry, own) for entry in board.rows] for board, own in zip(boards, counts, strict=True)]


def _row_key(run: Result) -> str:
    """Return `config_key` without the `good_rating` of a tuned run, since that belongs to the data set."""
    settings = json.loads(config_key(run))
    return json.dumps(settings | {"good_rating": None} if "tuned_by" in settings else settings)


def _distinguishing_settings(board: Ranking) -> dict[str, Any]:
    """Return all the settings in which one leaderboard can differ from another on the same data."""
    record = board.leader.record
    left_out = (TARGET, "name", "score_reserved", *record.rival_settings)
    split = {key: value for key, value in record.split_config.items() if key not in left_out}
    return (
        {"feedback": "implicit" if record.data.implicit else "explicit"}
        | {"split": record.split_config["name"] or record.split_config[TARGET].rpartition(".")[2]}
        | {"split.repeats" if key == "repeats" else key: value for key, value in split.items()}
        | {"repeats": record.plan.repeats}
        | ({"path": printable(Path(split["path"]).name)} if split.get("path") else {})
        | {"seed": ",".join(map(str, board.seeds)), "metric": board.metric.title}
        | (record.plan.list_rules if board.metric.list_size else {})
    )
