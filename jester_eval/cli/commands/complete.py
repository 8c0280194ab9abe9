"""`jester-eval complete`, which fills the gaps of the rating matrix."""

from jester_eval.cli.files import output_path
from jester_eval.cli.refitting import FittingCommand
from jester_eval.common.errors import UserError


class Complete(FittingCommand):
    """Write the rating matrix, a user a row, with every gap predicted and the known ratings untouched.

    jester-eval complete out=matrix.xlsx model=item_cf     also .csv or .parquet
    jester-eval complete out=matrix.csv run=best           with the winner of the latest sweep
    """

    out: str | None = None

    def execute(self) -> None:
        from jester_eval.recommending.export import check_target, write_matrix

        recipe = self.recipe()
        ratings, label = recipe.ratings, recipe.model.label
        if ratings.implicit or not recipe.model.predicts_ratings:
            raise UserError(f"{label} predicts no ratings here. Write lists with 'jester-eval recommend out=FILE'.")
        path = output_path(self.out, "matrix.csv", self.tracking, recipe.files())
        check_target(path, ratings.n_users, ratings.n_items + 1)
        write_matrix(path, ratings.item_ids, recipe.fit().completed_rows())
        gaps = ratings.n_users * ratings.n_items - len(ratings)
        print(f"Wrote {path}: {len(ratings):,} known ratings and {gaps:,} predicted by {label}.")
