"""The core of a data set: its users and items that have enough ratings among each other."""

from dataclasses import replace

import numpy as np

from jester_eval.common.errors import UserError
from jester_eval.data.ratings import Ratings


def within_minimums(ratings: Ratings, min_user_ratings: int, min_item_ratings: int) -> Ratings:
    """Drop the ratings of users and items that have too few, and keep the numbering.

    Removing an item can take a user below the minimum, and the reverse, so this repeats until both minimums hold.
    """
    while True:
        of_busy_user = ratings.per_rating(ratings.user_counts >= min_user_ratings)
        enough = of_busy_user & (ratings.item_counts >= min_item_ratings)[ratings.items]
        if enough.all():
            return ratings
        ratings = ratings.subset(enough)


def core(ratings: Ratings, min_user_ratings: int, min_item_ratings: int) -> Ratings:
    """Remove the users and items that have too few ratings, and renumber the rest.

    The result keeps the whole data as `unfiltered`, because a split by time may count only what came before its cut.
    """
    if max(min_user_ratings, min_item_ratings) <= 1:
        return ratings
    settings = f"data.min_user_ratings={min_user_ratings} and data.min_item_ratings={min_item_ratings}"
    noun = "interaction" if ratings.implicit else "rating"
    kept = within_minimums(ratings, min_user_ratings, min_item_ratings)
    if not len(kept) or (kept.in_test_file is not None and kept.in_test_file.all() == kept.in_test_file.any()):
        where = " in one of the files" if len(kept) else ""
        raise UserError(
            f"With {settings}, no {noun} is left{where}. Lower them: the median user has "
            f"{np.median(ratings.user_counts):g} {noun}s, and the median item {np.median(ratings.item_counts):g}."
        )
    kept = kept.compact().with_catalogue(np.flatnonzero(kept.item_counts))
    note = (
        f"{settings} removed {ratings.n_users - kept.n_users:,} users, {ratings.n_items - kept.n_items:,} items and "
        f"{len(ratings) - len(kept):,} {noun}s, leaving {kept.n_users:,}, {kept.n_items:,} and {len(kept):,}."
    )
    return replace(kept, notes=(*kept.notes, note), unfiltered=ratings, minimums=(min_user_ratings, min_item_ratings))
