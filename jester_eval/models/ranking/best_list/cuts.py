"""Validation cuts of the training data, made like the test's."""

from __future__ import annotations  # Otherwise a dataclass would import SciPy's sparse module to read its fields.

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy

from jester_eval.common.arrays import Ints
from jester_eval.data import Ratings, Task
from jester_eval.models.ranking.best_list.histories import Histories, Layout, ranges
from jester_eval.splits import earlier_folds, overlapping_folds

_FEWEST_GROUPS = 3
_MOST_QUESTIONS = 20_000
"""A cut under `last` asks about this many questions at most."""
_ASKED_SHARE = 0.2
_MOST_QUESTIONS_OF_A_USER = 12


@dataclass(frozen=True)
class Cut:
    """Events to fit the signals on, and questions whose answers those events do not hold."""

    train: Histories
    questions: Histories
    """A history for each question."""
    answers: scipy.sparse.csr_array
    """Questions x items, with 1 for each liked item that came next."""
    askers: Ints
    """The user of each question. One user may have several."""


def validation_cuts(train: Ratings, task: Task, layout: Layout, seed: int) -> Iterator[Cut]:
    """Yield cuts for as long as the data allows. `train` has no users without ratings."""
    if task.cut == "last":
        yield from _cuts_of_last_events(Histories.of(train, layout), task, seed)
        return
    for fold in (overlapping_folds if task.cut == "time" else earlier_folds)(train, seed, task):
        fitted_on, test = Histories.of(fold.train, layout), Histories.of(fold.test, layout)
        yield Cut(fitted_on, Histories.of(fold.given, layout), test.indicator(test.is_liked), np.arange(train.n_users))


def _cuts_of_last_events(histories: Histories, task: Task, seed: int) -> Iterator[Cut]:
    """Hide the latest events of one group of users at a time, and ask for each of them in turn.

    `split=last` itself would take an event from every user and give one question for each. Where histories are short,
    that would leave the signals much weaker than they are in the test. Where users are few, it would ask too little.
    """
    rng = np.random.default_rng(seed)
    histories = histories.shuffled_within_baskets(rng)
    # The steps are the events that can be asked for. Without repeats, those are the first of each item.
    steps = np.arange(len(histories.items)) if task.repeats else np.flatnonzero(histories.is_first)
    step_starts = np.searchsorted(steps, histories.starts)
    n_steps = np.diff(step_starts)
    wanted = np.clip((_ASKED_SHARE * n_steps).astype(int), 1, _MOST_QUESTIONS_OF_A_USER)
    n_questions = np.clip(n_steps - task.held_out, 0, wanted)
    n_groups = max(_FEWEST_GROUPS, n_questions.sum() // _MOST_QUESTIONS)
    groups = rng.permutation(histories.n_users) % n_groups
    for group in range(n_groups):
        users = np.flatnonzero((groups == group) & (n_questions > 0))
        counts = n_questions[users]
        first_asked = step_starts[users + 1] - task.held_out + 1 - counts
        kept_counts = histories.counts.copy()
        kept_counts[users] = steps[first_asked] - histories.starts[users]
        askers, asked_steps = np.repeat(users, counts), ranges(first_asked, counts)
        questions = histories.slices(histories.starts[askers], steps[asked_steps] - histories.starts[askers])
        answer_steps = (asked_steps[:, None] + np.arange(task.held_out)).ravel()
        answers = histories.take(np.arange(len(askers) + 1) * task.held_out, steps[answer_steps])
        train = histories.slices(histories.starts[:-1], kept_counts)
        yield Cut(train, questions, answers.indicator(answers.is_liked), askers)
