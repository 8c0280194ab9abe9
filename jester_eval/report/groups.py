"""The leaderboards of groups of users or items, as a finding and tables."""

import html
from collections import defaultdict
from collections.abc import Sequence

from jester_eval.common.errors import UserError
from jester_eval.common.text import harmless, name_some, sentences
from jester_eval.evaluation.statistics import resampled_table
from jester_eval.report.markup import Table
from jester_eval.report.tables import comparison_cells, corrected_over, coverage_cell, with_interval
from jester_eval.study.groupings import FOLD, HISTORY, ITEM_POPULARITY
from jester_eval.study.groups import FEWEST_TO_TEST, GroupRankings
from jester_eval.study.ranking import BY_FALLBACK, UNTESTED, WORSE, Ranking
from jester_eval.study.titles import rows_word


class GroupLeaderboards(GroupRankings):
    """The leaderboards of some groups, which show themselves as their finding and their tables."""

    def __str__(self) -> str:
        return "\n\n".join([harmless(self.finding), *(table.as_text() for table in self.tables)])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return f"<p>{html.escape(self.finding)}</p>" + "".join(table.as_html() for table in self.tables)

    @property
    def finding(self) -> str:
        """A text that says who leads in which group, and where that lead is clear."""
        subject = "history, in known items" if self.by == HISTORY else self.by
        if len(self.labels) == 1:
            return f"By {subject}, the whole test is one group: {self.labels[0]}."
        if len(self.entries) == 1:
            return f"The {self.metric.title} of {self.entries[0].label}, by {self.by}."
        led, clear = defaultdict(list), []
        for label in self.labels:
            rows = self.of(label)
            rivals = rows[1:][rows["verdict"][1:] != BY_FALLBACK]
            if len(rivals) and rows[self.metric.name].nunique() == 1:
                led["all models tie"].append(label)
            else:
                led[f"{rows['model'].iloc[0]} leads"].append(label)
            if len(rivals) and (rivals["verdict"] == WORSE).all():
                clear.append(label)
        leaders = "; ".join(f"{who} in {self._name_groups(labels)}" for who, labels in led.items())
        if self.board.baseline is not None:  # The verdicts then compare with the baseline, and not with the leader.
            return f"By {subject}, {leaders}."
        if not clear:
            return f"By {subject}, no group has a clear leader. On the means alone, {leaders}."
        return f"By {subject}, {leaders}. The lead is clear in {self._name_groups(clear)}."

    @property
    def tables(self) -> list[Table]:
        """A leaderboard for each group. The notes on all of them stand under the last."""
        return [
            Table.of(self._caption(label), self._rows(label), self._notes() if label == self.labels[-1] else [])
            for label in self.labels
        ]

    @property
    def definition(self) -> str:
        """A sentence or two that say how the groups are defined."""
        rows = rows_word(self.board.leader.record)
        if self.by == HISTORY:
            return "A user's history is the number of items that they were known to have when the fold was trained."
        if self.by == ITEM_POPULARITY:
            return sentences(
                f"The head, the middle and the tail of the items each hold about a third of a fold's training {rows}.",
                f"In brackets is how many {rows} an item had.",
                "Only the group's held-out items count as hits." if self.metric.list_size else None,
            )
        return "" if self.by == FOLD else "The groups come from the file of users."

    def _name_groups(self, labels: Sequence[str]) -> str:
        if len(labels) == len(self.labels):
            return "both groups" if len(labels) == 2 else f"all {len(labels)} groups"
        return name_some([f"'{label}'" for label in labels])

    def _caption(self, label: str) -> str:
        n_users = self.of(label)["users"].iloc[0]
        return f"{self.by} {label}: {n_users:,} {'user' if n_users == 1 else 'users'}"

    def _rows(self, label: str) -> list[dict[str, str]]:
        rows = []
        for row in self.of(label).to_dict("records"):
            cells = {"#": str(row["rank"]), "model": row["model"]}
            cells[f"{self.metric.title} [95% CI]"] = with_interval(row, self.metric.name)
            if "coverage" in row:
                cells["prediction coverage"] = coverage_cell(row["coverage"])
            rows.append(cells | comparison_cells(self.board, row))
        return rows

    def _notes(self) -> list[str]:
        verdicts, unit = set(self.frame["verdict"]), resampled_table(self.metric, self.board.unit)
        notes = [self.definition]
        if self.frame["p_value"].notna().any():
            notes.append(
                f"p is corrected by Holm's method over {corrected_over(self.board)} in all groups, "
                "and the intervals of the differences by Bonferroni's for the number of groups."
            )
        if UNTESTED in verdicts:
            notes.append(f"A group with fewer than {FEWEST_TO_TEST[unit]} {unit} is not tested.")
        if BY_FALLBACK in verdicts:
            notes.append("A model does not lead a group in which it left most ratings to the bias fallback.")
        if self.left_out:
            notes.append(f"Left out, since an earlier release did not store their groups: {name_some(self.left_out)}.")
        return [note for note in notes if note]


Groups = dict[Ranking, GroupLeaderboards | str]
"""Each leaderboard's groups, or the sentence that says why it has none."""


def groups_or_reason(board: Ranking, by: str) -> GroupLeaderboards | str:
    """Return a leaderboard's groups, or the sentence that says why it has none."""
    try:
        return GroupLeaderboards(board, by)
    except UserError as error:
        return str(error)


def groups_of_all(boards: Sequence[Ranking], by: str) -> Groups:
    """Return `groups_or_reason` for each leaderboard. It is an error only if none of them has such groups."""
    found = {board: groups_or_reason(board, by) for board in boards}
    if all(isinstance(each, str) for each in found.values()):
        raise UserError(found[boards[0]])
    return found
