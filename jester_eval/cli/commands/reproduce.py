"""`jester-eval reproduce`, which checks this package against published figures."""

from jester_eval.cli.command import Command


class Reproduce(Command):
    """Compute the published figures with this package's own code, and print the two side by side.

    It needs jester1 and jester5k_2016, which are downloaded once.
    """

    def execute(self) -> int:
        from tabulate import tabulate

        from jester_eval.verification.published import all_figures

        figures = all_figures()
        rows = [(f.source, f.name, f.published, f.shown, f.verdict) for f in figures]
        print(tabulate(rows, ["source", "figure", "published", "computed", ""], disable_numparse=True))
        print("\nReconstruction error is training error: it cannot be compared with error on held-out ratings.")
        return int(not all(figure.agrees for figure in figures))
