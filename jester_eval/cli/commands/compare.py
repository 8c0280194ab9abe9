"""`jester-eval compare`, which ranks stored runs."""

from jester_eval.cli.files import output_path
from jester_eval.cli.output import print_failures, print_sections
from jester_eval.cli.stored import RunsCommand
from jester_eval.common.progress import notice


class Compare(RunsCommand):
    """Rank finished runs from MLflow, with no refit. Each study gets its own section, metric and finding.

    Within a section, each data set and split gets a leaderboard. Where runs span data sets or seeds, a table of models
    by data sets comes first.

    jester-eval compare                        every run in the store
    jester-eval compare experiment=rank        one experiment
    jester-eval compare metric=mae             by another metric than the runs' own
    jester-eval compare baseline=bias          every model tested against that one
    jester-eval compare by=history             each group too; or item_popularity, fold, user.COLUMN
    jester-eval compare sweep=latest out=t.tex one sweep, also written as .csv, .md or .tex
    """

    baseline: str | None = None
    by: str | None = None
    out: str | None = None

    def execute(self) -> None:
        selection = self.selection(self.sweep)
        from jester_eval.report.export import export
        from jester_eval.report.groups import groups_of_all
        from jester_eval.study.sections import sections

        found = sections(selection, self.goal, self.baseline)
        boards = [board for section in found for board in section.boards]
        groups = groups_of_all(boards, self.by) if self.by else {}
        if self.out:
            export(found, selection.failures, output_path(self.out, "table.csv", self.tracking), groups)
        for sweep in selection.unfinished:
            notice(f"The sweep {sweep.id} did not end, so some of its runs are missing.")
        print_sections(found, groups)
        print_failures(selection.failures)
