"""Validation folds for a model that chooses or learns something inside its own fit."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from jester_eval.common.errors import UserError
from jester_eval.data import Ratings, Task
from jester_eval.splits.by_cell import RatingFolds
from jester_eval.splits.by_order import Last
from jester_eval.splits.by_time import Time
from jester_eval.splits.by_user import Given
from jester_eval.splits.scheme import Scheme
from jester_eval.splits.split import Fold


def earlier_folds(train: Ratings, seed: int = 0, task: Task | None = None) -> Iterator[Fold]:
    """Cut folds like the test's out of a training set, for as long as the data allows.

    Under `time` and `last`, each fold is cut from the training set of the one before, so the latest comes first.
    Under a split that ignores time, they are the folds of one cross-validation. `task` replaces the data's own.
    Call `train.compact()` first, so that users without ratings do not move the random draws.
    """
    task = task or train.usual_task
    if task.cut is None:
        folds = max(2, round(1 / task.test_share))
        scheme = RatingFolds(folds=folds) if task.given is None else Given(folds=folds, given=task.given)
        yield from _folds(scheme, train, seed, task)
        return
    while True:
        schemes = [Time.like(task), Time()] if task.cut == "time" else [Last(held_out=task.held_out)]
        fold = next((fold for scheme in schemes for fold in _folds(scheme, train, seed, task)), None)
        if fold is None:
            return
        yield fold
        train = fold.train


def overlapping_folds(train: Ratings, seed: int, task: Task) -> Iterator[Fold]:
    """Cut by time at every half of a test period, which gives twice as many recent folds as `earlier_folds` does.

    The first fold tests the latest whole period, and the second the latest half of one. All others test whole periods.
    """
    whole_steps = earlier_folds(train, seed, task)
    yield from islice(whole_steps, 1)
    half_task = replace(task, test_share=task.test_share / 2, period=task.period and task.period / 2)
    for latest_half in islice(earlier_folds(train, seed, half_task), 1):
        yield latest_half
        for shifted in earlier_folds(latest_half.train, seed, task):
            yield shifted
            yield from islice(whole_steps, 1)


def _folds(scheme: Scheme, train: Ratings, seed: int, task: Task) -> Iterator[Fold]:
    """Yield the scheme's folds, or none if the data is too small for it."""
    try:
        split = scheme.split(replace(train, in_test_file=None, unfiltered=None), seed, task.repeats)
    except UserError:
        return
    yield from replace(split, task=task)
