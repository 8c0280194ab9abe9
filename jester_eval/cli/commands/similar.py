"""`jester-eval similar`, which lists similar items."""

from jester_eval.cli.files import output_path
from jester_eval.cli.output import print_similar
from jester_eval.cli.refitting import ListingCommand
from jester_eval.common.errors import UserError


class Similar(ListingCommand):
    """List the items that are most similar to one item, or write those of every item.

    jester-eval similar run=best item=22423             with the winner of the latest sweep
    jester-eval similar model=item_knn item=j5 n=5      with a model of your choice
    jester-eval similar run=best out=similar.csv        every item; only= and exclude= work as for recommend
    """

    item: str | None = None

    def validate(self) -> None:
        super().validate()
        if self.item is None and not self.out:
            raise UserError("Say to what: item=ID for one item, or out=similar.csv for all.")

    def execute(self) -> None:
        from jester_eval.recommending.catalogue import Catalogue, as_ids
        from jester_eval.recommending.export import check_target, with_titles, write_lists

        recipe = self.list_recipe()
        Catalogue(recipe.ratings).known_items(as_ids([] if self.item is None else [self.item]))
        filters = self.filters()
        path = output_path(self.out, "similar.csv", self.tracking, self.inputs(recipe)) if self.out else None
        if path:
            n_items = recipe.ratings.n_items
            check_target(path, (n_items if self.item is None else 1) * min(self.n, n_items), 4)
        recommender = recipe.fit(keep=self.item is not None)
        similar = recommender.similar(self.item, self.n, **filters)
        if recipe.source.readable_texts:
            similar = with_titles(similar, "similar_item", recommender.catalogue)
        if not path:
            return print_similar(similar)
        write_lists(path, similar)
        listed = f"up to {self.n} similar items for each of {similar['item'].nunique():,} items"
        print(f"Wrote {path}: {listed}, by {recipe.model.label}.")
