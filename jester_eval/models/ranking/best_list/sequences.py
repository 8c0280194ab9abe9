"""Item-to-item tables from the order of users' events."""

from functools import partial

import numpy as np
import scipy

from jester_eval.common.arrays import Floats, Ints
from jester_eval.models.kernels.blocks import in_threads, uneven_blocks
from jester_eval.models.ranking.best_list.histories import Histories, ranges
from jester_eval.models.ranking.best_list.tables import DAMPING

WINDOW = 20
"""Two events of a user count as near if at most this many steps lie between them."""
CLOSE_STEPS = 3
"""Beyond this many steps, a pair quickly counts less as "after" or "before"."""
_PAIRS_IN_A_BLOCK = 1_000_000


def sequence_tables(histories: Histories, neighbours: int, seed: int) -> dict[str, scipy.sparse.csr_array]:
    """Return three tables, whose row i holds the items that come soon after i, soon before it, and near it.

    A pair of events counts 1 / the steps between them. The sums are divided by the square roots of both items'
    counts, as in a cosine, so that popular items do not fill every row.
    """
    from jester_eval.models.kernels.top_k import top_k_product

    positions, basket_sizes = histories.positions, histories.basket_sizes
    # A window takes only a part of a large basket. Shuffling the basket makes that part a fair sample.
    items = histories.shuffled_within_baskets(np.random.default_rng(seed)).items
    events = np.argsort(items, kind="stable")
    firsts = np.maximum(events - WINDOW, histories.starts[histories.users[events]])
    widths = np.minimum(events + WINDOW + 1, histories.starts[histories.users[events] + 1]) - firsts
    counts = np.bincount(items, minlength=histories.n_items)
    item_starts, divisors = np.append(0, np.cumsum(counts)), np.sqrt(counts + DAMPING)
    pair_counts = np.bincount(items[events], widths, histories.n_items).astype(np.int64)

    def rows_of(block: slice) -> list[scipy.sparse.csr_array]:
        own = slice(item_starts[block.start], item_starts[block.stop])
        sources, others = np.repeat(events[own], widths[own]), ranges(firsts[own], widths[own])
        steps = (positions[others] - positions[sources]).astype(np.float32)
        weights = _pair_weights(steps, basket_sizes[sources])
        starts, columns = np.append(0, np.cumsum(pair_counts[block])), items[others]
        is_other_item, shape = columns != items[sources], (len(starts) - 1, histories.n_items)
        # The product with the identity adds up the pairs of the same two items.
        identity = scipy.sparse.eye_array(shape[0], format="csr")
        summed = partial(top_k_product, row_divisors=divisors[block], column_divisors=divisors, keep_diagonal=True)
        pairs = (scipy.sparse.csr_array((weight * is_other_item, columns, starts), shape) for weight in weights)
        return [summed(identity, matrix, neighbours) for matrix in pairs]

    parts = zip(*in_threads(rows_of, uneven_blocks(pair_counts, _PAIRS_IN_A_BLOCK)), strict=True)
    tables = [scipy.sparse.vstack(rows, format="csr") for rows in parts]
    return dict(zip(("after", "before", "near"), tables, strict=True))


def _pair_weights(steps: Floats, basket_sizes: Ints) -> list[Floats]:
    """Return what each pair counts as "after", "before" and "near". `steps` is 0 within a basket."""
    # In a random order, two events of a basket of n would lie (n + 1) / 3 steps apart on average.
    distances = np.where(steps == 0, (basket_sizes.astype(np.float32) + 1) / 3, np.abs(steps))
    near = 1 / np.maximum(distances, 1)
    close = near * np.minimum(1, (CLOSE_STEPS * near) ** 2)
    forwards = (np.sign(steps) + 1) / 2
    return [close * forwards, close * (1 - forwards), near]
