"""A few users' lists, model beside model, so that a reader sees what the metrics stand for."""

from dataclasses import dataclass
from typing import Any

import pyarrow.compute as pc

from jester_eval.report.tables import entries_with_lists
from jester_eval.runs.result import Result
from jester_eval.study.entries import seed_key
from jester_eval.study.ranking import Ranking

_MOST_MODELS = 4
_PLACES = 5
_ACTIVITY_QUANTILES = (0.25, 0.5, 0.75)


@dataclass(frozen=True)
class UserLists:
    """The top of one user's list from each model."""

    user: str
    ratings: int
    lists: dict[str, list[dict[str, Any]]]
    """By model, the first rows of its table of lists."""


@dataclass(frozen=True)
class Sample:
    """Some users' lists, with a caption that says how the users were picked."""

    caption: str
    users: list[UserLists]


def sample_lists(board: Ranking) -> Sample | None:
    """Return the best models' lists for three users, who are picked by activity alone so that no model is flattered."""
    for rules, entries in entries_with_lists(board).items():
        runs = {entry.label: min(entry.runs, key=seed_key) for entry in entries}
        if runs := {label: run for label, run in runs.items() if "lists" in run.record.tables}:
            return _sample(runs, rules)
    return None


def _sample(runs: dict[str, Result], rules: str) -> Sample | None:
    """Pick a few users, from light to heavy raters, and collect the top of their lists from each run."""
    tables = {label: run.table("lists") for label, run in list(runs.items())[:_MOST_MODELS]}
    first = next(iter(tables))
    listed = pc.unique(tables[first]["user"].cast("string"))
    tested = runs[first].table("users").filter(pc.field("user").isin(listed)).sort_by("ratings")
    if not tested.num_rows:
        return None
    users = []
    for position in sorted({int(share * tested.num_rows) for share in _ACTIVITY_QUANTILES}):
        user, ratings = tested["user"][position].as_py(), tested["ratings"][position].as_py()
        wanted = (pc.field("user") == user) & (pc.field("rank") <= _PLACES)
        rows = {label: table.filter(wanted).to_pylist() for label, table in tables.items()}
        fold = rows[first][0]["fold"]
        users.append(UserLists(user, ratings, {label: [r for r in rows[label] if r["fold"] == fold] for label in rows}))
    cut = f" The first {len(tables)} of the {len(runs)} models with lists are shown." if len(runs) > len(tables) else ""
    seed = runs[first].record.plan.seed
    caption = f"The top of the lists of the test users at the quartiles of activity, with seed {seed}. ✓ marks a hit."
    return Sample(f"{caption} {rules}{cut}", users)
