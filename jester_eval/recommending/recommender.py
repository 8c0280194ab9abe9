"""A model fitted on all the data, to answer for known users and new ones."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from jester_eval.common.arrays import Bools, Floats, Ids, Ints
from jester_eval.common.errors import UserError
from jester_eval.common.progress import progress
from jester_eval.data import Ratings
from jester_eval.data.ids import IdIndex
from jester_eval.evaluation.intervals import Calibration
from jester_eval.evaluation.lists.making import Lists, list_scores, top_lists
from jester_eval.evaluation.predictor import Predictor
from jester_eval.models import Model
from jester_eval.models.factors.base import FactorModel
from jester_eval.models.kernels.blocks import BLOCK_CELLS, blocks
from jester_eval.models.query import Candidates, Query, with_enough_ratings
from jester_eval.recommending.catalogue import Catalogue, as_ids
from jester_eval.recommending.filters import Filters, Items
from jester_eval.recommending.reasons import reasons
from jester_eval.recommending.request import Request, as_ratings
from jester_eval.recommending.similar import nearest_items

_NEW_USER = "\0new"


@dataclass(frozen=True)
class _Batch:
    """Some rows of a request that one fit answers."""

    rows: Bools
    request: Request
    """Those rows, with their users numbered as in the query."""
    predictor: Predictor
    query: Query


@dataclass(frozen=True, repr=False)
class Recommender:
    """Gives lists, similar items and predictions. No answer depends on who else is in the request."""

    predictor: Predictor
    seed: int = 0
    min_ratings: int = 0
    """An item with fewer ratings is never listed."""
    known_calibration: Calibration | None = None

    @classmethod
    def fit(cls, model: Model, ratings: Ratings, seed: int = 0, min_ratings: int = 0) -> Self:
        """Fit on all the ratings. A model of lists that was judged without their times is fitted without them too."""
        if not model.predicts_ratings and ratings.liked_from > ratings.values.max():
            raise UserError(f"No rating reaches good_rating={ratings.liked_from:g}, so nothing is liked. Lower it.")
        ratings = replace(ratings, task=ratings.usual_task, unfiltered=None)
        if ratings.usual_task.cut is None and (ratings.implicit or not model.predicts_ratings):
            ratings = ratings.at_one_time(ratings.latest_time or 0.0)
        return cls(Predictor.fit(model, ratings), seed, min_ratings)

    def __repr__(self) -> str:
        return f"<{self.predictor.model.label}, fitted on {repr(self.ratings)[1:]}"

    @property
    def ratings(self) -> Ratings:
        """The ratings that the model was fitted on."""
        return self.predictor.train

    @cached_property
    def catalogue(self) -> Catalogue:
        """Finds the users and items of those ratings by their ids."""
        return Catalogue(self.ratings)

    @cached_property
    def calibration(self) -> Calibration:
        """The widths of the prediction intervals. They take a second fit, so they wait until they are asked for."""
        if self.known_calibration or self.ratings.n_users < 4 or not self.predictor.gives_ratings:
            return self.known_calibration or Calibration.whole_scale()
        return Calibration.for_any_user(self.predictor.model, self.ratings, self.seed)

    def recommend(
        self,
        user: Any = None,
        ratings: Mapping[Any, float] | Iterable[Any] | None = None,
        n: int = 10,
        *,
        history: Iterable[Any] | None = None,
        only: Items | None = None,
        exclude: Items | None = None,
        explain: bool = False,
    ) -> pd.DataFrame:
        """Return the `n` best items for one user: a known one, a new one, or a known one with more events.

        `ratings` maps items to ratings. On clicks, `history` lists items, oldest first. Each listed item comes with its
        score and its number of ratings, and from a rating model with a prediction and intervals. `explain` adds
        `because`. The items of the history that the model does not know are in the frame's `attrs["skipped"]`.
        """
        request, filters = self._request_for_one(user, ratings, history), Filters.read(self.catalogue, only, exclude)
        if user is None and len(filters.pair_items):
            raise UserError("exclude= holds pairs, but this list is for no user by name. Exclude items, or add user=.")
        (batch,) = self._batches(request, filters)
        lists = self._lists(batch, n)
        is_listed = lists.items >= 0
        items, item_ids = lists.items[is_listed], self.ratings.item_ids
        best: dict[str, Any] = {"item": item_ids[items]}
        if batch.predictor.gives_ratings and len(items):
            model = batch.predictor.model
            answers = lists.scores[is_listed] if isinstance(model, FactorModel) and model.is_shipped() else None
            best |= self._predictions(batch, np.full(len(items), lists.users[0]), items, answers)
        best |= {"score": lists.scores[is_listed], "ratings": self.ratings.item_counts[items]}
        if texts := self.ratings.texts:
            best["text"] = [texts[item] for item in items]
        if explain:
            best["because"] = self._named(reasons(batch.predictor.model, batch.query, lists)[is_listed])
        frame = pd.DataFrame(best, copy=False)
        frame.attrs["skipped"] = list(dict.fromkeys(request.item_names[request.is_skipped]))
        return frame

    def lists(
        self,
        users: Iterable[Any] | None = None,
        n: int = 10,
        *,
        only: Items | None = None,
        exclude: Items | None = None,
        explain: bool = False,
    ) -> pd.DataFrame:
        """Return the rows user, rank, item and score of every known user's list, or of those users'."""
        names = self.ratings.user_ids if users is None else as_ids([users] if np.isscalar(users) else users)
        nothing = np.full(len(names), "", dtype=object), np.full(len(names), -1), np.full(len(names), np.nan)
        request = Request(names, nothing[0], self.catalogue.known_users(names), *nothing[1:])
        return self._lists_frame(request, n, Filters.read(self.catalogue, only, exclude), explain)

    def lists_for(
        self,
        rows: pd.DataFrame,
        n: int = 10,
        *,
        only: Items | None = None,
        exclude: Items | None = None,
        explain: bool = False,
    ) -> pd.DataFrame:
        """Do as `lists` does for each `user` of the rows, who may be new. Their rows with an `item` are their history.

        If a history has items that the model does not know, the column `skipped` names them.
        """
        request = Request.read(rows, self.catalogue, for_lists=True)
        lists = self._lists_frame(request, n, Filters.read(self.catalogue, only, exclude), explain)
        if request.is_skipped.any():
            skipped = pd.Series(request.item_names, request.user_names)[request.is_skipped]
            lists["skipped"] = lists["user"].map(skipped.groupby(level=0).unique().str.join(",")).fillna("")
        return lists

    def similar(
        self, item: Any = None, n: int = 10, *, only: Items | None = None, exclude: Items | None = None
    ) -> pd.DataFrame:
        """Return the rows item, rank, similar_item and score: the nearest items to one item, to several, or to all."""
        filters, item_ids = Filters.read(self.catalogue, only, exclude), self.ratings.item_ids
        if len(filters.pair_items):
            raise UserError("Similar items are the same for every user, so exclude= takes no pairs here. Give items.")
        names = item_ids if item is None else as_ids([item] if np.isscalar(item) else item)
        asked = pd.unique(self.catalogue.known_items(names))
        model, allowed = self.predictor.model, self._allowed(filters)
        lists = nearest_items(model, self.ratings, np.unique(asked), self._length(n), allowed, self.seed)
        rows = np.searchsorted(lists.users, asked)
        owners, places = np.nonzero(np.isfinite(lists.scores[rows]))
        similar, scores = lists.items[rows[owners], places], lists.scores[rows[owners], places]
        ids = pd.Series(item_ids).array if len(similar) > len(item_ids) else item_ids  # Then pandas converts each once.
        columns = {"item": ids[asked[owners]], "rank": places + 1, "similar_item": ids[similar]}
        return pd.DataFrame(columns | {"score": scores}, copy=False)

    def predict(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Return a prediction and its intervals for each row of `user` and `item`, or from a ranking model a score.

        A row with a `rating` tells the model about that user, who may be new, and gets that rating back.
        """
        request, frames = Request.read(cells, self.catalogue, for_lists=False), []
        if (request.item_names == "").any():
            raise UserError("A row names no item. Give each an item, or ask for lists.")
        self.catalogue.known_items(request.item_names[(request.items < 0) & ~request.is_event])
        for batch in self._batches(request, Filters()):
            order = np.argsort(batch.request.users, kind="stable")
            users, items = batch.request.users[order], np.maximum(batch.request.items[order], 0)
            if batch.predictor.gives_ratings:
                columns = self._predictions(batch, users, items)
            else:
                scores = list_scores(batch.predictor.model, batch.query, users, items)
                columns = {"score": np.where(batch.request.is_skipped[order], np.nan, scores)}
            frames.append(pd.DataFrame(columns, index=np.flatnonzero(batch.rows)[order]))
        answers = pd.concat(frames).sort_index()
        if self.predictor.gives_ratings:
            numbers, events = answers.columns.drop("fallback"), request.is_event
            answers.loc[events, numbers] = np.repeat(request.ratings[events, None], len(numbers), axis=1)
            answers.loc[events, "fallback"] = False
        return answers.set_axis(cells.index)

    def completed_rows(self) -> Iterator[tuple[Ids, Floats]]:
        """Yield the rating matrix in blocks of users, with each gap predicted and each known rating as it is."""
        if not self.predictor.gives_ratings:
            raise UserError(f"{self.predictor.model.label} predicts no ratings here. Ask for its lists instead.")
        ratings = self.ratings
        for rows in progress(blocks(ratings.n_users, ratings.n_items, 2 * BLOCK_CELLS), "completing"):
            given = ratings.of_users(np.arange(rows.start, rows.stop))
            matrix = np.full((rows.stop - rows.start, ratings.n_items), np.nan)
            matrix[given.users - rows.start, given.items] = given.values
            users, items = np.nonzero(np.isnan(matrix))
            if len(users):
                predicted = self.predictor.predict(given, users + rows.start, items, self._now_for(len(users)))
                matrix[users, items] = predicted.values
            yield ratings.user_ids[rows], matrix

    def _request_for_one(self, user: Any, ratings: Any, history: Iterable[Any] | None) -> Request:
        """Turn the arguments of `recommend` into a request for one user's list."""
        name = as_ids([_NEW_USER if user is None else user])
        if user is not None:
            self.catalogue.known_users(name)
        if ratings is not None and not isinstance(ratings, Mapping | pd.Series):
            ratings, history = None, ratings
        clicked = [] if history is None else [history] if np.isscalar(history) else list(history)
        if clicked and not self.ratings.implicit:
            raise UserError("This data holds ratings, so give each item with its rating, as in ratings={'j5': 8}.")
        rated = {} if ratings is None else dict(ratings)
        items = as_ids([*rated, *clicked, ""])
        values = as_ratings([*rated.values(), *[1] * len(clicked), None]) if len(items) > 1 else np.array([np.nan])
        if rated and not self.ratings.implicit and (self.catalogue.items.positions(items) < 0).all():
            self.catalogue.known_items(items)  # With no known item at all, a typo is likelier than a new product.
        return Request.of(self.catalogue, np.repeat(name, len(items)), items, values)

    def _batches(self, request: Request, filters: Filters) -> Iterator[_Batch]:
        """Divide a request among the fits that answer it.

        A model that cannot take new users is fitted again for each user who brings events, with that user alone
        added, and once for all new users who bring none.
        """
        known, model = self.ratings, self.predictor.model
        if model.folds_in or not len(request.users):
            yield self._batch(np.ones(len(request.users), dtype=bool), request, self.predictor, filters)
            return
        as_fitted, blank = -1, -2
        groups = np.where(request.users >= known.n_users, blank, as_fitted)
        groups = np.where(np.isin(request.users, request.users[request.is_event]), request.users, groups)
        if len(filters.pair_items):  # Each new user may have pairs of their own.
            groups = np.where(groups == blank, request.users, groups)
        for group in np.unique(groups):
            part, predictor = request.take(groups == group), self.predictor
            if group != as_fitted:
                part = replace(part, users=np.minimum(part.users, known.n_users))
                everyone = self._with_new_users(int(part.users.max()))
                predictor = Predictor.fit(model, known, part.added_to(everyone, known.latest_time))
            yield self._batch(groups == group, part, predictor, filters)

    def _batch(self, rows: Bools, request: Request, predictor: Predictor, filters: Filters) -> _Batch:
        """Build the query as evaluation does. The moment of asking is that of the latest event in the data."""
        known, model, users = self.ratings, predictor.model, np.unique(request.users)
        if model.goes_by_history and model.folds_in:  # Then the work does not grow with the number of stored users.
            given = known.rows(np.where(users < known.n_users, users, -1))
            request, users = replace(request, users=np.searchsorted(users, request.users)), np.arange(len(users))
        else:
            given = self._with_new_users(int(users.max(initial=0))).of_users(users)
        now = known.latest_time
        given = request.added_to(given, now)
        excluded = None
        if len(filters.pair_items):
            names, first_rows = np.unique(request.user_names, return_index=True)
            places = IdIndex(names).positions(filters.pair_users)
            numbers = np.append(request.users[first_rows], -1)[places]
            excluded = filters.excluded_pairs(numbers, (given.n_users, given.n_items))
        candidates = Candidates(self._repeats, self._allowed(filters), excluded)
        moments = None if now is None else np.maximum(given.latest_times(), now)
        return _Batch(rows, request, predictor, Query(given, users, moments, candidates))

    def _with_new_users(self, last_user: int) -> Ratings:
        """Return the ratings with an empty row for each new user up to that number."""
        known = self.ratings
        numbers = np.arange(last_user + 1)
        return known if last_user < known.n_users else known.rows(np.where(numbers < known.n_users, numbers, -1))

    def _lists(self, batch: _Batch, n: int) -> Lists:
        return top_lists(batch.predictor.model, batch.query, self._length(n), self.seed)

    def _lists_frame(self, request: Request, n: int, filters: Filters, explain: bool) -> pd.DataFrame:
        """Return the lists of the request's users, in the order in which they first come."""
        frames = []
        for batch in self._batches(request, filters):
            lists, firsts = self._lists(batch, n), np.sort(np.unique(request.users[batch.rows], return_index=True)[1])
            rows = np.searchsorted(lists.users, batch.request.users[firsts])
            owners, places = np.nonzero(lists.items[rows] >= 0)
            cells = rows[owners], places
            columns = {"user": batch.request.user_names[firsts][owners], "rank": places + 1}
            columns |= {"item": self.ratings.item_ids[lists.items[cells]], "score": lists.scores[cells]}
            if explain:
                columns["because"] = self._named(reasons(batch.predictor.model, batch.query, lists)[cells])
            frames.append(pd.DataFrame(columns, copy=False))
        if len(frames) == 1:
            return frames[0]
        first_come = pd.Index(pd.unique(request.user_names)).get_indexer
        return pd.concat(frames).sort_values("user", key=first_come, kind="stable", ignore_index=True)

    def _predictions(self, batch: _Batch, users: Ints, items: Ints, answers: Floats | None = None) -> dict[str, Any]:
        """Return the columns of predictions and intervals. The model is asked, unless its `answers` are at hand."""
        given, moments, model = batch.query.given, batch.query.moments, batch.predictor.model
        times = moments[users] if model.needs_times and moments is not None else None
        if answers is None:
            answers = batch.predictor.answers(given, users, items, times)
        predicted = batch.predictor.completed(answers, given, users, items)
        bounds = self.calibration.bounds(model, given, users, items, predicted.values)
        return {"prediction": predicted.values, **bounds, "fallback": predicted.fallback}

    def _now_for(self, n_cells: int) -> Floats | None:
        """Return the data's latest time for each of `n_cells` pairs, or None if the model needs no times."""
        now = self.ratings.latest_time
        return np.full(n_cells, now) if self.predictor.model.needs_times and now is not None else None

    def _length(self, n: int) -> int:
        if not isinstance(n, int | np.integer) or n < 1:
            raise UserError(f"n={n} is no length of a list. Ask for a whole number from 1.")
        return min(n, self.ratings.n_items)

    def _allowed(self, filters: Filters) -> Bools | None:
        """Mark the items that pass both the filters and `min_ratings`, or return None if all items do."""
        if not self.min_ratings:
            return filters.allowed
        common = with_enough_ratings(self.ratings, self.min_ratings)
        return common if filters.allowed is None else common & filters.allowed

    def _named(self, items: Ints) -> Ids:
        """Return those items' ids, with an empty one for -1."""
        return np.where(items < 0, "", self.ratings.item_ids[items])

    @property
    def _repeats(self) -> bool:
        return bool(self.ratings.task and self.ratings.task.repeats)
