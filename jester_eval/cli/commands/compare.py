from jester_eval.cli.output import print_boards
from jester_eval.cli.stored import RunsCommand


class Compare(RunsCommand):
    """Rank finished runs from MLflow, with no refit. Each data set and split gets its own table.

    jester-eval compare                        every run in the store
    jester-eval compare experiment=rank        one experiment
    jester-eval compare sweep=latest out=t.tex one sweep, also written as .csv, .md or .tex
    """

    out: str | None = None

    def execute(self) -> None:
        boards = self.boards(self.tracking.open(), self.sweep)
        if self.out:
            from jester_eval.report.tables import export

            export(boards, self.output_path(self.out, boards))
        print_boards(boards)
