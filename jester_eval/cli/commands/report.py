from jester_eval.cli.stored import RunsCommand


class Report(RunsCommand):
    """Write one self-contained HTML page about finished runs. It takes the filters of `compare`.

    jester-eval report out=report.html sweep=latest
    """

    out: str = "report.html"

    def execute(self) -> None:
        store = self.tracking.open()
        boards = self.boards(store, self.sweep)
        from jester_eval.report.page import write_report

        write_report(boards, self.output_path(self.out, boards))
        print(f"Wrote {self.out}, about {sum(len(board.results) for board in boards)} runs.")
