"""A ranking as users see it in a terminal or a notebook."""

import html

from jester_eval.report.findings import finding
from jester_eval.report.tables import further_tables, ranking_table
from jester_eval.study.ranking import Ranking


class Leaderboard(Ranking):
    """A ranking that shows itself as its finding and its tables."""

    def __str__(self) -> str:
        return f"{finding(self)}\n\n{as_text(self)}"

    __repr__ = __str__

    def _repr_html_(self) -> str:
        tables = "".join(table.as_html() for table in (ranking_table(self), *further_tables(self)))
        return f"<p>{html.escape(finding(self))}</p>{tables}"


def as_text(board: Ranking) -> str:
    """Return the tables of a ranking as text for a terminal."""
    return "\n\n".join(table.as_text() for table in (ranking_table(board), *further_tables(board)))
