"""Picks the items that are worth a closer look, by a blend of signals that needs no learning."""

from dataclasses import dataclass

import numpy as np
import scipy

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.models.ranking.best_list.profiles import Profiles
from jester_eval.models.ranking.best_list.signals import Signals

SHORTLIST = 100
"""How many items the reranker orders for each user."""
SOURCES = [
    ("own", "often", 2.5),
    ("own", "lately", 1.0),
    ("sparse_ease", "liked", 1.5),
    ("rp3beta", "all", 1.0),
    ("near", "lately", 1.0),
    ("after", "recent", 1.0),
    ("two_hops", "recent", 1.0),
    ("two_hops", "lately", 0.5),
]
"""The blend: a sparse table, the weighting of the history that it is asked with, and its share of the vote."""
_TABLES_OF_SINGLE_SIGNALS = {"most_popular": [], "buy_again": ["own"], "ease": ["sparse_ease"]}
"""When one of these signals orders the lists alone, only its own tables and popularity draw the shortlists."""


@dataclass(frozen=True)
class Shortlists:
    """Some users' best items by the blend, as users x places, best first."""

    items: Ints
    """The number -1 fills the places that are left when a user has too few candidates."""
    blend: Floats


def draw_shortlists(
    signals: Signals,
    profiles: Profiles,
    allowed: Bools,
    barred: scipy.sparse.csr_array,
    length: int,
    for_signal: str = "blend",
) -> Shortlists:
    """Return each user's `length` best items among those that are `allowed`, and not `barred` for that user."""
    from jester_eval.models.ranking.best_list.loops import fill_shortlists

    sources = [source for source in SOURCES if source[0] in signals.table_names and source[1] in profiles.weights]
    tables, weightings, shares = zip(*sources, strict=True)
    voters = _TABLES_OF_SINGLE_SIGNALS.get(for_signal, tables)
    n_users = len(profiles.moments)
    charts = [np.full(n_users, len(signals.charts) - 1)]
    if signals.trends and for_signal not in _TABLES_OF_SINGLE_SIGNALS:
        charts.append(signals.trends.latest_charts(profiles.moments))
    shortlists = Shortlists(np.full((n_users, length), -1, np.int32), np.zeros((n_users, length), np.float32))
    fill_shortlists(
        (profiles.starts, profiles.items),
        profiles.columns(list(weightings)),
        signals.tables,
        np.array([signals.table_names.index(name) for name in tables]),
        np.where([name in voters for name in tables], shares, 0.0),
        signals.charts,
        np.column_stack(charts),
        allowed & signals.is_known,
        (barred.indptr.astype(np.int32), barred.indices.astype(np.int32)),
        signals.layout.repeats,
        shortlists.items,
        shortlists.blend,
    )
    return shortlists
