"""The core of a data set: its users and items that have enough ratings among each other."""

from dataclasses import replace

import numpy as np

from jester_eval.common.errors import UserError
from jester_eval.data.ratings import Ratings


def core(ratings: Ratings, min_user_ratings: int, min_item_ratings: int) -> Ratings:
    """Removing an item can take a user below the minimum, and the reverse, so this repeats until both hold."""
    if max(min_user_ratings, min_item_ratings) <= 1:
        return ratings
    settings = f"data.min_user_ratings={min_user_ratings} and data.min_item_ratings={min_item_ratings}"
    kept = ratings
    while True:
        enough = (
            kept.per_rating(kept.user_counts >= min_user_ratings) & (kept.item_counts >= min_item_ratings)[kept.items]
        )
        if enough.all():
            break
        kept = kept.subset(enough)
    if not len(kept) or (kept.in_test_file is not None and kept.in_test_file.all() == kept.in_test_file.any()):
        raise UserError(
            f"With {settings}, no rating is left{' in one of the files' * bool(len(kept))}. Lower them: the median "
            f"user has {np.median(ratings.user_counts):g} ratings, and the median item "
            f"{np.median(ratings.item_counts):g}."
        )
    items = np.flatnonzero(kept.item_counts)
    kept = replace(
        kept.compact(),
        items=np.searchsorted(items, kept.items).astype(np.int32),
        item_ids=kept.item_ids[items],
        item_features=kept.item_features.take(items),
    )
    note = (
        f"{settings} removed {ratings.n_users - kept.n_users:,} users, {ratings.n_items - kept.n_items:,} items and "
        f"{len(ratings) - len(kept):,} ratings, leaving {kept.n_users:,}, {kept.n_items:,} and {len(kept):,}."
    )
    return replace(kept, notes=(*kept.notes, note))
