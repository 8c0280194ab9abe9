"""Describes each shortlisted item for the reranker. Arrays here are users x features x places."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.models.kernels.blocks import blocks
from jester_eval.models.ranking.best_list.profiles import Profiles
from jester_eval.models.ranking.best_list.shortlists import Shortlists
from jester_eval.models.ranking.best_list.signals import Signals

WEIGHTINGS = {
    "ease": ["liked", "all", "last", "recent"],
    "balanced_ease": ["liked", "all"],
    "rating_ease": ["surprise"],
    "rp3beta": ["all", "lately"],
    "cosine": ["liked", "recent"],
    "after": ["last", "recent"],
    "before": ["last", "recent"],
    "near": ["last", "recent", "lately"],
    "two_hops": ["recent", "lately"],
    "taste": ["liked", "all", "recent"],
    "context": ["last", "recent", "lately", "all"],
    "next": ["last", "recent", "lately"],
    "next_blurred": ["last", "recent"],
    "previous": ["last", "recent", "lately"],
}
"""For each table, the weightings of the history that it is asked with, where the data has them."""
_LOWER_TASTE_RANKS = (6, 12, 24)
_CACHED_CELLS = 300_000
"""This many numbers of the items' vectors are gathered at once, so that they stay in the processor's cache."""
_OLD_AGE = 0.3
"""As a share of the span. Ages are capped here, because the validation cuts have seen no item as old as the test's."""


@dataclass(frozen=True)
class Description:
    """What is known of the items on some users' shortlists."""

    features: Floats
    is_filled: Bools
    """Users x places, false where a shortlist has run out of items."""
    single_signals: dict[str, Floats]
    """The scores of each signal that can stand in for the reranker, as users x places."""


def describe(signals: Signals, profiles: Profiles, shortlists: Shortlists) -> Description:
    """Return the features of the shortlisted items. The first is the blend, standardised within the shortlist."""
    items, is_filled = shortlists.items, shortlists.items >= 0
    by_table = dict(_table_scores(signals, profiles, items))
    scores = np.concatenate([shortlists.blend[:, None], *by_table.values()], axis=1)
    popularity = signals.likes[items] / signals.likes.max(initial=1)
    singles = {"blend": shortlists.blend, "ease": by_table["ease"][:, 0], "trending": popularity}
    features = [_standardised(scores, is_filled), np.copysign(np.sqrt(np.abs(scores)), scores)]
    features += [np.log(popularity + np.float32(1e-3))[:, None], signals.item_traits[items].mT]
    if signals.trends:
        trends = signals.trends.at(profiles.moments, items)
        singles |= {"most_popular": popularity, "trending": trends[:, 0]}
        log_trends, ages = np.log1p(trends), signals.trends.ages(profiles.moments, items)
        features += [_standardised(trends, is_filled), log_trends - log_trends.max(axis=2, keepdims=True)]
        features.append(np.log(0.01 + np.minimum(ages, _OLD_AGE))[:, None])
    if profiles.habits:
        habits = _sparse_scores(signals, "own", profiles, np.stack(profiles.habits, axis=1, dtype=np.float32), items)
        singles["buy_again"] = habits[:, 0] + popularity / 2
        features += [_standardised(habits, is_filled), np.log1p(habits)]
    features.append(np.repeat(_user_traits(signals, profiles)[:, :, None], items.shape[1], axis=2))
    return Description(np.concatenate(features, axis=1, dtype=np.float32), is_filled, singles)


def _table_scores(signals: Signals, profiles: Profiles, items: Ints) -> Iterator[tuple[str, Floats]]:
    """Yield each table's name, and its scores of the shortlisted items under each of its weightings."""
    from jester_eval.models.ranking.best_list.loops import add_dense_scores, weighted_sums

    is_all_liked = signals.layout.liked_from is None
    for name, wanted in WEIGHTINGS.items():
        weightings = [weighting for weighting in wanted if weighting in profiles.weights]
        if is_all_liked and "liked" in weightings and "all" in weightings:
            weightings.remove("all")
        if name in signals.table_names:
            yield name, _sparse_scores(signals, name, profiles, profiles.columns(weightings), items)
        elif name in signals.dense:
            scores = np.zeros((len(items), len(weightings), items.shape[1]), np.float32)
            history, places = (profiles.starts, signals.head_places[profiles.items]), signals.head_places[items]
            add_dense_scores(history, profiles.columns(weightings), signals.dense[name], places, scores)
            yield name, scores
        elif name in signals.vectors:
            of_history, of_candidates = signals.vectors[name]
            users = weighted_sums((profiles.starts, profiles.items), profiles.columns(weightings), of_history)
            ranks = [*_taste_ranks(signals), None] if name == "taste" else [None]
            parts = blocks(len(items), items.shape[1] * of_candidates.shape[1], _CACHED_CELLS)
            yield name, np.concatenate([_dots(users[part], of_candidates, items[part], ranks) for part in parts])


def _dots(users: Floats, vectors: Floats, items: Ints, ranks: Sequence[int | None]) -> Floats:
    """Return the dot products of the users' vectors with those of their `items`, cut off at each of the `ranks`."""
    candidates = vectors.take(items, axis=0).mT
    return np.concatenate([users[:, :, :rank] @ candidates[:, :rank] for rank in ranks], axis=1)


def _taste_ranks(signals: Signals) -> tuple[int, ...]:
    """Return the lower ranks at which tastes are also scored. With an order, one adds as much as three."""
    return _LOWER_TASTE_RANKS[1:2] if signals.layout.has_order else _LOWER_TASTE_RANKS


def _sparse_scores(signals: Signals, name: str, profiles: Profiles, weights: Floats, items: Ints) -> Floats:
    from jester_eval.models.ranking.best_list.loops import add_table_scores

    scores = np.zeros((len(items), weights.shape[1], items.shape[1]), np.float32)
    add_table_scores((profiles.starts, profiles.items), weights, signals.table(name), items, scores)
    return scores


def _user_traits(signals: Signals, profiles: Profiles) -> Floats:
    """Return users x traits. They let the reranker trust other signals for, say, a short or a stale history."""
    histories, layout, n_distinct = profiles.histories, signals.layout, np.diff(profiles.starts)
    firsts, lasts = histories.starts[:-1], histories.starts[1:] - 1
    traits = [np.log1p(n_distinct), histories.user_means(signals.item_traits[histories.items, 0])]
    if layout.liked_from is not None:
        traits.append(histories.user_means(histories.is_liked - 0.5))
    if layout.has_order:
        traits.append(np.log(histories.basket_sizes[lasts]))
    if layout.span:
        idle = np.maximum(profiles.moments - histories.times[lasts], 0) / layout.span
        active = (histories.times[lasts] - histories.times[firsts]) / layout.span
        traits += [np.log(0.003 + np.minimum(idle, 1)), np.log(1e-4 + np.minimum(active, 1))]
    if layout.repeats:
        traits.append(np.log(histories.counts / n_distinct))
    return np.stack(traits, axis=1, dtype=np.float32)


def _standardised(scores: Floats, is_filled: Bools) -> Floats:
    """Give each kind of score a mean of 0 and a standard deviation of 1 within each shortlist."""
    filled = is_filled[:, None].astype(np.float32)
    shares = (filled / np.maximum(filled.sum(axis=2, keepdims=True), 1)).mT
    centred = scores - scores @ shares
    centred *= filled
    return centred / (np.sqrt(np.square(centred) @ shares) + np.float32(1e-6))
