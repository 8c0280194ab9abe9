"""All the figures of some leaderboards, drawn once for the page and for files."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from jester_eval.drawing.pictures import draw, stored_pictures
from jester_eval.drawing.plot import Plot, styled
from jester_eval.models.pictures import WordLists
from jester_eval.report.curves import given_plots
from jester_eval.report.plots import board_plots
from jester_eval.report.results import headings
from jester_eval.report.tables import some
from jester_eval.study.ranking import Ranking

_MOST_PICTURED_MODELS = 10
_NAME_CHARACTERS = 60


@dataclass
class BoardFigures:
    plots: list[Plot]
    pictures: list[Plot] = field(default_factory=list)
    words: list[WordLists] = field(default_factory=list)
    """These are shown as text, so that any script can be read."""
    note: str = ""


class Figures:
    def __init__(self, boards: Sequence[Ranking]) -> None:
        self._boards = boards
        self._drawn: dict[Ranking, BoardFigures] = {}

    @cached_property
    def overview(self) -> list[tuple[str, Plot]]:
        """Plots that span leaderboards, each with its data set's name."""
        with styled():
            return list(given_plots(self._boards))

    def of(self, board: Ranking) -> BoardFigures:
        if board not in self._drawn:
            with styled():
                self._drawn[board] = _board_figures(board)
        return self._drawn[board]

    def by_name(self) -> dict[str, Plot]:
        """A name is fit for a file. It starts with the data set if there are several leaderboards."""
        placed = list(self.overview)
        for board, heading in zip(self._boards, headings(self._boards), strict=True):
            own = self.of(board)
            with styled():
                placed += [(heading, plot) for plot in (*own.plots, *own.pictures, *map(draw, own.words))]
        found, seen = {}, Counter[str]()
        for heading, plot in placed:
            name = "-".join(map(_slug, [heading, plot.title] if len(self._boards) > 1 else [plot.title]))
            seen[name] += 1
            found[name if seen[name] == 1 else f"{name}.{seen[name]}"] = plot
        return found


def _board_figures(board: Ranking) -> BoardFigures:
    figures = BoardFigures(list(board_plots(board)))
    pictured = {
        entry.label: run
        for entry in board.entries
        for run in reversed(board.equivalent_runs(entry))
        if run.record.pictures
    }
    for label, run in list(pictured.items())[:_MOST_PICTURED_MODELS]:
        for picture in stored_pictures(run):
            titled = replace(picture, title=f"{label}: {picture.title}")
            if isinstance(titled, WordLists):
                figures.words.append(titled)
            else:
                figures.pictures.append(titled if isinstance(titled, Plot) else draw(titled))
    if rest := list(pictured)[_MOST_PICTURED_MODELS:]:
        figures.note = f"The pictures of {some(rest)} are among their runs' files."
    return figures


def _slug(text: str) -> str:
    return re.sub(r"\W+", "_", text.lower()).strip("_")[:_NAME_CHARACTERS]
