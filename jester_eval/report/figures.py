"""All the figures of a report, drawn once for the page and for files."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from jester_eval.common.text import name_some
from jester_eval.drawing.pictures import draw, stored_pictures
from jester_eval.drawing.plot import Plot, styled
from jester_eval.models.pictures import WordLists
from jester_eval.report.columns import headings
from jester_eval.report.curves import given_plots
from jester_eval.report.group_plots import group_plot
from jester_eval.report.groups import GroupLeaderboards, groups_of_all, groups_or_reason
from jester_eval.report.plots import board_plots
from jester_eval.runs.record import BASELINES
from jester_eval.study.groupings import HISTORY, ITEM_POPULARITY
from jester_eval.study.ranking import Ranking
from jester_eval.study.sections import Section

_MOST_PICTURED_MODELS = 10
_NAME_CHARACTERS = 60


@dataclass
class GroupFigure:
    """One way of grouping a leaderboard's test, with its plot, or with the reason why the runs do not allow it."""

    by: str
    groups: GroupLeaderboards | str
    plot: Plot | None = None


@dataclass
class BoardFigures:
    """The figures of one leaderboard."""

    plots: list[Plot]
    groups: list[GroupFigure] = field(default_factory=list)
    pictures: list[Plot] = field(default_factory=list)
    """What the models showed of their insides."""
    words: list[WordLists] = field(default_factory=list)
    """These are shown as text, so that any script can be read."""
    note: str = ""


class Figures:
    """Draws the figures of some sections when they are first asked for. A model has one colour in all of them."""

    def __init__(self, sections: Sequence[Section], by: str | None = None) -> None:
        """Prepare to draw. Each leaderboard is grouped by history and item popularity, and also by `by`."""
        self._sections, self.by = sections, by
        boards = [board for section in sections for board in section.boards]
        self._colour_order = [entry.label for board in boards for entry in (*board.rows, *board.unranked)]
        self._colour_order += BASELINES
        self._asked_groups = groups_of_all(boards, by) if by else {}
        self._drawn: dict[Ranking, BoardFigures] = {}

    def overview(self, section: Section) -> list[tuple[str, Plot]]:
        """Return the plots that span the section's leaderboards, each with its data set's name."""
        with styled():
            return list(given_plots(section.boards, self._colour_order))

    def of(self, board: Ranking) -> BoardFigures:
        """Return the figures of one leaderboard."""
        if board not in self._drawn:
            with styled():
                self._drawn[board] = _board_figures(board, self._colour_order, self._groups(board))
        return self._drawn[board]

    def asked_groups(self, board: Ranking) -> list[GroupFigure]:
        """Return the leaderboard's grouping by `by`, if there is one, with no plot."""
        return [GroupFigure(self.by, self._asked_groups[board])] if self.by else []

    def _groups(self, board: Ranking) -> list[GroupFigure]:
        usual = [GroupFigure(by, groups_or_reason(board, by)) for by in (HISTORY, ITEM_POPULARITY) if by != self.by]
        figures = [*self.asked_groups(board), *usual]
        for each in figures:
            each.plot = None if isinstance(each.groups, str) else group_plot(each.groups, self._colour_order)
        return figures

    def by_name(self) -> dict[str, Plot]:
        """Return every figure under a name that is fit for a file.

        The name is the figure's title. Where there are several, the section and the data set come before it.
        """
        found, seen = {}, Counter[str]()
        for section in self._sections:
            for heading, plot in self._with_headings(section):
                parts = [section.title] if len(self._sections) > 1 else []
                parts += [heading, plot.title] if len(section.boards) > 1 else [plot.title]
                name = "-".join(map(_slug, parts))
                seen[name] += 1
                found[name if seen[name] == 1 else f"{name}.{seen[name]}"] = plot
        return found

    def _with_headings(self, section: Section) -> Iterator[tuple[str, Plot]]:
        yield from self.overview(section)
        for board, heading in zip(section.boards, headings(section.boards), strict=True):
            own = self.of(board)
            with styled():
                group_plots = [each.plot for each in own.groups if each.plot]
                plots = [*own.plots, *group_plots, *own.pictures, *map(draw, own.words)]
            yield from ((heading, plot) for plot in plots)


def _board_figures(board: Ranking, colour_order: list[str], groups: list[GroupFigure]) -> BoardFigures:
    """Collect one leaderboard's plots, and the pictures that its runs have stored."""
    figures = BoardFigures(list(board_plots(board, colour_order)), groups)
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
        figures.note = f"The pictures of {name_some(rest)} are among their runs' files."
    return figures


def _slug(text: str) -> str:
    return re.sub(r"\W+", "_", text.lower()).strip("_")[:_NAME_CHARACTERS]
