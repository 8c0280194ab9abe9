"""Prediction intervals for any model, by split conformal calibration."""

from dataclasses import dataclass

import numpy as np

from jester_eval.common.arrays import Floats, Ints
from jester_eval.data import Ratings
from jester_eval.evaluation.predictor import Predictor
from jester_eval.models import Model
from jester_eval.splits import Fold
from jester_eval.splits.fold import GIVEN, TEST, TRAIN
from jester_eval.splits.revealing import shuffled_ranks

LEVELS = (80, 95)
# Users are calibrated among others with about as many known ratings: 0, 1, 2 to 3, and so on.
_BAND_STARTS = (1, 2, 4, 8, 16, 32, 64)
_FEWEST_USERS_IN_A_BAND = 30
_MOST_CALIBRATION_USERS = 3000
_UNBOUNDED = 1e30


@dataclass(frozen=True)
class Calibration:
    """The widths that make a model's prediction intervals cover the stated share of held-out ratings."""

    widths: Floats
    """Half an interval's width, in units of the model's own spread, for each band of users and each level."""

    @classmethod
    def fit(cls, model: Model, fold: Fold, with_times: bool = True) -> Calibration:
        """Set the widths by the errors of a copy of the model on the fold's test ratings.

        Without `with_times`, a model that needs times is asked at the latest moment, as it will be in use.
        """
        fold = fold.shown
        predictor, test = Predictor.for_fold(model, fold), fold.test
        now = fold.moments[test.users] if model.needs_times and fold.moments is not None else None
        predicted = (
            predictor.predict_held_out(fold)
            if with_times
            else predictor.predict(fold.given, test.users, test.items, now)
        )
        errors = np.abs(predicted.values - test.values)
        scores = errors / _spread(predictor.model, fold.given, test.users, test.items)
        bands = _bands(fold.given, test.users)
        widths = np.tile(_quantiles(scores), (len(_BAND_STARTS) + 1, 1))
        for band in np.unique(bands):
            if len(np.unique(test.users[bands == band])) >= _FEWEST_USERS_IN_A_BAND:
                widths[band] = _quantiles(scores[bands == band])
        return cls(widths)

    @classmethod
    def for_any_user(cls, model: Model, ratings: Ratings, seed: int) -> Calibration:
        """Calibrate on a quarter of the users, who reveal from none to nearly all of their ratings."""
        rng = np.random.default_rng([seed, 4])
        held_out = rng.permutation(ratings.n_users) < min(ratings.n_users // 4, _MOST_CALIBRATION_USERS)
        n_given = np.floor((ratings.user_counts + 1) ** rng.random(ratings.n_users)) - 1
        roles, is_tested = np.full(len(ratings), TRAIN), ratings.per_rating(held_out)
        tested = ratings.subset(is_tested)
        roles[is_tested] = np.where(shuffled_ranks(tested, seed) < tested.per_rating(n_given), GIVEN, TEST)
        return cls.fit(model, Fold(ratings, ratings.per_event(roles)), with_times=False)

    @classmethod
    def whole_scale(cls) -> Calibration:
        """Return intervals that span the whole rating scale, for data too small to spare any users."""
        return cls(np.full((len(_BAND_STARTS) + 1, len(LEVELS)), _UNBOUNDED))

    def bounds(self, model: Model, given: Ratings, users: Ints, items: Ints, centres: Floats) -> dict[str, Floats]:
        """Return the ends of the intervals around the predictions `centres`, under names such as `low_80`."""
        widths = self.widths[_bands(given, users)].T * _spread(model, given, users, items)
        return {
            f"{side}_{level}": np.clip(centres + sign * width, *given.scale)
            for level, width in zip(LEVELS, widths, strict=True)
            for side, sign in (("low", -1), ("high", 1))
        }


def _bands(given: Ratings, users: Ints) -> Ints:
    """Return each user's band, which goes by their number of given ratings."""
    return np.searchsorted(_BAND_STARTS, given.user_counts, side="right")[users]


def _spread(model: Model, given: Ratings, users: Ints, items: Ints) -> Floats:
    """Return the model's own standard deviation for each pair, or ones if it has none."""
    spread = model.spread(given, users, items)
    if spread is None:
        return np.ones(len(users))
    # A cell with no spread of its own gets that of a blind guess on the scale.
    blind = (given.scale[1] - given.scale[0]) / np.sqrt(12) or 1.0
    return np.where(np.isfinite(spread) & (spread > 0), spread, blind)


def _quantiles(scores: Floats) -> Floats:
    """Return the conformal quantile of the scores at each level. It is unbounded if the scores are too few."""
    ranks = np.ceil((len(scores) + 1) * np.array(LEVELS) / 100).astype(int) - 1
    return np.append(np.sort(scores), _UNBOUNDED)[ranks]
