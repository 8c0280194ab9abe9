"""What several commands print."""

from __future__ import annotations

import shlex
import textwrap
from typing import TYPE_CHECKING

from jester_eval.common.text import harmless
from jester_eval.tracking import Tracking
from jester_eval.tracking.uris import redact

if TYPE_CHECKING:
    from collections.abc import Sequence

    import pandas as pd

    from jester_eval.report.groups import Groups
    from jester_eval.runs.sweep import Failure
    from jester_eval.study.ranking import Ranking
    from jester_eval.study.sections import Section


def print_sections(sections: Sequence[Section], groups: Groups) -> None:
    """Print each study's title, question and leaderboards. A lone section that is no study needs no title."""
    for section in sections:
        if section.study or len(sections) > 1:
            title = harmless(section.title)
            lines = [title, "".ljust(len(title), "="), harmless(section.question), section.note]
            print("", *filter(None, lines), sep="\n")
        print_boards(section.boards)
        for board in (board for board in section.boards if board in groups):
            if len(section.boards) > 1:
                print(f"\n{harmless(board.title)}")
            print(f"\n{groups[board]}")


def print_boards(boards: Sequence[Ranking]) -> None:
    """Print the finding of some leaderboards with the same metric, and then their tables."""
    from jester_eval.report.findings import summary
    from jester_eval.report.leaderboard import as_text
    from jester_eval.report.results import ResultsTable
    from jester_eval.report.tables import legend

    print(f"\n{harmless(summary(boards))}")
    if (results := ResultsTable(boards)).spans_data_or_seeds:
        print(f"\n{results}")
    for board in boards:
        print(f"\n{as_text(board)}")
    for line in dict.fromkeys(legend(board) for board in boards if len(board.rows) > 1):
        print(f"\n{line}")


def print_failures(failures: Sequence[Failure]) -> None:
    """Print a line for each job that failed, with its cause."""
    if failures:
        print()
    for failure in failures:
        print(f"FAILED  {failure.name}: {failure.cause}")


def print_list(best: pd.DataFrame, model: str, with_texts: bool, noun: str) -> None:
    """Print one user's list, as `Recommender.recommend` gives it. `noun` heads the column of the items' counts."""
    from tabulate import tabulate

    if best.empty:
        return print("There is nothing to recommend: this user has had or rated every item that can be listed.")
    columns = {"#": best.index + 1, "item": best["item"].map(harmless)}
    if "prediction" in best:
        columns["prediction"] = [f"{row.prediction:.2f}{'*' if row.fallback else ''}" for row in best.itertuples()]
        for level in (80, 95):
            bounds = zip(best[f"low_{level}"], best[f"high_{level}"], strict=True)
            columns[f"{level}% interval"] = [f"{low:.1f} to {high:.1f}" for low, high in bounds]
    else:
        columns["score"] = [f"{score:.4g}".replace("nan", "none") for score in best["score"]]
    columns[noun] = [f"{count:,}" for count in best["ratings"]]
    if "because" in best:
        columns["because"] = best["because"].map(harmless)
    if "text" in best and with_texts:
        columns["text"] = [textwrap.shorten(harmless(text), 70, placeholder="...") for text in best["text"]]
    print(tabulate(columns, "keys", disable_numparse=True))
    if "fallback" in best and best["fallback"].any():
        print(f"* {model} had no answer, so this is the bias baseline's.")


def print_similar(similar: pd.DataFrame) -> None:
    """Print one item's nearest items, as `Recommender.similar` gives them."""
    from tabulate import tabulate

    if similar.empty:
        return print("The model knows no item that is similar to this one and can be listed.")
    columns = {"#": similar["rank"], "similar item": similar["similar_item"].map(harmless)}
    columns["score"] = [f"{score:.4g}" for score in similar["score"]]
    if "title" in similar:
        columns["title"] = [textwrap.shorten(harmless(title), 70, placeholder="...") for title in similar["title"]]
    print(tabulate(columns, "keys", disable_numparse=True))


def follow_up(command: str, tracking: Tracking, *settings: str) -> str:
    """Return another command on the same store, ready to paste."""
    store = [f"tracking.uri={redact(tracking.uri)}"] if tracking.uri else []
    return shlex.join(["jester-eval", command, *settings, *store])
