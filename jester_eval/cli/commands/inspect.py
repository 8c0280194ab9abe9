"""`jester-eval inspect`, which describes the data and the split."""

import numpy as np
from pydantic import NonNegativeInt

from jester_eval.cli.command import Command
from jester_eval.common.arrays import Ids
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings, Source
from jester_eval.splits import Scheme
from jester_eval.splits.calendar import moment_text
from jester_eval.splits.split import without_history


class Inspect(Command):
    """Describe the data, what loading inferred or dropped, and how many users the split can test."""

    data: Source
    split: Scheme
    seed: NonNegativeInt = 0
    repeats: bool = False

    def execute(self) -> None:
        from tabulate import tabulate

        ratings = self.data.load()
        scheme = self.split.fitted_to(ratings, judges_lists=ratings.implicit)
        scheme.check_pair(ratings)
        rows = [*_data_rows(ratings), *self._split_rows(scheme, ratings)]
        print(tabulate(rows, tablefmt="plain", disable_numparse=True))

    def _split_rows(self, scheme: Scheme, ratings: Ratings) -> list[tuple[str, str]]:
        try:
            split = scheme.split(ratings, self.seed, self.repeats)
        except UserError as error:
            return [(f"split {scheme.name}", str(error))]
        tally = "{test_users:,} users can be tested, {train_only_users:,} only train, {reserved_users:,} are reserved"
        rows = [(f"split {scheme.name}", tally.format(**split.user_tally))]
        if split.starts:
            rows.append(("tested from", _abridged([moment_text(start) for start in split.starts])))
        new_users, new_items, held_out = np.sum([(*fold.without_history, len(fold.test)) for fold in split], axis=0)
        rows.append(("held out", f"{held_out:,} {ratings.noun}: {without_history(new_users, new_items, held_out)}"))
        return rows + [("", advice) for advice in [scheme.warning(split)] if advice]


def _data_rows(ratings: Ratings) -> list[tuple[str, str]]:
    noun, events = ratings.noun, ratings.events
    counts = np.quantile(ratings.user_counts, [0, 0.25, 0.5, 0.75, 1])
    unrated, texts = np.count_nonzero(ratings.item_counts == 0), sum(map(bool, ratings.texts or ()))
    rows = [
        ("users", f"{ratings.n_users:,}"),
        ("user ids", _sample_ids(ratings.user_ids)),
        ("items", f"{ratings.n_items:,} ({unrated:,} with no {noun}, {texts:,} with a text)"),
        ("item ids", _sample_ids(ratings.item_ids)),
    ]
    if ratings.implicit:
        rows.append((noun, f"{len(events):,}, of {len(ratings):,} distinct pairs of a user and an item"))
    else:
        rows.append((noun, f"{len(ratings):,} (mean {ratings.values.mean():.3f}, SD {ratings.values.std():.3f})"))
        rows.append(("scale", "{:g} to {:g}".format(*ratings.scale)))
    if ratings.implicit or ratings.log:
        repeats = len(events) - len(ratings)
        rows.append(("repeats", f"{repeats:,} of the {len(events):,} events ({repeats / len(events):.1%})"))
    per_user = "items per user" if ratings.implicit else "ratings per user"
    return [
        *rows,
        ("density", f"{100 * len(ratings) / ratings.n_users / ratings.n_items:.3g}%"),
        (per_user, "min {:,.0f}, quartiles {:,.0f} / {:,.0f} / {:,.0f}, max {:,.0f}".format(*counts)),
        ("times", _time_span(events)),
        *(("loading", note) for note in ratings.notes or ["Nothing was dropped."]),
        ("fingerprint", ratings.fingerprint),
    ]


def _time_span(events: Ratings) -> str:
    if events.times is None:
        return events.why_undated or "none"
    if not events.has_clock:
        return "an order, but no clock"
    return f"{moment_text(float(events.times.min()))} to {moment_text(float(events.times.max()))}"


def _sample_ids(ids: Ids) -> str:
    return _abridged([repr(name[:30]) for name in (*ids[:5], *ids[5:][-2:])])


def _abridged(texts: list[str]) -> str:
    """Join the texts, or only the first four and the last two of a long list."""
    return ", ".join(texts if len(texts) <= 6 else [*texts[:4], "...", *texts[-2:]])
