"""The results table of a paper: a row for each model, and a column for each leaderboard."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from jester_eval.evaluation.statistics import LEVEL
from jester_eval.report.columns import headings, shared_labels
from jester_eval.report.markup import Table
from jester_eval.runs.parameters import as_text, choices_of, settings_of
from jester_eval.study.entries import Entry, label_without_seed
from jester_eval.study.ranking import BETTER, BY_FALLBACK, FAILED, UNTESTED, WORSE, Ranking

_MOST_COLUMNS = 6
"""More would not fit a page, so the table goes on in another."""
_MARKS = {WORSE: "*", BETTER: "*", BY_FALLBACK: "†", UNTESTED: "‡"}
_NOT_RUN = "not run"


class ResultsTable:
    """Several leaderboards in one table. It shows itself in a terminal or a notebook, and `frame` holds its data."""

    def __init__(self, boards: Sequence[Ranking]) -> None:
        self.boards = list(boards)
        self.headings = headings(self.boards)
        self.labels = shared_labels(self.boards)

    @property
    def spans_data_or_seeds(self) -> bool:
        """Whether the runs cover several data sets or seeds. If not, the table would add little to the leaderboards."""
        data = {board.data_name for board in self.boards}
        return len(data) > 1 or self._has_seeds

    @cached_property
    def mean_ranks(self) -> pd.Series:
        """The mean rank of the models that are on every leaderboard, among themselves. Equal results share a rank."""
        everywhere = set.intersection(*map(set, self.labels))
        ranks = []
        for board, labels in zip(self.boards, self.labels, strict=True):
            values = pd.Series(board.standings[board.metric.name].to_numpy(), labels)
            values = values[values.index.isin(everywhere)]
            ranks.append(pd.Series(range(1, len(values) + 1), values.index, float).groupby(values).transform("mean"))
        return pd.concat(ranks, axis=1).mean(axis=1)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """A row for each model on each leaderboard, failed ones included, and a column for each setting."""
        frames = []
        for column, board in enumerate(self.boards):
            labels = self.labels[column]
            context = {
                "comparison": board.title,
                "split_fingerprint": board.leader.record.fingerprints["split"],
                "data": board.data_name,
                "heading": self.headings[column],
                "tested_on": board.task,
                "ranked_by": board.metric.name,
            }
            ranked = board.standings.assign(
                model=labels,
                **context,
                mean=board.standings[board.metric.name],
                mean_rank=self.mean_ranks.reindex(labels).to_numpy(),
                run_ids=[" ".join(run.run_id for run in entry.runs if run.run_id) for entry in board.rows],
            )
            frames.append(ranked.join(pd.DataFrame([_settings(entry) for entry in board.rows], dtype=object)))
            if causes := self._causes_of_failure[column]:
                failed = pd.DataFrame({"model": list(causes), "verdict": FAILED, "cause": list(causes.values())})
                frames.append(failed.assign(**context))
        return pd.concat(frames, ignore_index=True).astype({"rank": "Int64", "seeds": "Int64"})

    def tables(self) -> list[Table]:
        """Return the table, in parts of equal width if it has too many columns for a page."""
        columns = range(len(self.boards))
        width = math.ceil(len(columns) / math.ceil(len(columns) / _MOST_COLUMNS))
        return [self._table(columns[start : start + width]) for start in columns[::width]]

    def __str__(self) -> str:
        return "\n\n".join(table.as_text() for table in self.tables())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return "".join(table.as_html() for table in self.tables())

    @property
    def _has_seeds(self) -> bool:
        return any(len(entry.runs) > 1 for board in self.boards for entry in board.entries)

    @cached_property
    def _causes_of_failure(self) -> list[dict[str, str]]:
        """For each column, the cause of each failure by its row's label. The model may have finished elsewhere."""
        rows = {
            label_without_seed(entry.result.record.label): label
            for board, labels in zip(self.boards, self.labels, strict=True)
            for entry, label in zip(board.rows, labels, strict=True)
        }
        return [{rows.get(name, name): each.cause for name, each in board.failed.items()} for board in self.boards]

    def _table(self, columns: range) -> Table:
        """Build the table for some of the leaderboards, with the best models first and the leaders in bold."""
        cells = [self._cells(column) for column in columns]
        failed = [label for each in self._causes_of_failure for label in each]
        names = [name for name in dict.fromkeys([*self._best_first(), *failed]) if any(name in each for each in cells)]
        rows = [[name, *(each.get(name, _NOT_RUN) for each in cells)] for name in names]
        bold = {(names.index(name), n) for n, column in enumerate(columns, start=1) for name in self._leaders(column)}
        headers = ["model", *(self.headings[column] for column in columns)]
        has_ranks = columns.stop == len(self.boards) and len(self.mean_ranks) > 1
        if has_ranks:
            headers.append("mean rank")
            for name, row in zip(names, rows, strict=True):
                row.append(f"{self.mean_ranks[name]:.2f}" if name in self.mean_ranks else "")
        caption = self._caption(columns) + (" (continued)" if columns.start else "")
        notes = [*self._notes_on_marks(columns), *([self._note_on_ranks()] if has_ranks else [])]
        return Table(caption, headers, rows, notes, frozenset(bold), marked=True)

    def _cells(self, column: int) -> dict[str, str]:
        """Return the text of a column's cells, by the label of their row."""
        board = self.boards[column]
        cells = dict.fromkeys(self._causes_of_failure[column], FAILED)
        for label, row in zip(self.labels[column], board.standings.to_dict("records"), strict=True):
            spread = f" ± {row['seed_sd']:.4f}" if row["seeds"] > 1 else ""
            cells[label] = f"{row[board.metric.name]:.4f}{spread}{_MARKS.get(row['verdict'], '')}"
        return cells

    def _leaders(self, column: int) -> list[str]:
        """Return the labels of the column's leader and of those that tie with it. A lone model leads nobody."""
        board, labels = self.boards[column], self.labels[column]
        values = board.standings[board.metric.name]
        return [label for label, value in zip(labels, values, strict=True) if value == values[0] and len(labels) > 1]

    def _best_first(self) -> list[str]:
        """Return the models' labels, from the best over all leaderboards to the worst."""
        places = pd.concat([pd.Series(range(len(labels)), labels) / len(labels) for labels in self.labels], axis=1)
        order = pd.DataFrame({"rank": self.mean_ranks.reindex(places.index), "place": places.mean(axis=1)})
        return order.sort_values(["rank", "place"] if len(self.mean_ranks) > 1 else "place").index.tolist()

    def _caption(self, columns: range) -> str:
        metrics = dict.fromkeys(board.metric for board in self.boards)
        titles = [f"{each.title} ({'higher' if each.higher_is_better else 'lower'} is better)" for each in metrics]
        counts = sorted({len(entry.runs) for board in self.boards for entry in board.entries} - {1})
        spread = f": mean ± standard deviation over {' or '.join(map(str, counts))} seeds" if counts else ""
        tasks = self._in_columns({column: self.boards[column].task for column in columns})
        return f"{' and '.join(titles)} by data set, tested on {tasks}{spread}"

    def _in_columns(self, phrases: dict[int, str]) -> str:
        """Join the columns' phrases. If they differ, each is followed by the headings of the columns where it holds."""
        distinct = list(dict.fromkeys(phrases.values()))
        if len(distinct) == 1:
            return distinct[0]
        where = ["; ".join(self.headings[n] for n in phrases if phrases[n] == phrase) for phrase in distinct]
        return " or ".join(f"{phrase} (in {columns})" for phrase, columns in zip(distinct, where, strict=True))

    def _notes_on_marks(self, columns: range) -> list[str]:
        """Return the notes that explain the table's bold type and other marks."""
        boards = [self.boards[column] for column in columns]
        verdicts = {verdict for board in boards for verdict in board.standings["verdict"]}
        notes = []
        if references := {column: self._reference(column) for column in columns if len(self.labels[column]) > 1}:
            seeds = " that counts the variation between seeds" if self._has_seeds else ""
            notes.append("The leader of each column is in bold, or in a terminal marked 'best'.")
            notes.append(
                f"* Differs from {self._in_columns(references)}, at p < {1 - LEVEL:.2f} "
                f"by a paired, Holm-corrected test{seeds}."
            )
        if BY_FALLBACK in verdicts:
            notes.append("† Ahead only by the ratings that it left to the bias fallback.")
        if UNTESTED in verdicts:
            notes.append("‡ Could not be tested.")
        if self._has_seeds and any(board.standings["seeds"].min() == 1 for board in boards):
            notes.append("A value with no ± is of one seed.")
        return notes

    def _reference(self, column: int) -> str:
        """Name what the models of a column were tested against."""
        baseline = self.boards[column].baseline
        return "the leader of its column" if baseline is None else f"the baseline, {self.labels[column][baseline]}"

    def _note_on_ranks(self) -> str:
        is_everyone = len(self.mean_ranks) == len(set().union(*self.labels))
        among = "" if is_everyone else ", among the models that have a value in every column"
        return f"Mean rank is a model's place in a column, 1 for the best, averaged over the columns{among}."


def _settings(entry: Entry) -> dict[str, Any]:
    """Return an entry's settings for a CSV file. One that differs between its runs, such as the seed, lists each."""
    ordered = sorted(entry.runs, key=lambda run: run.record.plan.seed)
    each_run = [settings_of(run.record) | choices_of(run.record) for run in ordered]
    found: dict[str, Any] = {}
    for key, value in each_run[0].items():
        texts = [as_text(settings.get(key)) for settings in each_run]
        if len(set(texts)) > 1:
            found[key] = " ".join(texts)
        else:
            found[key] = value if type(value) in (int, float) else texts[0]
    return found
