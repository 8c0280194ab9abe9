"""Groups of items by their popularity in a fold's training set."""

import numpy as np

from jester_eval.common.arrays import Ints

ITEM_GROUPS = ("new", "tail", "middle", "head")
"""A run's tables hold a group's position in this list."""


def item_groups(training_counts: Ints) -> Ints:
    """Return each item's group, from its number of training ratings.

    The head is the most rated items, which together have a third of the ratings. The middle has the next third, and
    the tail has the rest. A new item has no rating. Items with the same number of ratings stay together.
    """
    ratings_by_count = np.bincount(training_counts, training_counts)
    total = ratings_by_count.sum()
    of_more_rated_items = total - np.cumsum(ratings_by_count)
    group_by_count = (3 - 3 * of_more_rated_items // max(total, 1)).astype(np.int8)
    group_by_count[0] = 0
    return group_by_count[training_counts]


def count_ranges(training_counts: Ints, groups: Ints) -> dict[str, int]:
    """Return the fewest and the most training ratings of an item in each group, or 0 for a group with no items."""
    ranges = {}
    for number, name in enumerate(ITEM_GROUPS[1:], start=1):
        counts = training_counts[groups == number]
        ranges[f"{name}_fewest_ratings"] = int(counts.min()) if len(counts) else 0
        ranges[f"{name}_most_ratings"] = int(counts.max(initial=0))
    return ranges
