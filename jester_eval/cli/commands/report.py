from jester_eval.cli.files import output_path
from jester_eval.cli.stored import RunsCommand


class Report(RunsCommand):
    """Write one self-contained HTML page about finished runs. It takes the filters of `compare`.

    jester-eval report out=report.html sweep=latest
    """

    baseline: str | None = None
    out: str = "report.html"

    def execute(self) -> None:
        selection = self.selection(self.sweep)
        from jester_eval.report.leaderboard import leaderboards
        from jester_eval.report.page import write_report

        boards = leaderboards(selection.results, self.goal, self.baseline)
        write_report(boards, output_path(self.out, "report.html", self.tracking))
        print(f"Wrote {self.out}, about {sum(len(entry.runs) for board in boards for entry in board.entries)} runs.")
