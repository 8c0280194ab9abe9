"""The results table of a paper: models by data sets, from several leaderboards."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any

import pandas as pd

from jester_eval.common.errors import printable
from jester_eval.common.settings import TARGET
from jester_eval.evaluation.statistics import LEVEL
from jester_eval.report.markup import Table
from jester_eval.report.tables import UNRANKED_BASELINE, baseline_values
from jester_eval.runs.labels import pairs
from jester_eval.runs.parameters import as_text, choices_of, settings_of
from jester_eval.runs.result import Result
from jester_eval.study.entries import config_key, entries
from jester_eval.study.ranking import BETTER, BY_FALLBACK, UNTESTED, WORSE, Ranking

_MOST_COLUMNS = 6
"""More would not fit a page, so the table goes on in another."""
_MARKS = {WORSE: "*", BETTER: "*", BY_FALLBACK: "†", UNTESTED: "‡"}
_ABSENT = "not run"


class ResultsTable:
    """It has a column for each leaderboard."""

    def __init__(self, boards: Sequence[Ranking]) -> None:
        self.boards = list(boards)
        self.headings = headings(self.boards)
        self.labels = shared_labels(self.boards)

    @property
    def spans_data_or_seeds(self) -> bool:
        """Otherwise it would say no more than the leaderboards."""
        data = {board.leader.record.fingerprints["data"] for board in self.boards}
        return len(data) > 1 or self._has_seeds

    @cached_property
    def mean_ranks(self) -> pd.Series:
        """Of the models that are on every leaderboard, among themselves. Equal results share a rank."""
        everywhere = set.intersection(*map(set, self.labels))
        ranks = []
        for board, labels in zip(self.boards, self.labels, strict=True):
            values = pd.Series(board.frame[board.metric.name].to_numpy(), labels)
            values = values[values.index.isin(everywhere)]
            ranks.append(pd.Series(range(1, len(values) + 1), values.index, float).groupby(values).transform("mean"))
        return pd.concat(ranks, axis=1).mean(axis=1)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """Tidy: a row for each model on each leaderboard, and a column for each setting."""
        frames = []
        for board, heading, labels in zip(self.boards, self.headings, self.labels, strict=True):
            context = {
                "model": labels,
                "comparison": board.title,
                "split_fingerprint": board.leader.record.fingerprints["split"],
                "data": board.data_name,
                "heading": heading,
                "ranked_by": board.metric.name,
                "mean": board.frame[board.metric.name],
                "mean_rank": self.mean_ranks.reindex(labels).to_numpy(),
                "run_ids": [" ".join(run.run_id for run in entry.runs if run.run_id) for entry in board.entries],
            }
            settings = pd.DataFrame([_settings(entry.runs) for entry in board.entries], dtype=object)
            frames.append(board.frame.assign(**context).join(settings))
        return pd.concat(frames, ignore_index=True)

    def tables(self) -> list[Table]:
        starts = range(0, len(self.boards), _MOST_COLUMNS)
        return [self._table(range(start, min(start + _MOST_COLUMNS, len(self.boards)))) for start in starts]

    def __str__(self) -> str:
        return "\n\n".join(table.as_text() for table in self.tables())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return "".join(table.as_html() for table in self.tables())

    @property
    def _has_seeds(self) -> bool:
        return any(len(entry.runs) > 1 for board in self.boards for entry in board.entries)

    def _table(self, columns: range) -> Table:
        names = [name for name in self._ranked_labels() if any(name in self.labels[n] for n in columns)]
        rows, best = [[name] for name in names], set()
        for column, n in enumerate(columns, start=1):
            board = self.boards[n]
            cells = dict(zip(self.labels[n], board.frame.to_dict("records"), strict=True))
            for row, name in enumerate(names):
                rows[row].append(_cell(cells[name], board.metric.name) if name in cells else _ABSENT)
                value = cells.get(name, {}).get(board.metric.name)
                if len(cells) > 1 and value == board.leader.metrics[board.metric.name]:
                    best.add((row, column))
        if any(baselines := [baseline_values(self.boards[n]) for n in columns]):
            names.append(UNRANKED_BASELINE)
            rows.append([UNRANKED_BASELINE, *(f"{fmean(values):.4f}" if values else "" for values in baselines)])
        headers = ["model", *(self.headings[n] for n in columns)]
        if columns.stop == len(self.boards) and len(self.mean_ranks) > 1:
            headers.append("mean rank")
            for name, line in zip(names, rows, strict=True):
                line.append(f"{self.mean_ranks[name]:.2f}" if name in self.mean_ranks else "")
        caption = self._caption() + (" (continued)" if columns.start else "")
        return Table(caption, headers, rows, self._notes(), frozenset(best), marked=True)

    def _ranked_labels(self) -> list[str]:
        places = pd.concat([pd.Series(range(len(labels)), labels) / len(labels) for labels in self.labels], axis=1)
        order = pd.DataFrame({"rank": self.mean_ranks.reindex(places.index), "place": places.mean(axis=1)})
        return order.sort_values(["rank", "place"] if len(self.mean_ranks) > 1 else "place").index.tolist()

    def _caption(self) -> str:
        metrics = dict.fromkeys(board.metric for board in self.boards)
        titles = [f"{each.title} ({'higher' if each.higher_is_better else 'lower'} is better)" for each in metrics]
        counts = sorted({len(entry.runs) for board in self.boards for entry in board.entries} - {1})
        spread = f": mean ± standard deviation over {' or '.join(map(str, counts))} seeds" if counts else ""
        return f"{' and '.join(titles)} by data set{spread}"

    def _notes(self) -> list[str]:
        marks = {_MARKS.get(verdict) for board in self.boards for verdict in board.frame["verdict"]}
        named = {
            labels[b.baseline] for b, labels in zip(self.boards, self.labels, strict=True) if b.baseline is not None
        }
        reference = f"the baseline, {' or '.join(sorted(named))}," if named else "the best in its column"
        seeds = " that counts the variation between seeds" * self._has_seeds
        notes = []
        if any(len(labels) > 1 for labels in self.labels):
            notes.append(f"* Differs from {reference} at p < {1 - LEVEL:.2f}, by a paired, Holm-corrected test{seeds}.")
        notes += ["† Ahead only by the ratings that it left to the bias fallback."] * ("†" in marks)
        notes += ["‡ Could not be tested."] * ("‡" in marks)
        if any(map(baseline_values, self.boards)):
            notes.append(f"{UNRANKED_BASELINE} is a mean for reference, with no test and no rank.")
        if self._has_seeds and any(board.frame["seeds"].min() == 1 for board in self.boards):
            notes.append("A model's value with no ± is of one seed.")
        if 1 < len(self.mean_ranks) < len(set().union(*self.labels)):
            notes.append("Ranks are among the models that have a value in every column.")
        return notes


def headings(boards: Sequence[Ranking]) -> list[str]:
    """Each leaderboard's data set, with whatever tells it from the others."""
    facets, found = [_facets(board) for board in boards], []
    for board, own in zip(boards, facets, strict=True):
        namesakes = [each for other, each in zip(boards, facets, strict=True) if other.data_name == board.data_name]
        differing = {
            key: value
            for key, value in own.items()
            if any(other.get(key, value) != value for other in (facets if key in ("split", "metric") else namesakes))
        }
        differing = {key: value for key, value in differing.items() if value or key != "reserve"}
        reserved = ["(reserved users)"] * board.leader.record.split_config["score_reserved"]
        found.append(" ".join([board.data_name, *pairs(differing), *reserved]))
    return [
        heading if found.count(heading) == 1 else f"{heading} ({board.leader.record.fingerprints['split'][:6]})"
        for board, heading in zip(boards, found, strict=True)
    ]


def shared_labels(boards: Sequence[Ranking]) -> list[list[str]]:
    """A label for each entry of each board. One config has the same on all, and different ones differ."""
    examples = {_row_key(result): result for board in boards for result in board.results}
    names = {_row_key(entry.runs[0]): entry.label for entry in entries(examples.values())}
    found = []
    for board in boards:
        keys = [_row_key(result) for result in board.results]
        counts = Counter(keys)  # One config is on a board twice if it read other texts or features.
        found.append(
            [names[key] if counts[key] == 1 else run.label for key, run in zip(keys, board.results, strict=True)]
        )
    return found


def _row_key(run: Result) -> str:
    """What counts as liked belongs to the data set, so it does not part the rows of a model that was tuned by it."""
    settings = json.loads(config_key(run))
    return json.dumps(settings | {"good_rating": None} if "tuned_by" in settings else settings)


def _facets(board: Ranking) -> dict[str, Any]:
    record = board.leader.record
    apart = (TARGET, "name", "score_reserved", *record.rival_settings)
    split = {key: value for key, value in record.split_config.items() if key not in apart}
    return (
        {"feedback": "implicit" if record.data.implicit else "explicit"}
        | {"split": record.split_config["name"] or record.split_config[TARGET].rpartition(".")[2]}
        | split
        | ({"path": printable(Path(split["path"]).name)} if split.get("path") else {})
        | {"seed": ",".join(map(str, board.seeds)), "metric": board.metric.title}
        | (record.plan.list_rules if board.metric.list_size else {})
    )


def _cell(row: dict[str, Any], metric: str) -> str:
    spread = f" ± {row['seed_sd']:.4f}" if row["seeds"] > 1 else ""
    return f"{row[metric]:.4f}{spread}{_MARKS.get(row['verdict'], '')}"


def _settings(runs: list[Result]) -> dict[str, Any]:
    """A setting that differs between the repeats, such as the seed, lists each one's value."""
    ordered = sorted(runs, key=lambda run: run.record.plan.seed)
    each_run = [settings_of(run.record) | choices_of(run.record) for run in ordered]
    found = {}
    for key, value in each_run[0].items():
        texts = [as_text(settings.get(key)) for settings in each_run]
        found[key] = " ".join(texts) if len(set(texts)) > 1 else value if type(value) in (int, float) else texts[0]
    return found
