"""A ranking as users see it in a terminal or a notebook."""

import html

from jester_eval.report.findings import finding
from jester_eval.report.groups import GroupLeaderboards
from jester_eval.report.tables import further_tables, ranking_table
from jester_eval.study.ranking import Ranking


class Leaderboard(Ranking):
    """A ranking that shows itself as its finding and its tables."""

    groups: GroupLeaderboards | None = None
    """The groups that `api.compare(..., by=...)` asked for. They are shown after the tables."""

    def by(self, grouping: str) -> GroupLeaderboards:
        """Rank the models again in each group: by `history`, `item_popularity`, `fold` or `user.COLUMN`."""
        return GroupLeaderboards(self, grouping)

    def __str__(self) -> str:
        return "\n\n".join(map(str, filter(None, [finding(self), as_text(self), self.groups])))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        tables = "".join(table.as_html() for table in (ranking_table(self), *further_tables(self)))
        return f"<p>{html.escape(finding(self))}</p>{tables}{self.groups._repr_html_() if self.groups else ''}"


def as_text(board: Ranking) -> str:
    """Return the tables of a ranking as text for a terminal."""
    return "\n\n".join(table.as_text() for table in (ranking_table(board), *further_tables(board)))
