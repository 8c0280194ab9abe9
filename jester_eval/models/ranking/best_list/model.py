"""The `best_list` model, which puts the parts of this folder together."""

from dataclasses import replace
from importlib import import_module
from itertools import islice
from typing import Self

import numpy as np
import scipy
from pydantic import NonNegativeInt, PositiveInt

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.progress import progress
from jester_eval.data import Ratings, Task
from jester_eval.models.kernels.blocks import blocks, serial_blas
from jester_eval.models.query import Query
from jester_eval.models.ranking.base import Ranker
from jester_eval.models.ranking.best_list.cuts import validation_cuts
from jester_eval.models.ranking.best_list.features import describe
from jester_eval.models.ranking.best_list.histories import Histories, Layout
from jester_eval.models.ranking.best_list.learning import USERS_IN_A_BLOCK, gather_examples, train_and_choose
from jester_eval.models.ranking.best_list.profiles import Profiles
from jester_eval.models.ranking.best_list.shortlists import SHORTLIST, Shortlists, draw_shortlists
from jester_eval.models.ranking.best_list.signals import Signals
from jester_eval.models.ranking.best_list.tables import damped_cosines
from jester_eval.models.ranking.trending import Trending
from jester_eval.models.scorers import Scorer, SparseScores

MOST_CUTS = 6
_EVENTS_IN_ALL_CUTS = 2_000_000
"""Each cut fits the signals again, so large data gets fewer cuts. One of its cuts gives many lists to learn from."""


class BestList(Ranker):
    """Shortlists 100 items for each user by a blend of cheap recommenders, and orders them with small networks.

    The networks learn on validation cuts that are made like the test's. Unless they clearly beat the best single
    signal there, that signal orders the items instead. A user with no history gets what is trending.
    """

    validation_users: PositiveInt = 5000
    """The most shortlists that the networks learn from in each validation cut."""
    seed: NonNegativeInt = 0

    def prepare(self, ratings: Ratings) -> None:
        import_module("scipy.linalg")
        import_module("jester_eval.models.ranking.best_list.loops")

    def fit(self, train: Ratings) -> Self:
        super().fit(train)
        task = _task_that_the_data_allows(train)
        train = replace(train.compact() if task.cut else train.compact().at_one_time(0.0), task=task)
        self.trending = Trending().fit(train)
        self.layout = layout = self._layout(train, task)
        n_cuts = int(np.clip(_EVENTS_IN_ALL_CUTS // len(train.events), 1, MOST_CUTS))
        self.prepare(train)  # SciPy's own BLAS must be loaded before it can be limited.
        # BLAS rounds differently with more threads, and training would blow that up into different lists.
        with serial_blas():
            cuts = progress(islice(validation_cuts(train, task, layout, self.seed), n_cuts), "validation cuts")
            examples = gather_examples(cuts, layout, self.validation_users, self.seed)
            self.reranker, self.best_signal = None, "blend"
            if examples:
                self.reranker, self.best_signal = train_and_choose(examples, layout, self.seed)
            del examples
            histories = Histories.of(train, layout)
            self.cosines = damped_cosines(histories.indicator(histories.is_liked))
            needs_signals = self.reranker or self.best_signal != "trending"
            self.signals = Signals(layout=layout, seed=self.seed).fit(histories) if needs_signals else None
        return self

    def query_scorer(self, query: Query) -> Scorer:
        if (signals := self.signals) is None:
            return self.trending.query_scorer(query)
        histories, n_items = Histories.of(query.given, self.layout), query.given.n_items
        if query.candidates.among is not None and self.liked_from is not None:
            # The users are known to have rated these items, so the only question left is how highly.
            return lambda users: signals.rating_scores(histories.rows(users))
        length = min(n_items, max(SHORTLIST, query.length or n_items))

        def rows(users: Ints) -> scipy.sparse.csr_array:
            items, scores = np.full((len(users), length), -1, np.int32), np.zeros((len(users), length))
            with_history = np.flatnonzero(histories.counts[users])
            for block in blocks(len(with_history), 1, USERS_IN_A_BLOCK):
                places = with_history[block]
                items[places], scores[places] = self._best_items(signals, query, histories, users[places], length)
            is_filled = items >= 0
            starts = np.append(0, is_filled.sum(axis=1).cumsum())
            return scipy.sparse.csr_array((scores[is_filled], items[is_filled], starts), (len(users), n_items))

        trend = self.trending.latest_counts
        return SparseScores(rows, np.where(self.rated, trend / (trend.max() or 1), np.nan))

    def similar_items(self) -> Scorer:
        """Return the cosines between the items' likes, for each item's most similar others."""
        return SparseScores(self.cosines.__getitem__, np.full(len(self.likes), np.nan))

    def tells_new_items_apart(self) -> bool:
        return False

    def side_information(self) -> list[str]:
        if self.layout.span:
            return ["the times of the training ratings"]
        return ["the order of each user's ratings"] if self.layout.has_order else []

    def facts(self) -> dict[str, float]:
        return {"uses_reranker": float(self.reranker is not None)} | self.trending.facts()

    def _layout(self, train: Ratings, task: Task) -> Layout:
        half_life = self.trending.half_life or 0.0
        return Layout(
            has_order=task.cut is not None,
            span=float(np.ptp(train.events.require_times(self.label))) if half_life else 0.0,
            half_life=half_life,
            own_moments=task.cut == "last",
            repeats=task.repeats,
            liked_from=self.liked_from,
        )

    def _best_items(
        self, signals: Signals, query: Query, histories: Histories, users: Ints, length: int
    ) -> tuple[Ints, Floats]:
        """Return those users' `length` best items, and their scores.

        The shortlist scores above 2. The items after it keep the blend's order, and score between 1 and 2. That leaves
        the scores up to 1 to the trend, which orders all other items.
        """
        moments = np.full(len(users), np.inf) if query.moments is None else query.moments[users]
        profiles, barred = Profiles(histories.rows(users), moments, signals), query.barred[users]
        drawn = draw_shortlists(
            signals, profiles, query.allowed, barred, length, "blend" if self.reranker else self.best_signal
        )
        shortlists = Shortlists(drawn.items[:, :SHORTLIST].copy(), drawn.blend[:, :SHORTLIST])
        description = describe(signals, profiles, shortlists)
        if self.reranker:
            learnt = self.reranker.scores(self.reranker.standardise(description.features))
        else:
            learnt = description.single_signals[self.best_signal]
        scores = np.tile(1 + 1 / np.arange(2, length + 2), (len(users), 1))
        scores[:, :SHORTLIST] = 2 + np.logaddexp(0, learnt, dtype=float)
        return drawn.items, scores


def _task_that_the_data_allows(train: Ratings) -> Task:
    """Return the training set's task, without a cut that needs a clock or an order that the data lacks."""
    task = train.usual_task
    if task.cut and not train.has_order:
        return replace(task, cut=None, given=None)
    return replace(task, cut="last") if task.cut and not train.is_dated else task
