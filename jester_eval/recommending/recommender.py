"""A model fitted on all the data, to answer for known users and new ones."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from jester_eval.common.arrays import Bools, Floats, Ids
from jester_eval.common.errors import UserError
from jester_eval.common.progress import progress
from jester_eval.data import Ratings
from jester_eval.data.reading.columns import cell_text
from jester_eval.evaluation.intervals import Calibration
from jester_eval.evaluation.lists.making import Lists, top_lists
from jester_eval.evaluation.predictor import Predictor
from jester_eval.models import Model
from jester_eval.models.kernels.blocks import BLOCK_CELLS, blocks
from jester_eval.models.query import Candidates, Query, with_enough_ratings
from jester_eval.recommending.request import Request, as_ids, check_request
from jester_eval.splits import Fold
from jester_eval.splits.revealing import shuffled_ranks
from jester_eval.splits.split import GIVEN, TEST, TRAIN

_MOST_CALIBRATION_USERS = 3000
_NEW_USER = "\0new"


@dataclass(frozen=True, repr=False)
class Recommender:
    predictor: Predictor
    seed: int = 0
    min_ratings: int = 0
    """An item with fewer ratings is never listed."""
    known_calibration: Calibration | None = None

    @classmethod
    def fit(cls, model: Model, ratings: Ratings, seed: int = 0, min_ratings: int = 0) -> Self:
        if not model.predicts_ratings and ratings.liked_from > ratings.values.max():
            raise UserError(f"No rating reaches good_rating={ratings.liked_from:g}, so nothing is liked. Lower it.")
        return cls(Predictor.fit(model, ratings), seed, min_ratings)

    def __repr__(self) -> str:
        return f"<{self.predictor.model.label}, fitted on {repr(self.ratings)[1:]}"

    @property
    def ratings(self) -> Ratings:
        return self.predictor.train

    @cached_property
    def calibration(self) -> Calibration:
        """It takes a second fit, so it waits until an interval is asked for."""
        if self.known_calibration or self.ratings.n_users < 4 or not self.predictor.gives_ratings:
            return self.known_calibration or Calibration.whole_scale()
        return Calibration.fit(self.predictor.model, _calibration_fold(self.ratings, self.seed), with_times=False)

    def recommend(self, user: Any = None, ratings: Mapping[Any, float] | None = None, n: int = 10) -> pd.DataFrame:
        """The n best items that a user has not rated: a known user, a new one with `ratings`, or both at once.

        Each comes with its score, its number of ratings and, from a rating model, a prediction with intervals.
        """
        told, name = _as_mapping(ratings), _NEW_USER if user is None else cell_text(user)
        check_request(self.ratings, None if user is None else name, {})
        rows = pd.DataFrame({"user": name, "item": [*told, ""], "rating": [*told.values(), np.nan]})
        ((_, predictor, given, request),) = self._parts(self._request(rows))
        lists = self._lists(predictor, given, request, n)
        items, scores = lists.items[lists.items >= 0], lists.scores[lists.items >= 0]
        best: dict[str, Any] = {"item": self.ratings.item_ids[items]}
        if predictor.gives_ratings and len(items):
            best |= self._predictions(predictor, given, np.full(len(items), lists.users[0]), items)
        best |= {"score": scores, "ratings": self.ratings.item_counts[items]}
        if texts := self.ratings.texts:
            best["text"] = [texts[item] for item in items]
        return pd.DataFrame(best)

    def lists(self, users: Iterable[Any] | None = None, n: int = 10) -> pd.DataFrame:
        """The rows user, rank, item and score of every user's list, or of those users'."""
        users = [users] if np.isscalar(users) else users
        names = self.ratings.user_ids if users is None else as_ids(pd.Series(list(users), dtype=object))
        for unknown in names[self._user_index.get_indexer(names) < 0][:1]:
            check_request(self.ratings, unknown, {})
        return self.lists_for(pd.DataFrame({"user": names}), n)

    def lists_for(self, rows: pd.DataFrame, n: int = 10) -> pd.DataFrame:
        """As `lists`, for each `user` of the rows. An `item` and a `rating` tell about a user, who may be new."""
        frames = []
        for _, predictor, given, request in self._parts(self._request(rows)):
            lists = self._lists(predictor, given, request, n)
            names, firsts = np.unique(request.names, return_index=True)
            own_rows = np.searchsorted(lists.users, request.users[np.sort(firsts)])
            owners, places = np.nonzero(lists.items[own_rows] >= 0)
            items, scores = lists.items[own_rows[owners], places], lists.scores[own_rows[owners], places]
            columns = {"user": names[np.argsort(firsts)][owners], "rank": places + 1}
            frames.append(pd.DataFrame(columns | {"item": self.ratings.item_ids[items], "score": scores}))
        return pd.concat(frames, ignore_index=True)

    def predict(self, cells: pd.DataFrame) -> pd.DataFrame:
        """A prediction and its intervals for each row of `user` and `item`; from a model that only ranks, a score.

        A row with a `rating` tells the model about that user, who may be new, and gets that rating back.
        """
        whole, frames = self._request(cells), []
        if (whole.items < 0).any():
            raise UserError("A row names no item. Give each an item, or ask for lists.")
        for rows, predictor, given, request in self._parts(whole):
            order = np.argsort(request.users, kind="stable")
            users, items = request.users[order], request.items[order]
            if predictor.gives_ratings:
                columns = self._predictions(predictor, given, users, items)
            else:
                columns = {"score": predictor.answers(given, users, items)}
            frames.append(pd.DataFrame(columns, index=np.flatnonzero(rows)[order]))
        answers = pd.concat(frames).sort_index()
        if self.predictor.gives_ratings:
            numbers = answers.columns.drop("fallback")
            answers.loc[whole.told, numbers] = np.repeat(whole.ratings[whole.told, None], len(numbers), axis=1)
            answers.loc[whole.told, "fallback"] = False
        return answers.set_axis(cells.index)

    def completed_rows(self) -> Iterator[tuple[Ids, Floats]]:
        """The rating matrix in blocks of users, with each gap predicted and each known rating as it is."""
        ratings = self.ratings
        for rows in progress(blocks(ratings.n_users, ratings.n_items, 2 * BLOCK_CELLS), "completing"):
            given = ratings.of_users(np.arange(rows.start, rows.stop))
            matrix = np.full((rows.stop - rows.start, ratings.n_items), np.nan)
            matrix[given.users - rows.start, given.items] = given.values
            users, items = np.nonzero(np.isnan(matrix))
            if len(users):
                matrix[users, items] = self.predictor.predict(given, users + rows.start, items).values
            yield ratings.user_ids[rows], matrix

    def _request(self, rows: pd.DataFrame) -> Request:
        return Request.read(rows, self.ratings, self._user_index, self._item_index)

    def _parts(self, request: Request) -> Iterator[tuple[Bools, Predictor, Ratings, Request]]:
        """Some rows, the fit that answers them, what is known of their users, and those rows as a request.

        A model that cannot fold in is fitted again for each user who brings ratings, with that user alone added,
        so that no answer depends on who else is in the request.
        """
        known, model = self.ratings, self.predictor.model
        as_fitted, blank = -1, -2
        groups = np.full(len(request.users), as_fitted)
        if not model.folds_in:
            groups[request.users >= known.n_users] = blank
            groups = np.where(np.isin(request.users, request.users[request.told]), request.users, groups)
        for group in np.unique(groups) if len(groups) else [as_fitted]:
            part, predictor = request.take(groups == group), self.predictor
            if group != as_fitted:
                part = replace(part, users=np.minimum(part.users, known.n_users))
                predictor = Predictor.fit(model, known, part.added_to(known))
            yield (
                groups == group,
                predictor,
                part.added_to(known.of_users(part.users[part.users < known.n_users])),
                part,
            )

    def _lists(self, predictor: Predictor, given: Ratings, request: Request, n: int) -> Lists:
        if not isinstance(n, int | np.integer) or n < 1:
            raise UserError(f"n={n} is no length of a list. Ask for a whole number from 1.")
        allowed = with_enough_ratings(self.ratings, self.min_ratings) if self.min_ratings else None
        now = self.ratings.latest_time
        moments = None if now is None else np.full(given.n_users, now)
        query = Query(given, np.unique(request.users), moments, Candidates(self.ratings.usual_task.repeats, allowed))
        return top_lists(predictor.model, query, min(n, given.n_items), self.seed)

    def _predictions(self, predictor: Predictor, given: Ratings, *cells: np.ndarray) -> dict[str, Any]:
        users, items = cells
        predicted = predictor.predict(given, users, items)
        bounds = self.calibration.bounds(predictor.model, given, users, items, predicted.values)
        return {"prediction": predicted.values, **bounds, "fallback": predicted.fallback}

    @cached_property
    def _user_index(self) -> pd.Index:
        return pd.Index(self.ratings.user_ids, dtype=object)

    @cached_property
    def _item_index(self) -> pd.Index:
        return pd.Index(self.ratings.item_ids, dtype=object)


def _as_mapping(ratings: Any) -> dict[Any, Any]:
    if ratings is not None and not isinstance(ratings, Mapping | pd.Series):
        raise UserError("ratings must map each item to its rating, as in {'j5': 8}.")
    return {} if ratings is None else dict(ratings)


def _calibration_fold(ratings: Ratings, seed: int) -> Fold:
    """A quarter of the users reveal anything from none to nearly all of their ratings, as real ones will."""
    rng = np.random.default_rng([seed, 4])
    held_out = rng.permutation(ratings.n_users) < min(ratings.n_users // 4, _MOST_CALIBRATION_USERS)
    n_given = np.floor((ratings.user_counts + 1) ** rng.random(ratings.n_users)) - 1
    roles = np.full(len(ratings), TRAIN)
    tested = ratings.subset(ratings.per_rating(held_out))
    roles[ratings.per_rating(held_out)] = np.where(
        shuffled_ranks(tested, seed) < tested.per_rating(n_given), GIVEN, TEST
    )
    return Fold(ratings, ratings.per_event(roles))
