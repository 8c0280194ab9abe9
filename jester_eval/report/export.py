"""Writing results as a Markdown, LaTeX or CSV file."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from jester_eval.common.errors import UserError
from jester_eval.common.files import escape_formula, replacing
from jester_eval.common.text import sentences
from jester_eval.report.findings import finding
from jester_eval.report.markup import Table
from jester_eval.report.results import ResultsTable
from jester_eval.report.tables import failures_table, legend, list_tables, ranking_table
from jester_eval.runs.sweep import Failure
from jester_eval.study.ranking import FAILED
from jester_eval.study.sections import Section

_MOST_FLOATS = 18
"""How many tables LaTeX can hold back before it has to place them."""


def export(sections: Sequence[Section], failures: Sequence[Failure], path: str | Path) -> None:
    """Write the sections' tables and the failures to `path`, in the format that its ending names."""
    formats = {".csv": as_csv, ".md": as_markdown, ".tex": as_latex}
    if (render := formats.get(Path(path).suffix.lower())) is None:
        raise UserError(f"Cannot tell the format of {path}. End its name in .csv, .md or .tex.")
    with replacing(path) as scratch:
        scratch.write_text(render(sections, failures), encoding="utf-8", errors="backslashreplace")


def as_markdown(sections: Sequence[Section], failures: Sequence[Failure] = ()) -> str:
    """Return all the tables as Markdown."""
    return "\n".join(table.as_markdown() for table in _tables(sections, failures))


def as_latex(sections: Sequence[Section], failures: Sequence[Failure] = ()) -> str:
    """Return all the tables as LaTeX."""
    tables = [table.as_latex() for table in _tables(sections, failures)]
    batches = (tables[start : start + _MOST_FLOATS] for start in range(0, len(tables), _MOST_FLOATS))
    return "\n\\clearpage\n".join("\n".join(batch) for batch in batches)


def as_csv(sections: Sequence[Section], failures: Sequence[Failure] = ()) -> str:
    """Return a row for each model on each leaderboard, and one for each failure that is on none."""
    frames = [ResultsTable(section.boards).frame.astype(object).assign(study=section.study) for section in sections]
    shown = {failure for section in sections for board in section.boards for failure in board.failed.values()}
    if rest := [{"model": each.name, "verdict": FAILED, "cause": each.cause} for each in failures if each not in shown]:
        frames.append(pd.DataFrame(rest))
    frame = pd.concat(frames, ignore_index=True).astype(object)
    for column in frame:  # Cell by cell, since a mapped column of whole numbers with gaps would turn to fractions.
        frame.loc[:, column] = [escape_formula(cell) if isinstance(cell, str) else cell for cell in frame[column]]
    return frame.to_csv(index=False, lineterminator="\n")


def _tables(sections: Sequence[Section], failures: Sequence[Failure]) -> Iterator[Table]:
    """Each caption names its study, since a table of a paper is read alone."""
    for section in sections:
        study = sentences(f"{section.title}.", section.question) if section.study or len(sections) > 1 else ""
        for table in _section_tables(section):
            yield replace(table, caption=sentences(study, table.caption))
    if failures:
        yield failures_table(failures)


def _section_tables(section: Section) -> Iterator[Table]:
    results = ResultsTable(section.boards)
    if results.spans_data_or_seeds:
        yield from results.tables()
    for board, heading in zip(section.boards, results.headings, strict=True):
        ranking = ranking_table(board)
        yield replace(ranking, notes=[finding(board), legend(board), *ranking.notes])
        for table in list_tables(board) if board.metric.list_size else ():
            yield replace(table, caption=f"{heading}: {table.caption.rstrip('.')}")
