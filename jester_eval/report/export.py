"""Results as a Markdown, LaTeX or CSV file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from jester_eval.common.errors import UserError
from jester_eval.common.files import escape_formula, replacing
from jester_eval.report.markup import Table
from jester_eval.report.results import ResultsTable
from jester_eval.report.tables import legend, list_tables, ranking_table
from jester_eval.study.ranking import Ranking

_MOST_FLOATS = 18
"""How many tables LaTeX can hold back before it has to place them."""


def as_markdown(boards: Sequence[Ranking]) -> str:
    return "\n".join(table.as_markdown() for table in _tables(boards))


def as_latex(boards: Sequence[Ranking]) -> str:
    return "\n".join(
        "\\clearpage\n" * (n > 0 and n % _MOST_FLOATS == 0) + table.as_latex()
        for n, table in enumerate(_tables(boards))
    )


def as_csv(boards: Sequence[Ranking]) -> str:
    frame = ResultsTable(boards).frame.astype(object)
    for column in frame:  # Cell by cell, since a mapped column of whole numbers with gaps would turn to fractions.
        frame.loc[:, column] = [escape_formula(cell) if isinstance(cell, str) else cell for cell in frame[column]]
    return frame.to_csv(index=False, lineterminator="\n")


def export(boards: Sequence[Ranking], path: str | Path) -> None:
    formats = {".csv": as_csv, ".md": as_markdown, ".tex": as_latex}
    if (render := formats.get(Path(path).suffix.lower())) is None:
        raise UserError(f"Cannot tell the format of {path}. End its name in .csv, .md or .tex.")
    with replacing(path) as scratch:
        scratch.write_text(render(boards), encoding="utf-8")


def _tables(boards: Sequence[Ranking]) -> list[Table]:
    results = ResultsTable(boards)
    found = results.tables() if results.spans_data_or_seeds else []
    for board, heading in zip(boards, results.headings, strict=True):
        ranking = ranking_table(board)
        found.append(replace(ranking, notes=[legend(board), *ranking.notes]))
        for table in list_tables(board) if board.metric.list_size else ():
            found.append(replace(table, caption=f"{heading}: {table.caption.rstrip('.')}"))
    return found
