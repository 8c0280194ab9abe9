"""A ranking as users see it in a terminal or a notebook."""

from jester_eval.report.tables import further_tables, ranking_table
from jester_eval.study.ranking import Ranking


class Leaderboard(Ranking):
    """A ranking that shows itself as a table."""

    def __str__(self) -> str:
        return as_text(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return "".join(table.as_html() for table in (ranking_table(self), *further_tables(self)))


def as_text(board: Ranking) -> str:
    """Return the tables of a ranking as text for a terminal."""
    return "\n\n".join(table.as_text() for table in (ranking_table(board), *further_tables(board)))
