"""Writing results as a Markdown, LaTeX or CSV file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from jester_eval.common.errors import UserError
from jester_eval.common.files import escape_formula, replacing
from jester_eval.common.text import sentences
from jester_eval.report.columns import headings
from jester_eval.report.findings import finding
from jester_eval.report.groups import GroupLeaderboards, Groups
from jester_eval.report.markup import Table
from jester_eval.report.results import ResultsTable
from jester_eval.report.tables import failures_table, legend, list_tables, ranking_table
from jester_eval.runs.sweep import Failure
from jester_eval.study.ranking import FAILED
from jester_eval.study.sections import Section

_MOST_FLOATS = 18
"""How many tables LaTeX can hold back before it has to place them."""


def export(sections: Sequence[Section], failures: Sequence[Failure], path: str | Path, groups: Groups) -> None:
    """Write the sections' tables and the failures to `path`, in the format that its ending names."""
    formats = {".csv": as_csv, ".md": as_markdown, ".tex": as_latex}
    if (render := formats.get(Path(path).suffix.lower())) is None:
        raise UserError(f"Cannot tell the format of {path}. End its name in .csv, .md or .tex.")
    with replacing(path) as scratch:
        scratch.write_text(render(sections, failures, groups), encoding="utf-8", errors="backslashreplace")


def as_markdown(sections: Sequence[Section], failures: Sequence[Failure] = (), groups: Groups | None = None) -> str:
    """Return all the tables as Markdown."""
    return "\n".join(table.as_markdown() for table in _tables(sections, failures, groups or {}))


def as_latex(sections: Sequence[Section], failures: Sequence[Failure] = (), groups: Groups | None = None) -> str:
    """Return all the tables as LaTeX."""
    tables = [table.as_latex() for table in _tables(sections, failures, groups or {})]
    batches = (tables[start : start + _MOST_FLOATS] for start in range(0, len(tables), _MOST_FLOATS))
    return "\n\\clearpage\n".join("\n".join(batch) for batch in batches)


def as_csv(sections: Sequence[Section], failures: Sequence[Failure] = (), groups: Groups | None = None) -> str:
    """Return a row for each model on each leaderboard, and one for each failure that is on none.

    With `groups`, there is a row for each model in each group instead.
    """
    if groups:
        frames, shown = [frame for section in sections for frame in _group_frames(section, groups)], set()
    else:
        frames = [ResultsTable(section.boards).frame.astype(object).assign(study=section.study) for section in sections]
        shown = {failure for section in sections for board in section.boards for failure in board.failed.values()}
    if rest := [{"model": each.name, "verdict": FAILED, "cause": each.cause} for each in failures if each not in shown]:
        frames.append(pd.DataFrame(rest))
    frame = pd.concat(frames, ignore_index=True).astype(object)
    for column in frame:  # Cell by cell, since a mapped column of whole numbers with gaps would turn to fractions.
        frame.loc[:, column] = [escape_formula(cell) if isinstance(cell, str) else cell for cell in frame[column]]
    return frame.to_csv(index=False, lineterminator="\n")


def _group_frames(section: Section, groups: Groups) -> Iterator[pd.DataFrame]:
    for board, heading in zip(section.boards, headings(section.boards), strict=True):
        if not isinstance(grouped := groups[board], str):
            where = {"data": board.data_name, "leaderboard": heading, "ranked_by": board.metric.name}
            yield grouped.frame.astype(object).assign(**where, study=section.study)


def _tables(sections: Sequence[Section], failures: Sequence[Failure], groups: Groups) -> Iterator[Table]:
    """Yield all the tables to export. Each caption names its study, since a table in a paper is read alone."""
    for section in sections:
        study = sentences(f"{section.title}.", section.question) if section.study or len(sections) > 1 else ""
        for table in _section_tables(section, groups):
            yield replace(table, caption=sentences(study, table.caption))
    if failures:
        yield failures_table(failures, [board for section in sections for board in section.boards])


def _section_tables(section: Section, groups: Groups) -> Iterator[Table]:
    results = ResultsTable(section.boards)
    if results.spans_data_or_seeds:
        yield from results.tables()
    for board, heading in zip(section.boards, results.headings, strict=True):
        ranking = ranking_table(board)
        yield replace(ranking, notes=[finding(board), legend(board), *ranking.notes])
        more = list_tables(board) if board.metric.list_size else []
        if isinstance(grouped := groups.get(board), GroupLeaderboards):
            more += grouped.tables
        for table in more:
            yield replace(table, caption=f"{heading}: {table.caption.rstrip('.')}")
