import re
import textwrap

from pydantic import PositiveInt

from jester_eval.cli.stored import FittingCommand
from jester_eval.common.errors import UserError

_PAIR = re.compile(r"\s*(.+?)\s*[:=]\s*([-+]?(?:\d+\.?\d*|\.\d+))\s*(?:,|$)")


class Recommend(FittingCommand):
    """List the best items that a user has not rated, with 80% and 95% prediction intervals.

    jester-eval recommend user=u23 n=5                  a known user
    jester-eval recommend ratings=j5:8,j7:-3,j13:2.5    a new user
    jester-eval recommend run=best user=u23             with the winner of the latest sweep
    """

    user: str | None = None
    ratings: str | None = None
    n: PositiveInt = 10

    def validate(self) -> None:
        if self.user is None and not self.typed_ratings():
            raise UserError("Say for whom: user=ID for a known user, or ratings=ITEM:RATING,ITEM:RATING for a new one.")

    def typed_ratings(self) -> dict[str, float]:
        text = (self.ratings or "").strip("{}[] ")
        pairs = [(item.strip("'\""), float(value)) for item, value in _PAIR.findall(text)]
        if _PAIR.sub("", text) or len(dict(pairs)) < len(pairs):
            raise UserError(f"Cannot read ratings={self.ratings}. Write each item once, as in ratings=j5:8,j7:-3.5.")
        return dict(pairs)

    def execute(self) -> None:
        from tabulate import tabulate

        from jester_eval.recommending.recommender import Recommender, check_request

        source, ratings, model = self.subject()
        check_request(ratings, self.user, self.typed_ratings())
        best = Recommender.fit(model, ratings, self.seed).recommend(self.user, self.typed_ratings(), self.n)
        if best.empty:
            return print("This user has rated every item, so there is nothing to recommend.")
        columns = {
            "#": best.index + 1,
            "item": best["item"],
            "prediction": [f"{row.prediction:.2f}{'*' * row.fallback}" for row in best.itertuples()],
            "80% interval": [f"{row.low_80:.1f} to {row.high_80:.1f}" for row in best.itertuples()],
            "95% interval": [f"{row.low_95:.1f} to {row.high_95:.1f}" for row in best.itertuples()],
        }
        if "text" in best and source.readable_texts:
            columns["text"] = [textwrap.shorten(_printable(text), 70, placeholder="...") for text in best["text"]]
        print(tabulate(columns, "keys", disable_numparse=True))
        if best["fallback"].any():
            print(f"* {model.label} had no answer, so this is the bias baseline's.")


def _printable(text: str) -> str:
    """A control character in a text could drive the terminal."""
    return "".join(character if character.isprintable() else " " for character in text)
