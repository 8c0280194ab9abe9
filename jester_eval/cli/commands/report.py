"""`jester-eval report`, which writes an HTML page about stored runs."""

from pathlib import Path
from typing import Literal

from jester_eval.cli.files import output_path
from jester_eval.cli.stored import RunsCommand
from jester_eval.common.errors import UserError


class Report(RunsCommand):
    """Write one self-contained HTML page about finished runs. It takes the filters of `compare`.

    jester-eval report out=report.html sweep=latest
    jester-eval report figures=figures figure_format=svg    each figure as a file too
    """

    baseline: str | None = None
    by: str | None = None
    """One more way to group the test, beside history and item_popularity: fold or user.COLUMN."""
    out: str = "report.html"
    figures: str | None = None
    """A folder, into which each figure is also written as a file."""
    figure_format: Literal["pdf", "svg", "png"] = "pdf"

    def execute(self) -> None:
        selection = self.selection(self.sweep)
        out = output_path(self.out, "report.html", self.tracking)
        if out.suffix.lower() not in ("", ".html", ".htm"):
            raise UserError(
                f"The report is an HTML page, so it cannot be {out.name}. Use out={out.stem}.html, and print that from "
                "a browser for a PDF. 'figures=DIR' writes its figures, and 'jester-eval compare out=F.tex' its tables."
            )
        from jester_eval.report.commands import report_command
        from jester_eval.report.figures import Figures
        from jester_eval.report.page import write_report
        from jester_eval.study.sections import sections

        found = sections(selection, self.goal, self.baseline)
        figures = Figures(found, self.by)
        files = {self._figure_path(name): plot for name, plot in figures.by_name().items()} if self.figures else {}
        write_report(selection, found, figures, report_command(self.metric, self.baseline, self.by), out)
        runs = {run for section in found for board in section.boards for entry in board.entries for run in entry.runs}
        print(f"Wrote {self.out}, from {len(runs)} runs.")
        for path, plot in files.items():
            plot.save(path)
            print(f"Wrote {path}")

    def _figure_path(self, name: str) -> Path:
        return output_path(str(Path(str(self.figures), f"{name}.{self.figure_format}")), "figures", self.tracking)
