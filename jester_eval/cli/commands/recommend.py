"""`jester-eval recommend`, which prints or writes users' lists."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Any

from jester_eval.cli.files import output_path
from jester_eval.cli.output import print_list
from jester_eval.cli.refitting import ListingCommand, typed_ids
from jester_eval.common.errors import UserError
from jester_eval.common.progress import notice

if TYPE_CHECKING:
    from jester_eval.study.shipping import Recipe

_PAIR = re.compile(r"\s*(.+?)\s*[:=]\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*(?:,|$)")


class Recommend(ListingCommand):
    """List the best items for one user, or write every user's list.

    jester-eval recommend user=u23 n=5                  a known user
    jester-eval recommend ratings=j5:8,j7:-3,j13:2.5    a new user; on clicks, history=A,B,C with the oldest first
    jester-eval recommend run=best user=u23             with the winner of the latest sweep
    jester-eval recommend run=best out=lists.csv        every user, or users=u1,u2; also .parquet and .xlsx
    jester-eval recommend run=best out=lists.csv only=in_stock.csv exclude=banned.csv explain=true
    """

    user: str | None = None
    ratings: str | None = None
    history: str | None = None
    users: str | None = None
    explain: bool = False
    """Add `because`: the item of the user's history that raised each listed item the most."""

    def validate(self) -> None:
        super().validate()
        self._is_for_one_user = self.user is not None or any(self._typed_events().values())
        if not (self._is_for_one_user or self.out):
            raise UserError(
                "Say for whom: user=ID for a known user, ratings=ITEM:RATING,ITEM:RATING or history=ITEM,ITEM for a "
                "new one, or out=lists.csv for everyone, or for users=ID,ID."
            )
        if self.users and self._is_for_one_user:
            raise UserError("users= goes with out=, and user= or ratings= with one list. Give one or the other.")

    def execute(self) -> None:
        from jester_eval.recommending.catalogue import Catalogue, as_ids
        from jester_eval.study.shipping import list_caveat

        recipe = self.list_recipe()
        if recipe.run and (caveat := list_caveat(recipe.run)):
            notice(caveat)
        users = [self.user] if self.user is not None else typed_ids(self.users) if self.users else None
        Catalogue(recipe.ratings).known_users(as_ids(users or []))
        if self._typed_events()["history"] and not recipe.ratings.implicit:
            raise UserError("Cannot read items with no ratings on this data. Write them as in ratings=j5:8,j7:-3.5.")
        options: dict[str, Any] = self.filters() | {"n": self.n, "explain": self.explain}
        if self.out:
            return self._write(recipe, users, options)
        best = recipe.fit(keep=True).recommend(self.user, **self._typed_events(), **options)
        print_list(best, recipe.model.label, recipe.source.readable_texts, recipe.ratings.noun)

    def _typed_events(self) -> dict[str, Any]:
        """Return `ratings` and `history` as the recommender takes them. Items with no ratings are a history."""
        text = (self.ratings or "").strip("{}[] ")
        pairs = [(item.strip("'\""), float(value)) for item, value in _PAIR.findall(text)]
        history = typed_ids(self.history or "")
        if not set(text) & set(":="):
            return {"ratings": {}, "history": typed_ids(text) + history}
        if _PAIR.sub("", text) or len(dict(pairs)) < len(pairs):
            raise UserError(f"Cannot read ratings={self.ratings}. Write each item once, as in ratings=j5:8,j7:-3.5.")
        return {"ratings": dict(pairs), "history": history}

    def _write(self, recipe: Recipe, users: list[str] | None, options: dict[str, Any]) -> None:
        from jester_eval.recommending.export import check_target, with_titles, write_lists

        path = output_path(self.out, "lists.csv", self.tracking, self.inputs(recipe))
        count = 1 if self._is_for_one_user else len(users or recipe.ratings.user_ids)
        check_target(path, count * min(self.n, recipe.ratings.n_items), 4)
        recommender = recipe.fit(keep=self._is_for_one_user)
        if self._is_for_one_user:
            best = recommender.recommend(self.user, **self._typed_events(), **options)
            lists = best.assign(user=self.user or "new user", rank=best.index + 1)
            lists = lists.filter(["user", "rank", "item", "score", "because"])
        else:
            lists = recommender.lists(users, **options)
        write_lists(path, with_titles(lists, "item", recommender.catalogue) if recipe.source.readable_texts else lists)
        listed = f"lists of up to {self.n} items for {lists['user'].nunique():,} users"
        print(f"Wrote {path}: {listed}, by {recipe.model.label}.")
