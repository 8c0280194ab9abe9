"""The compiled inner loops of `best_list`. Importing this module imports Numba, so import it only where it is used.

Each loop works on one user at a time, so a user's result cannot depend on who else is in the block.
"""

import numpy as np

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.models.kernels.jit import kernel
from jester_eval.models.kernels.top_k import Csr, move_largest_first

Rows = tuple[Ints, Ints]
"""Some items for each user, as in a CSR matrix: where each user's items start, and the items."""

_NEGLIGIBLE_WEIGHT = 1e-4
_LEAST_VOTE = np.float32(1e-30)
"""Keeps every vote above 0, so that no item is listed twice."""
_CHART_DEPTH = 100
_SURE_LEADERS = 10
"""A chart's first items get a larger vote, so that a list by that chart alone is within the shortlist."""
_SHUFFLE = 0x61C88647
_UNSHUFFLE = pow(_SHUFFLE, -1, 2**32)
_LOW_BITS = 2**32 - 1


@kernel()
def add_table_scores(history: Rows, weights: Floats, table: Csr, shortlists: Ints, scores: Floats) -> None:
    """Add `weights.T @ table` to `scores` (users x weightings x places), for the shortlisted items alone."""
    (starts, items), (table_starts, columns, values) = history, table
    places = np.zeros(len(table_starts) - 1, np.uint8)  # Place 0 collects the items that are not shortlisted.
    sums = np.zeros(shortlists.shape[1] + 1, np.float32)
    for user in range(len(shortlists)):
        for place, item in enumerate(shortlists[user]):
            if item >= 0:
                places[item] = place + 1
        for n in range(starts[user], starts[user + 1]):
            sums[:] = 0
            for m in range(np.uint64(table_starts[items[n]]), np.uint64(table_starts[items[n] + 1])):
                sums[places[np.uint32(columns[m])]] = values[m]
            for weighting in range(weights.shape[1]):
                weight, row = weights[n, weighting], scores[user, weighting]
                for place in range(len(row)):
                    row[place] += weight * sums[place + 1]
        for item in shortlists[user]:
            places[max(item, 0)] = 0


@kernel()
def add_dense_scores(history: Rows, weights: Floats, table: Floats, shortlists: Ints, scores: Floats) -> None:
    """Do as `add_table_scores` does with a dense table. An item whose number is past its end scores 0."""
    starts, items = history
    entries = np.zeros(shortlists.shape[1], np.float32)
    for user in range(len(shortlists)):
        for n in range(starts[user], starts[user + 1]):
            if items[n] >= len(table):
                continue
            table_row = table[items[n]]
            for place, item in enumerate(shortlists[user]):
                entries[place] = table_row[np.uint32(item)] if item < len(table) else 0
            for weighting in range(weights.shape[1]):
                weight, row = weights[n, weighting], scores[user, weighting]
                for place in range(len(row)):
                    row[place] += weight * entries[place]


@kernel()
def fill_shortlists(
    history: Rows,
    weights: Floats,
    tables: Csr,
    table_numbers: Ints,
    shares: Floats,
    charts: Ints,
    user_charts: Ints,
    allowed: Bools,
    barred: Rows,
    repeats: bool,
    shortlists: Ints,
    rough_scores: Floats,
) -> None:
    """Fill each user's row of `shortlists` with the open items that have the highest rough scores, best first.

    An item is open if it is `allowed` and not `barred` for the user. Without `repeats`, the user's own items are
    closed too. Its rough score is a sum of two kinds of votes:
    - Each column of `weights` goes with a table's number and a share. That table scores the weighted history, and its
      best item gets the whole share. `tables` holds the tables one below the other.
    - Each row of `charts` orders the items, as by popularity. `user_charts` says which of them vote for each user.
    """
    (starts, items), (barred_starts, barred_items), n_items = history, barred, len(allowed)
    is_open = allowed.copy()
    totals, votes = np.zeros(n_items, np.float32), np.zeros(n_items, np.float32)
    listed, reached = np.empty(n_items + 1, np.uint32), np.empty(n_items + 1, np.uint32)
    keys = np.empty(n_items, np.int64)
    for user in range(len(shortlists)):
        first, last, n_listed = starts[user], starts[user + 1], 0
        closed = barred_items[barred_starts[user] : barred_starts[user + 1]], items[first : first if repeats else last]
        for group in closed:
            for item in group:
                is_open[item] = False
        for source, table in enumerate(table_numbers):
            one_table = tables[0][table * n_items :], tables[1], tables[2]
            n_reached = _table_votes(items[first:last], weights[first:last, source], one_table, votes, reached)
            n_listed = _count_votes(votes, reached[:n_reached], shares[source], is_open, totals, listed, n_listed)
        for chart in user_charts[user]:
            n_listed = _count_chart(charts[chart], is_open, totals, listed, n_listed)
        _take_best(totals, listed[:n_listed], keys, shortlists[user], rough_scores[user])
        for group in closed:
            for item in group:
                is_open[item] = allowed[item]


@kernel()
def _table_votes(items: Ints, weights: Floats, table: Csr, votes: Floats, reached: Ints) -> int:
    """Add the weighted rows of `items` to `votes`. List the columns that got a vote, and return their number."""
    (starts, columns, values), count = table, 0
    for n in range(len(items)):
        weight = weights[n]
        if weight > _NEGLIGIBLE_WEIGHT:
            for m in range(np.uint64(starts[items[n]]), np.uint64(starts[items[n] + 1])):
                column = np.uint32(columns[m])
                reached[np.uint64(count)] = column
                count += votes[column] == 0
                votes[column] += weight * values[m] + _LEAST_VOTE
    return count


@kernel()
def _count_votes(
    votes: Floats, reached: Ints, share: float, is_open: Bools, totals: Floats, listed: Ints, n_listed: int
) -> int:
    """Move the open items' votes to `totals`, scaled so that the highest is `share`. Return how many are listed."""
    highest = _LEAST_VOTE
    for item in reached:
        votes[item] *= is_open[item]
        highest = max(highest, votes[item])
    scale = np.float32(share / highest)
    for item in reached:
        vote, votes[item] = votes[item] * scale, 0
        listed[np.uint64(n_listed)] = item
        n_listed += (totals[item] == 0) & (vote > 0)
        totals[item] += vote
    return n_listed


@kernel()
def _count_chart(chart: Ints, is_open: Bools, totals: Floats, listed: Ints, n_listed: int) -> int:
    """Add a vote that falls with the rank to each of the chart's first open items. Return how many are listed."""
    rank = 0
    for item in chart:
        if is_open[item]:
            listed[n_listed] = item
            n_listed += totals[item] == 0
            totals[item] += (1.0 if rank < _SURE_LEADERS else 0.5) / (1 + rank / 20)
            rank += 1
            if rank == _CHART_DEPTH:
                break
    return n_listed


@kernel()
def _take_best(totals: Floats, listed: Ints, keys: Ints, shortlist: Ints, rough_scores: Floats) -> None:
    """Move the listed items with the highest totals to the shortlist, and clear `totals`.

    A key holds the total's bits above the item's shuffled number, so that ties favour neither low nor high numbers.
    """
    for n, item in enumerate(listed):
        keys[n] = np.int64(np.float32(totals[item]).view(np.int32)) << 32 | np.int64(item) * _SHUFFLE & _LOW_BITS
        totals[item] = 0
    count = min(len(listed), len(shortlist))
    move_largest_first(keys, len(listed), count)
    for place, key in enumerate(np.sort(keys[:count])[::-1]):
        shortlist[place] = (key & _LOW_BITS) * _UNSHUFFLE & _LOW_BITS
        rough_scores[place] = np.int32(key >> 32).view(np.float32)


@kernel()
def running_trends(items: Ints, times: Floats, rates: Floats) -> Floats:
    """Return events x rates: each item's decayed count just after each event. Events are sorted by item and time."""
    sums = np.ones((len(items), len(rates)), np.float32)
    for n in range(1, len(items)):
        if items[n] == items[n - 1]:
            for r, rate in enumerate(rates):
                sums[n, r] += sums[n - 1, r] * np.exp(rate * (times[n - 1] - times[n]))
    return sums


@kernel()
def trends_at(starts: Ints, times: Floats, sums: Floats, rates: Floats, moments: Floats, items: Ints) -> Floats:
    """Return users x rates x places: the `running_trends` of each item's last event before the moment, decayed."""
    trends = np.zeros((len(items), len(rates), items.shape[1]), np.float32)
    for user, moment in enumerate(moments):
        for place, item in enumerate(items[user]):
            if item < 0:
                continue
            latest = starts[item] + np.searchsorted(times[starts[item] : starts[item + 1]], moment) - 1
            if latest >= starts[item]:
                for r, rate in enumerate(rates):
                    trends[user, r, place] = sums[latest, r] * np.exp(max(rate * (times[latest] - moment), -30))
    return trends


@kernel()
def weighted_sums(history: Rows, weights: Floats, vectors: Floats) -> Floats:
    """Return users x weightings x dimensions: the sum of the vectors of each user's items, under each weighting."""
    starts, items = history
    sums = np.zeros((len(starts) - 1, weights.shape[1], vectors.shape[1]), np.float32)
    for user in range(len(sums)):
        for n in range(starts[user], starts[user + 1]):
            vector = vectors[items[n]]
            for weighting in range(weights.shape[1]):
                weight, row = weights[n, weighting], sums[user, weighting]
                for dimension in range(len(row)):
                    row[dimension] += weight * vector[dimension]
    return sums
