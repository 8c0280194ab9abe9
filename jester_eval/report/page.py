"""One self-contained HTML page about a selection of runs."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from jester_eval.common.files import replacing
from jester_eval.report import commands, findings, tables
from jester_eval.report.figures import Figures
from jester_eval.report.methods import methods
from jester_eval.report.results import ResultsTable
from jester_eval.report.samples import sample_lists
from jester_eval.runs.result import Result
from jester_eval.runs.sweep import Selection
from jester_eval.study.ranking import Ranking
from jester_eval.study.sections import Section

_MOST_PLOTTED_BOARDS = 6
"""Plots take most of the time, so of many leaderboards only the largest have them."""


def write_report(selection: Selection, sections: Sequence[Section], figures: Figures, command: str, path: Path) -> None:
    """Write the page to `path`. `command` is the one that writes it from a store that holds just these runs."""
    boards = [board for section in sections for board in section.boards]
    plotted = _boards_to_plot(sections)
    shown = {run.record.identity for board in boards for run in _runs(board)}
    templates = Environment(loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined)
    templates.filters["base64"] = lambda image: b64encode(image).decode()
    page = templates.get_template("page.html").render(
        sections=[_section_values(section, figures, plotted) for section in sections],
        failures=tables.failures_table(selection.failures, boards).rows,
        left_out=list(dict.fromkeys(sentence for sweep in selection.sweeps for sentence in sweep.left_out)),
        by=figures.by,
        unfinished=selection.unfinished,
        unshown=len({run.record.identity for run in selection.results} - shown),
        steps=commands.steps(selection),
        report_command=command,
        input_files=commands.input_files(selection.results),
        versions=_versions(selection.results),
    )
    with replacing(path) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="backslashreplace")


def _boards_to_plot(sections: Sequence[Section]) -> list[Ranking]:
    """Choose each section's largest leaderboard for each data set and task, and more if the page has room."""
    chosen, rest = [], []
    for section in sections:
        largest: dict[tuple[str, str], Ranking] = {}
        for board in _largest_first(section.boards):
            largest.setdefault((board.data_name, board.task), board)
        chosen += list(largest.values())[:_MOST_PLOTTED_BOARDS]
        rest += [board for board in section.boards if board not in chosen]
    return chosen + _largest_first(rest)[: max(0, _MOST_PLOTTED_BOARDS - len(chosen))]


def _largest_first(boards: Sequence[Ranking]) -> list[Ranking]:
    return sorted(boards, key=lambda board: -len(board.entries))


def _section_values(section: Section, figures: Figures, plotted: list[Ranking]) -> dict[str, Any]:
    """Return what the template shows of a section."""
    results = ResultsTable(section.boards)
    return {
        "title": section.title,
        "question": section.question,
        "note": section.note,
        "finding": findings.summary(section.boards),
        "results": results.tables() if results.spans_data_or_seeds or len(section.boards) > 1 else [],
        "overview": [replace(plot, title=f"{plot.title}, on {data}") for data, plot in figures.overview(section)],
        "boards": [
            _board_values(board)
            | {"heading": heading, "figures": figures.of(board) if board in plotted else None}
            | {"groups": figures.of(board).groups if board in plotted else figures.asked_groups(board)}
            for board, heading in zip(section.boards, results.headings, strict=True)
        ],
    }


def _board_values(board: Ranking) -> dict[str, Any]:
    """Return what the template shows of a leaderboard."""
    ranking = tables.ranking_table(board)
    is_tested = board.standings["p_value"].notna().any()
    return {
        "finding": findings.finding(board),
        "ranking": replace(ranking, notes=[tables.legend(board), *ranking.notes]) if is_tested else ranking,
        "more_tables": tables.further_tables(board),
        "sample": sample_lists(board),
        "methods": methods(board),
        "fingerprints": board.leader.record.fingerprints,
    }


def _runs(board: Ranking) -> list[Result]:
    return [run for entry in (*board.entries, *board.unranked) for run in board.equivalent_runs(entry)]


def _versions(results: list[Result]) -> dict[str, set[str]]:
    """Return the versions of each library that the runs used."""
    found = defaultdict(set)
    for result in results:
        for name, version in result.record.versions.items():
            found[name].add(version)
    return found
