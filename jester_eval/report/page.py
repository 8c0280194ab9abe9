"""One self-contained HTML page about some leaderboards."""

from base64 import b64encode
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from jester_eval.common.files import replacing
from jester_eval.report import tables
from jester_eval.report.drawing import styled
from jester_eval.report.leaderboard import Leaderboard
from jester_eval.report.plots import MOST_LINES, Plot, board_plots, given_plots

# Plots take most of the time, so a sweep over many splits has them for its largest boards only.
_MOST_PLOTTED_BOARDS = 6


def write_report(boards: list[Leaderboard], path: str | Path) -> None:
    results = [result for board in boards for result in board.results]
    plotted = sorted(boards, key=lambda board: len(board.results))[-_MOST_PLOTTED_BOARDS:]
    with styled():
        overview = list(given_plots(boards))
        sections = [
            {
                "board": board,
                "finding": finding(board),
                "ranking": tables.ranking_table(board),
                "notes": [tables.legend(board), *tables.notes(board)],
                "extras": [*tables.list_tables(board), *filter(None, [tables.extras_table(board)])],
                "plots": list(board_plots(board)) if board in plotted else [],
                "pictures": _model_pictures(board),
                "methods": methods(board),
            }
            for board in boards
        ]
    versions: dict[str, dict[str, None]] = {}
    for result in results:
        for name, version in result.record.versions.items():
            versions.setdefault(name, {})[version] = None
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)
    templates.filters["base64"] = lambda image: b64encode(image).decode()
    page = templates.get_template("page.html").render(
        sections=sections,
        overview=overview,
        versions=versions,
        commands=list(dict.fromkeys(result.record.command for result in results)),
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8")


def finding(board: Leaderboard) -> str:
    return f"{board.leader.label} leads by {board.metric.title}, with {board.leader.metrics[board.metric.name]:.3f}."


def methods(board: Leaderboard) -> str:
    record = board.leader.record
    return f"We evaluated {len(board.results)} models on {board.data_name}, using {record.protocol}."


def _model_pictures(board: Leaderboard) -> list[Plot]:
    drawn = [(entry.label, run) for entry in board.entries for run in board.repeats(entry) if run.record.pictures]
    return [Plot(label, "", run.picture(name)) for label, run in drawn[:MOST_LINES] for name in run.record.pictures]
