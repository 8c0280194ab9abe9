"""Leaderboards as Markdown, LaTeX or CSV."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from jester_eval.common.errors import UserError
from jester_eval.common.files import escape_formula, replacing
from jester_eval.report.ranking import Ranking
from jester_eval.report.tables import legend, ranking_table

_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def as_markdown(boards: Sequence[Ranking]) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*|<>&~$]|\](?=[(\[])|(?<!\w)_|_(?!\w))", r"\\\1", text)

    return "\n".join(f"{escape(b.title)}\n\n{_table(b, 'pipe', escape)}\n\n{legend(b)}\n" for b in boards)


def as_latex(boards: Sequence[Ranking]) -> str:
    def escape(text: str) -> str:
        return text.translate(str.maketrans(_LATEX))

    return "\n".join(
        f"\\begin{{table}}\n\\centering\\footnotesize\n\\caption{{{escape(board.title)}. {legend(board)}}}\n"
        f"{_table(board, 'latex_raw', escape)}\n\\end{{table}}\n"
        for board in boards
    )


def as_csv(boards: Sequence[Ranking]) -> str:
    frames = [
        board.frame.assign(
            model=board.frame["model"].map(escape_formula),
            comparison=escape_formula(board.title),
            split_fingerprint=board.leader.record.fingerprints["split"],
        )
        for board in boards
    ]
    return pd.concat(frames).to_csv(index=False, lineterminator="\n")


def export(boards: Sequence[Ranking], path: str | Path) -> None:
    formats = {".csv": as_csv, ".md": as_markdown, ".tex": as_latex}
    if (render := formats.get(Path(path).suffix.lower())) is None:
        raise UserError(f"Cannot tell the format of {path}. End its name in .csv, .md or .tex.")
    with replacing(path) as scratch:
        scratch.write_text(render(boards), encoding="utf-8")


def _table(board: Ranking, style: str, escape: Callable[[str], str]) -> str:
    table = ranking_table(board)
    cells = [[escape(cell) for cell in row] for row in table.rows]
    return tabulate(cells, [*map(escape, table.headers)], style, colalign=table.alignment, disable_numparse=True)
