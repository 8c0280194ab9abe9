"""Setting a fold's lists beside its held-out items, in the form that the list metrics read."""

from dataclasses import replace

import numpy as np

from jester_eval.common.arrays import Bools, Ints
from jester_eval.data import Ratings
from jester_eval.evaluation.lists.making import Lists
from jester_eval.evaluation.metrics import JudgedLists
from jester_eval.evaluation.metrics.judged import HeldOutRanks, read_only


def judge_lists(lists: Lists, held_out: Ratings, given: Ratings, train: Ratings, liked_from: float) -> JudgedLists:
    """Find the hits of whole lists. Every user of `held_out` must have a list, though it may be empty.

    A liked item that could not be listed, such as one that is new since the training, is a miss.
    """
    rows = np.repeat(np.arange(len(lists.users), dtype=np.int32), held_out.user_counts[lists.users])
    is_liked = held_out.values >= liked_from
    ranks = HeldOutRanks(rows, _ranks(lists, held_out), held_out.values, is_liked, *lists.items.shape)
    is_candidate = True if lists.allowed is None else lists.allowed[held_out.items]
    n_negatives = lists.n_candidates - np.bincount(rows[is_liked & is_candidate], minlength=len(lists.users))
    users, items = read_only(lists.users), read_only(lists.items)
    return JudgedLists(ranks, items.shape[1], users, items, n_negatives, held_out, given, train)


def shortened(lists: JudgedLists, size: int) -> JudgedLists:
    """Return the first `size` places of each list."""
    return replace(lists, size=size, items=lists.items[:, :size])


def judged_by(lists: JudgedLists, keep: Bools) -> JudgedLists:
    """Return the same lists, judged by only some of the held-out items."""
    return replace(lists, held_out_ranks=lists.held_out_ranks.subset(keep), held_out=lists.held_out.subset(keep))


def _ranks(lists: Lists, held_out: Ratings) -> Ints:
    """Return each held-out item's rank in its user's list, or 0 if it is not listed."""
    cells = np.append(held_out.cell_numbers(held_out.users, held_out.items), np.iinfo(np.int64).max)
    listed_cells = held_out.cell_numbers(lists.users[:, None], lists.items)
    positions = np.searchsorted(cells, listed_cells)
    is_held_out = (cells[positions] == listed_cells) & (lists.items >= 0)
    ranks = np.zeros(len(held_out), dtype=np.int32)
    ranks[positions[is_held_out]] = np.nonzero(is_held_out)[1] + 1
    return ranks
