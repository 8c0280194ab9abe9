"""What every model must do. The tests run this on each shipped config, and `jester-eval check` on any."""

import pickle
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from jester_eval.common.arrays import Floats
from jester_eval.data import Ratings
from jester_eval.evaluation.predictor import Predictor
from jester_eval.models import Model
from jester_eval.splits import Fold, Given, RatingFolds
from jester_eval.splits.split import TEST, TRAIN, UNUSED

_TOPICS = ("doctor patient hospital", "lawyer judge court", "engineer bridge computer", "priest heaven church")


class NonConformance(AssertionError):
    pass


def answers_for_new_users(model: Model) -> None:
    """It predicts most held-out ratings of users whom it was not trained on."""
    _require(np.isfinite(_answers(model, _fold())).mean() > 0.5, "more than half of the predictions are NaN")


def does_not_leak(model: Model) -> None:
    """No prediction moves when every held-out rating changes."""
    for fold in (_fold(), next(iter(RatingFolds().split(_ratings())))):
        changed = np.where(fold.roles == TEST, -fold.ratings.values / 2 + 1, fold.ratings.values)
        _require_same(_answers(model, fold), _answers(model, _with_values(fold, changed)), "held-out ratings")


def repeats_itself(model: Model) -> None:
    """The same seed gives the same predictions."""
    _require_same(_answers(model, _fold()), _answers(model, _fold()), "a second fit (is there an unseeded generator?)")


def takes_zero_as_a_rating(model: Model) -> None:
    """Ratings of 0 give about what ratings next to 0 give, unlike missing ones."""
    fold = _fold()
    zeros = np.arange(len(fold.ratings)) % 7 == 0
    exact, near = (_answers(model, _with_values(fold, np.where(zeros, z, fold.ratings.values))) for z in (0, 1e-9))
    _require(np.isclose(exact, near, atol=0.05, equal_nan=True).mean() > 0.9, "a rating of 0 is treated as missing")


def survives_constant_users(model: Model) -> None:
    """Some users, or all, may give every item the same rating."""
    fold = _fold()
    for constant in (fold.ratings.users % 3 == 0, fold.ratings.users >= 0):
        _answers(model, _with_values(fold, np.where(constant, 2.5, fold.ratings.values)))


def survives_unrated_items(model: Model) -> None:
    """An item may have no training ratings."""
    fold = _fold()
    _answers(model, Fold(fold.ratings, np.where((fold.ratings.items < 2) & (fold.roles == TRAIN), UNUSED, fold.roles)))


def survives_users_with_nothing_given(model: Model) -> None:
    """A new user may reveal no ratings."""
    _answers(model, next(iter(Given(given=0).split(_ratings()))))


def survives_pickling(model: Model) -> None:
    """A fitted copy sent to another process predicts the same."""
    fold = _fold()
    fitted = Predictor.for_fold(model, fold).model
    copies = (fitted, pickle.loads(pickle.dumps(fitted)))
    before, after = (copy.predict(fold.given, fold.test.users, fold.test.items) for copy in copies)
    _require_same(before, after, "pickling")


CHECKS: tuple[Callable[[Model], None], ...] = (
    answers_for_new_users,
    does_not_leak,
    repeats_itself,
    takes_zero_as_a_rating,
    survives_constant_users,
    survives_unrated_items,
    survives_users_with_nothing_given,
    survives_pickling,
)


def _ratings() -> Ratings:
    rng = np.random.default_rng(0)
    matrix = np.clip(rng.normal(1, 2, (80, 1)) + rng.normal(0, 2, (80, 2)) @ rng.normal(0, 1, (2, 24)), -9, 9)
    users, items = np.nonzero(rng.random(matrix.shape) < 0.8)
    values = (matrix[users, items] + rng.uniform(-1, 1, len(users))).round(2)
    ids = [f"u{n}" for n in range(1, 81)], [f"j{n}" for n in range(1, 25)]
    texts = tuple(f"{_TOPICS[n % 4]} {_TOPICS[n % 3].split()[n % 2]}" for n in range(24))
    return Ratings.from_codes(users, items, values, *ids, (-10, 10)).with_texts(texts)


def _fold() -> Fold:
    return next(iter(Given(given=10).split(_ratings())))


def _with_values(fold: Fold, values: Floats) -> Fold:
    return Fold(replace(fold.ratings, values=values), fold.roles)


def _answers(model: Model, fold: Fold) -> Floats:
    model.prepare(fold.train)
    answers = np.asarray(Predictor.for_fold(model, fold).model.predict(fold.given, fold.test.users, fold.test.items))
    _require(answers.shape == fold.test.values.shape, "predict must return one number for each cell")
    _require(not np.isinf(answers).any(), "a prediction is infinite; return NaN where there is no answer")
    return answers


def _require_same(first: Floats, second: Floats, cause: str) -> None:
    _require(np.allclose(first, second, rtol=0, atol=1e-9, equal_nan=True), f"predictions changed with {cause}")


def _require(holds: bool | np.bool_, failure: str) -> None:
    if not holds:
        raise NonConformance(failure)
