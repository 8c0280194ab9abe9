import numpy as np
from pydantic import NonNegativeInt

from jester_eval.cli.command import Command
from jester_eval.common.arrays import Ids
from jester_eval.common.errors import UserError
from jester_eval.data import Source
from jester_eval.splits import Scheme


class Inspect(Command):
    """Describe the data, what loading inferred or dropped, and how many users the split can test."""

    data: Source
    split: Scheme
    seed: NonNegativeInt = 0

    def execute(self) -> None:
        from tabulate import tabulate

        ratings = self.data.load()
        counts = np.quantile(ratings.user_counts, [0, 0.25, 0.5, 0.75, 1])
        unrated, texts = np.count_nonzero(ratings.item_counts == 0), sum(map(bool, ratings.texts or ()))
        rows = [
            ("users", f"{ratings.n_users:,}"),
            ("user ids", _ends(ratings.user_ids)),
            ("items", f"{ratings.n_items:,} ({unrated:,} unrated, {texts:,} with a text)"),
            ("item ids", _ends(ratings.item_ids)),
            ("ratings", f"{len(ratings):,} (mean {ratings.values.mean():.3f}, SD {ratings.values.std():.3f})"),
            ("density", f"{100 * len(ratings) / ratings.n_users / ratings.n_items:.3g}%"),
            ("scale", "{:g} to {:g}".format(*ratings.scale)),
            ("ratings per user", "min {:,.0f}, quartiles {:,.0f} / {:,.0f} / {:,.0f}, max {:,.0f}".format(*counts)),
            *(("loading", note) for note in ratings.notes or ["Nothing was dropped."]),
            ("fingerprint", ratings.fingerprint),
        ]
        try:
            split = self.split.split(ratings, self.seed)
        except UserError as error:
            rows.append((f"split {self.split.name}", str(error)))
        else:
            tally = (
                "{test_users:,} users can be tested, {train_only_users:,} only train, {reserved_users:,} are reserved"
            )
            rows.append((f"split {self.split.name}", tally.format(**split.user_tally)))
            rows += [("", advice) for advice in [self.split.warning(split)] if advice]
        print(tabulate(rows, tablefmt="plain", disable_numparse=True))


def _ends(ids: Ids) -> str:
    if len(ids) > 6:
        return f"{_ends(ids[:4])}, ..., {_ends(ids[-2:])}"
    return ", ".join(repr(name[:30]) for name in ids)
