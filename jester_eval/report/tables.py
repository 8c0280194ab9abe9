"""A leaderboard as text, Markdown, LaTeX or CSV."""

import re
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from jester_eval.common.errors import UserError
from jester_eval.common.files import escape_formula, replacing
from jester_eval.evaluation.intervals import LEVELS
from jester_eval.report.leaderboard import LEADER, Leaderboard
from jester_eval.runs.result import Result

HEADERS = ("#", "model", "RMSE [95% CI]", "MAE", "coverage", "seconds", "vs leader [95% CI]", "p", "verdict")
_ALIGNMENT = ("right", "left", "right", "right", "right", "right", "right", "right", "left")
LEGEND = "Intervals resample users. p is corrected by Holm's method over all pairs of models."
_LIST_METRICS = {"precision": "precision", "recall": "recall", "fpr": "FPR", "ndcg": "nDCG"}
_INTERVAL_COLUMNS = {f"interval_{level}_{key}": f"{level}% {key}" for level in LEVELS for key in ("coverage", "width")}
_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
}


def rows(board: Leaderboard) -> list[list[str]]:
    return [
        [
            str(row.rank),
            row.model,
            f"{row.rmse:.3f} [{row.rmse_ci_low:.3f}, {row.rmse_ci_high:.3f}]",
            f"{row.mae:.3f}",
            f"{min(row.coverage, 0.999) if row.coverage < 1 else 1:.1%}",
            f"{row.seconds:.2f}",
            ""
            if row.verdict == LEADER
            else f"{row.difference:+.3f} [{row.difference_ci_low:+.3f}, {row.difference_ci_high:+.3f}]",
            "" if row.verdict == LEADER else "<0.001" if row.p_value < 0.001 else f"{row.p_value:.3f}",
            row.verdict,
        ]
        for row in board.frame.itertuples()
    ]


def extras(board: Leaderboard) -> tuple[list[str], list[list[str]]]:
    """Headers and rows of what only some runs have: top-N near N = 10, intervals, tuned values."""
    sizes = {n for result in board.results for run in board.list_runs(result).values() for n in run.config["top_n"]}
    n = min(sizes, key=lambda size: (abs(size - 10), size), default=0)
    list_columns = {f"{key}_at_{n}": f"{name}@{n}" for key, name in _LIST_METRICS.items()}
    table = []
    for result in board.results:
        calibrated = board.run_with(result, "intervals")
        shared = _cells(calibrated, _INTERVAL_COLUMNS) if calibrated else {}
        shared |= {"chosen in each fold": _chosen(result.about["chosen"])} if result.config["tune"] else {}
        lists = [
            {"good_rating": f"{good:g}", **cells}
            for good, run in sorted(board.list_runs(result).items())
            if (cells := _cells(run, list_columns))
        ]
        table += [{"model": result.label} | row | shared for row in lists or [{}] if row or shared]
    headers = list(dict.fromkeys(header for row in table for header in row))
    return headers, [[row.get(header, "") for header in headers] for row in table]


def as_text(board: Leaderboard) -> str:
    text = f"{board.title}\n\n{_table(board, 'simple', str)}"
    headers, more = extras(board)
    return f"{text}\n\n{tabulate(more, headers, disable_numparse=True)}" if more else text


def as_markdown(boards: list[Leaderboard]) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*|<>&~$]|\](?=[(\[])|(?<!\w)_|_(?!\w))", r"\\\1", text)

    return "".join(f"{escape(board.title)}\n\n{_table(board, 'pipe', escape)}\n\n" for board in boards) + f"{LEGEND}\n"


def as_latex(boards: list[Leaderboard]) -> str:
    def escape(text: str) -> str:
        return text.translate(str.maketrans(_LATEX))

    return "\n".join(
        f"\\begin{{table}}\n\\centering\\footnotesize\n\\caption{{{escape(board.title)}. {LEGEND}}}\n"
        f"{_table(board, 'latex_raw', escape)}\n\\end{{table}}\n"
        for board in boards
    )


def as_csv(boards: list[Leaderboard]) -> str:
    frames = [
        board.frame.assign(
            model=board.frame["model"].map(escape_formula),
            comparison=escape_formula(board.title),
            split_fingerprint=board.leader.about["fingerprints"]["split"],
        )
        for board in boards
    ]
    return pd.concat(frames).to_csv(index=False, lineterminator="\n")


def export(boards: list[Leaderboard], path: str | Path) -> None:
    formats = {".csv": as_csv, ".md": as_markdown, ".tex": as_latex}
    if (render := formats.get(Path(path).suffix.lower())) is None:
        raise UserError(f"Cannot tell the format of {path}. End its name in .csv, .md or .tex.")
    with replacing(path) as scratch:
        scratch.write_text(render(boards), encoding="utf-8")


def _table(board: Leaderboard, style: str, escape: Callable[[str], str]) -> str:
    cells = [[escape(" ".join(cell.split())) for cell in row] for row in rows(board)]
    return tabulate(cells, [escape(h) for h in HEADERS], style, colalign=_ALIGNMENT, disable_numparse=True)


def _cells(run: Result, columns: dict[str, str]) -> dict[str, str]:
    return {header: f"{run.metrics[key]:.3f}" for key, header in columns.items() if key in run.metrics}


def _chosen(folds: list[dict[str, object]]) -> str:
    return "; ".join(f"{key} = {', '.join(str(fold[key]) for fold in folds)}" for key in folds[0])
