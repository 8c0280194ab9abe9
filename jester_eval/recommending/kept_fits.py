"""Slow fits, kept in the cache folder, so that recommending for a second user takes no second fit."""

from contextlib import suppress
from dataclasses import asdict, replace

from jester_eval.common.cache import cache_folder, keep_newest, mark_as_used
from jester_eval.common.digests import digest
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.models import Model
from jester_eval.provenance import code_digest
from jester_eval.recommending import saving
from jester_eval.recommending.recommender import Recommender

SLOW_SECONDS = 0.5
MOST_KEPT = 3


def fit_or_load(model: Model, ratings: Ratings, seed: int, min_ratings: int, keep: bool) -> Recommender:
    """Load this fit from the cache, or make it.

    `keep` stores a slow fit. That calibrates its intervals too, so it suits only callers who will ask for them.
    """
    key = digest(
        model.config(),
        code_digest(model),
        ratings.fingerprints,
        ratings.good_rating,
        ratings.implicit,
        ratings.name,
        ratings.has_clock,
        asdict(ratings.usual_task),
        seed,
    )
    folder = cache_folder() / "fits" / key
    with suppress(UserError, OSError):
        kept = saving.load(folder)
        mark_as_used(folder)
        return replace(kept, min_ratings=min_ratings)
    recommender = Recommender.fit(model, ratings, seed, min_ratings)
    if keep and recommender.predictor.fit_seconds > SLOW_SECONDS:
        with suppress(UserError, OSError):  # A cache that cannot be written only costs time.
            saving.save(recommender, folder)
        keep_newest("fits/*", MOST_KEPT)
    return recommender
