"""One self-contained HTML page about a selection of runs."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from jester_eval.common.files import replacing
from jester_eval.report import commands, prose, tables
from jester_eval.report.figures import Figures
from jester_eval.report.results import ResultsTable
from jester_eval.report.samples import sample_lists
from jester_eval.runs.result import Result
from jester_eval.runs.sweep import Selection
from jester_eval.study.ranking import Ranking

_MOST_PLOTTED_BOARDS = 6
"""Plots take most of the time, so a sweep over many splits has them for its largest leaderboards only."""


def write_report(selection: Selection, boards: Sequence[Ranking], figures: Figures, command: str, path: Path) -> None:
    """`command` writes this page from a store that holds just these runs."""
    results = ResultsTable(boards)
    plotted = sorted(boards, key=lambda board: -len(board.entries))[:_MOST_PLOTTED_BOARDS]
    sections = [
        _section(board, selection) | {"heading": heading, "figures": figures.of(board) if board in plotted else None}
        for board, heading in zip(boards, results.headings, strict=True)
    ]
    shown = {run.record.identity for board in boards for run in _runs(board)}
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)
    templates.filters["base64"] = lambda image: b64encode(image).decode()
    page = templates.get_template("page.html").render(
        results=results.tables() if results.spans_data_or_seeds else [],
        overview=[replace(plot, title=f"{plot.title}, on {data}") for data, plot in figures.overview],
        sections=sections,
        failures=selection.failures,
        left_out=list(dict.fromkeys(sentence for sweep in selection.sweeps for sentence in sweep.left_out)),
        unfinished=selection.unfinished,
        unshown=len({run.record.identity for run in selection.results} - shown),
        steps=commands.steps(selection),
        report_command=command,
        input_files=commands.input_files(selection.results),
        versions=_versions(selection.results),
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="backslashreplace")


def _section(board: Ranking, selection: Selection) -> dict[str, Any]:
    ranking, ids = tables.ranking_table(board), {run.run_id for run in _runs(board)}
    sweeps = [sweep for sweep in selection.sweeps if any(run.run_id in ids for run in selection.members[sweep.id])]
    is_tested = board.frame["p_value"].notna().any()
    return {
        "board": board,
        "questions": list(dict.fromkeys(sweep.question for sweep in sweeps if sweep.question)),
        "finding": prose.finding(board),
        "ranking": replace(ranking, notes=[tables.legend(board), *ranking.notes]) if is_tested else ranking,
        "more_tables": tables.further_tables(board),
        "sample": sample_lists(board),
        "methods": prose.methods(board),
    }


def _runs(board: Ranking) -> list[Result]:
    return [run for entry in (*board.entries, *board.unranked) for run in board.equivalent_runs(entry)]


def _versions(results: list[Result]) -> dict[str, set[str]]:
    found = defaultdict(set)
    for result in results:
        for name, version in result.record.versions.items():
            found[name].add(version)
    return found
