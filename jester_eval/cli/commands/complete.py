from jester_eval.cli.command import output_path
from jester_eval.cli.stored import FittingCommand


class Complete(FittingCommand):
    """Write the rating matrix, a user a row, with every gap predicted and the known ratings untouched.

    jester-eval complete out=matrix.xlsx model=item_cf     also .csv or .parquet
    jester-eval complete out=matrix.csv run=best           with the winner of the latest sweep
    """

    out: str | None = None

    def execute(self) -> None:
        from jester_eval.evaluation.predictor import Predictor
        from jester_eval.recommending.recommender import completed_rows
        from jester_eval.report.matrix import check_target, write_matrix

        source, ratings, model = self.subject()
        path = output_path(self.out, "matrix.csv", source.files())
        check_target(path, ratings)
        model.prepare(ratings)
        write_matrix(path, ratings.item_ids, completed_rows(Predictor.fit(model, ratings)))
        gaps = ratings.n_users * ratings.n_items - len(ratings)
        print(f"Wrote {path}: {len(ratings):,} known ratings and {gaps:,} predicted by {model.label}.")
