"""`jester-eval ask`, which picks the items to ask a new user about."""

import sys
import textwrap
from typing import Literal

from pydantic import PositiveInt

from jester_eval.cli.output import print_list
from jester_eval.cli.refitting import FittingCommand
from jester_eval.common.text import harmless
from jester_eval.data import Ratings
from jester_eval.splits import Ask as AskScheme


class Ask(FittingCommand):
    """Print the items that tell most about a new user. On a terminal, take the answers and then recommend.

    jester-eval ask n=5 data=jester1
    jester-eval ask run=best             with the data and the model of the latest sweep's winner
    """

    n: PositiveInt = 5
    order: Literal["chosen", "popular"] = "chosen"

    def execute(self) -> None:
        recipe = self.recipe(for_lists=True)
        ratings, answers = recipe.ratings, {}
        texts = ratings.texts if recipe.source.readable_texts else None
        questions = AskScheme(given=self.n, order=self.order).questions(ratings, ratings.item_counts > 0)
        on_terminal = sys.stdin.isatty() and sys.stdout.isatty()
        for number, item in enumerate(questions, start=1):
            text = harmless(f"{ratings.item_ids[item]}  {texts[item] if texts else ''}")
            print(textwrap.fill(f"{number}. {text}", 100, subsequent_indent="   "))
            if on_terminal and (answer := _answer(ratings)) is not None:
                answers[ratings.item_ids[item]] = answer
        if on_terminal:
            print()
            best = recipe.fit(keep=True).recommend(ratings=answers)
            print_list(best, recipe.model.label, recipe.source.readable_texts, ratings.noun)


def _answer(ratings: Ratings) -> float | None:
    """Ask on the terminal until the user types a valid rating. Return None if they skip the item."""
    low, high = (1, float("inf")) if ratings.implicit else ratings.scale
    wanted = "How many times" if ratings.implicit else f"Your rating, from {low:g} to {high:g}"
    while True:
        try:
            if not (typed := input(f"   {wanted} (Enter skips): ").strip()):
                return None
            if low <= (value := float(typed.replace(",", "."))) <= high:
                return value
        except EOFError:
            return None
        except ValueError:
            continue
