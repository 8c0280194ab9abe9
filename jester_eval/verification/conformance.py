"""Checks of what every model must do. The tests run them on each shipped model, and `jester-eval check` on any.

Each check's docstring is the line that the command prints for it.
"""

import pickle
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from jester_eval.common.arrays import Floats
from jester_eval.data import Ratings
from jester_eval.evaluation.plan import Plan
from jester_eval.evaluation.predicting import storable_facts
from jester_eval.evaluation.predictor import Predictor
from jester_eval.models import Model
from jester_eval.splits import Fold, Given, RatingFolds
from jester_eval.splits.split import TEST, TRAIN, UNUSED

_MOST_CHANCE_CORRELATION = 0.2
_TOPICS = ("doctor patient hospital", "lawyer judge court", "engineer bridge computer", "priest heaven church")


class NonConformance(AssertionError):
    """A model failed one of the checks."""


def answers_for_new_users(model: Model) -> None:
    """It answers for most held-out ratings of users whom it was not trained on."""
    _require(np.isfinite(_answers(model, _fold())).mean() > 0.5, "more than half of the predictions are NaN")


def does_not_leak(model: Model) -> None:
    """No prediction moves when every held-out rating changes."""
    for fold in (_fold(), next(iter(RatingFolds().split(_ratings())))):
        changed = np.where(fold.roles == TEST, -fold.ratings.values / 2 + 1, fold.ratings.values)
        _require_same(_answers(model, fold), _answers(model, _with_values(fold, changed)), "held-out ratings")


def keeps_nothing_between_fits(model: Model) -> None:
    """It remembers nothing from one fold to the next, so it cannot predict ratings that are pure noise."""
    noise = replace(_ratings(), values=np.random.default_rng(1).uniform(-9, 9, len(_ratings())))
    for scheme in (Given(given=10), RatingFolds()):
        folds = list(scheme.split(noise))
        answers = np.concatenate([_answers(model, fold) for fold in folds])
        truth, answered = np.concatenate([fold.test.values for fold in folds]), np.isfinite(answers)
        if answered.sum() > 100 and np.ptp(answers[answered]) > 1e-9:
            correlation = np.corrcoef(answers[answered], truth[answered])[0, 1]
            _require(correlation < _MOST_CHANCE_CORRELATION, "it knows held-out ratings; keep state on self, in fit")


def answers_each_user_alone(model: Model) -> None:
    """A user's answers do not depend on who else is asked."""
    fold = _fold()
    predictor, own = Predictor.for_fold(model, fold), fold.test.users == fold.test.users[-1]
    users, items = fold.test.users, fold.test.items
    alone = predictor.answers(fold.given.of_users(users[-1:]), users[own], items[own])
    _require_same(predictor.answers(fold.given, users, items)[own], alone, "the other users", tolerance=1e-4)


def makes_lists(model: Model) -> None:
    """It ranks all items for new users."""
    lists = Predictor.for_fold(model, _fold()).list_held_out(_fold(), Plan(top_n=[5]))
    _require(np.isfinite(lists.scores).mean() > 0.5, "more than half of the listed items have no score")


def has_storable_facts(model: Model) -> None:
    """MLflow can store its facts."""
    storable_facts(Predictor.for_fold(model, _fold()).model)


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
    """It does not fail when some users, or all, give every item the same rating."""
    fold = _fold()
    for constant in (fold.ratings.users % 3 == 0, fold.ratings.users >= 0):
        _answers(model, _with_values(fold, np.where(constant, 2.5, fold.ratings.values)))


def survives_unrated_items(model: Model) -> None:
    """It does not fail on an item that has no training ratings."""
    fold = _fold()
    _answers(model, Fold(fold.ratings, np.where((fold.ratings.items < 2) & (fold.roles == TRAIN), UNUSED, fold.roles)))


def survives_users_with_nothing_given(model: Model) -> None:
    """It does not fail on a new user who reveals no ratings."""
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
    keeps_nothing_between_fits,
    answers_each_user_alone,
    makes_lists,
    has_storable_facts,
    repeats_itself,
    takes_zero_as_a_rating,
    survives_constant_users,
    survives_unrated_items,
    survives_users_with_nothing_given,
    survives_pickling,
)


def _ratings() -> Ratings:
    """Make a small data set with tastes to learn, and with times and texts."""
    rng = np.random.default_rng(0)
    matrix = np.clip(rng.normal(1, 2, (80, 1)) + rng.normal(0, 2, (80, 2)) @ rng.normal(0, 1, (2, 24)), -9, 9)
    users, items = np.nonzero(rng.random(matrix.shape) < 0.8)
    values = (matrix[users, items] + rng.uniform(-1, 1, len(users))).round(2)
    ids = [f"u{n}" for n in range(1, 81)], [f"j{n}" for n in range(1, 25)]
    texts = tuple(f"{_TOPICS[n % 4]} {_TOPICS[n % 3].split()[n % 2]}" for n in range(24))
    return Ratings.from_codes(users, items, values, *ids, (-10, 10), rng.uniform(1e9, 1.1e9, len(values))).with_texts(
        texts
    )


def _fold() -> Fold:
    return next(iter(Given(given=10).split(_ratings())))


def _with_values(fold: Fold, values: Floats) -> Fold:
    return replace(fold, ratings=replace(fold.ratings, values=values))


def _answers(model: Model, fold: Fold) -> Floats:
    """Fit the model on the fold, and return its own answers for the held-out cells."""
    answers = Predictor.for_fold(model, fold).answers(fold.given, fold.test.users, fold.test.items)
    _require(not np.isinf(answers).any(), "a prediction is infinite; return NaN where there is no answer")
    return answers


def _require_same(first: Floats, second: Floats, cause: str, tolerance: float = 1e-9) -> None:
    _require(np.allclose(first, second, rtol=0, atol=tolerance, equal_nan=True), f"predictions changed with {cause}")


def _require(holds: bool | np.bool_, failure: str) -> None:
    if not holds:
        raise NonConformance(failure)
