from datetime import UTC, datetime, timedelta

import numpy as np
from pydantic import NonNegativeInt

from jester_eval.cli.command import Command
from jester_eval.common.arrays import Ids
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings, Source
from jester_eval.splits import Scheme
from jester_eval.splits.split import TEST, without_history


class Inspect(Command):
    """Describe the data, what loading inferred or dropped, and how many users the split can test."""

    data: Source
    split: Scheme
    seed: NonNegativeInt = 0

    def execute(self) -> None:
        from tabulate import tabulate

        ratings = self.data.load()
        self.split.check_pair(ratings)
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
            ("times", _times(ratings)),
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
            new_users, new_items = np.sum([fold.without_history for fold in split], axis=0)
            held_out = int(np.count_nonzero(split.roles == TEST))
            rows.append(("held out", f"{held_out:,} ratings: {without_history(new_users, new_items, held_out)}"))
            rows += [("", advice) for advice in [self.split.warning(split)] if advice]
        print(tabulate(rows, tablefmt="plain", disable_numparse=True))


def _times(ratings: Ratings) -> str:
    if ratings.times is None:
        return ratings.why_undated or "none"
    first, last = (
        datetime.fromtimestamp(0, UTC) + timedelta(seconds=each) for each in (ratings.times.min(), ratings.times.max())
    )
    return f"{first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}"


def _ends(ids: Ids) -> str:
    if len(ids) > 6:
        return f"{_ends(ids[:4])}, ..., {_ends(ids[-2:])}"
    return ", ".join(repr(name[:30]) for name in ids)
