"""A model fitted on all the data, to answer for known users and new ones."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import islice

import numpy as np
import pandas as pd

from jester_eval.common.arrays import Floats, Ids, Ints
from jester_eval.common.errors import UserError
from jester_eval.common.progress import progress
from jester_eval.data import Ratings
from jester_eval.data.reading.columns import cell_text
from jester_eval.evaluation.intervals import Calibration
from jester_eval.evaluation.predictor import Predictor
from jester_eval.evaluation.top_n import predict_unknown
from jester_eval.models import Model
from jester_eval.models.kernels.blocks import BLOCK_CELLS, blocks
from jester_eval.splits import Fold
from jester_eval.splits.revealing import shuffled_ranks
from jester_eval.splits.split import GIVEN, TEST, TRAIN

_MOST_CALIBRATION_USERS = 3000
_NEW_USER = "\0new"


@dataclass(frozen=True)
class Recommender:
    predictor: Predictor
    calibration: Calibration

    @classmethod
    def fit(cls, model: Model, ratings: Ratings, seed: int = 0) -> "Recommender":
        model.prepare(ratings)
        enough = ratings.n_users >= 4
        calibration = Calibration.fit(model, _calibration_fold(ratings, seed)) if enough else Calibration.whole_scale()
        return cls(Predictor.fit(model, ratings), calibration)

    @property
    def ratings(self) -> Ratings:
        return self.predictor.train

    def recommend(
        self, user: str | None = None, ratings: Mapping[str, float] | None = None, n: int = 10
    ) -> pd.DataFrame:
        """The n best items that a user has not rated: a known user, a new one with `ratings`, or both at once."""
        typed = {cell_text(item): value for item, value in (ratings or {}).items()}
        rated = set(typed)
        if user is not None:
            user = cell_text(user)
            check_request(self.ratings, user, {})
            rated |= set(self.ratings.item_ids[self.ratings.of_users(self._users.get_indexer([user])).items])
        unrated = [item for item in self.ratings.item_ids if item not in rated]
        cells = pd.DataFrame({"item": [*typed, *unrated], "rating": [*typed.values(), *[np.nan] * len(unrated)]})
        answers = self._answer(cells.assign(user=_NEW_USER if user is None else user))
        best = answers.iloc[len(typed) :].sort_values("unclipped", ascending=False, kind="stable").head(n)
        best.insert(0, "item", cells["item"])
        if self.ratings.texts:
            best["text"] = [self.ratings.texts[number] for number in self._items.get_indexer(best["item"])]
        return best.drop(columns="unclipped").reset_index(drop=True)

    def predict(self, cells: pd.DataFrame) -> pd.DataFrame:
        """A prediction and its intervals for each row of `user` and `item`.

        A row with a `rating` tells the model about that user, who may be new, and gets that rating back.
        """
        return self._answer(cells).drop(columns="unclipped")

    def _answer(self, cells: pd.DataFrame) -> pd.DataFrame:
        user_names, item_names = _as_ids(cells["user"]), _as_ids(cells["item"])
        typed = (
            cells["rating"].to_numpy(np.float64, na_value=np.nan) if "rating" in cells else np.full(len(cells), np.nan)
        )
        told = ~np.isnan(typed)
        items = self._items.get_indexer(item_names)
        suspect = (items < 0) | (typed < self.ratings.scale[0]) | (typed > self.ratings.scale[1])
        check_request(self.ratings, None, dict(zip(item_names[suspect], typed[suspect], strict=True)))
        user_ids = self._users.append(pd.Index(user_names.unique()).difference(self._users))
        users = user_ids.get_indexer(user_names)

        def with_typed(known: Ratings) -> Ratings:
            return _merge(known, user_ids.to_numpy(object), users[told], items[told], typed[told])

        predictor = self.predictor
        if not predictor.model.folds_in and len(user_ids) + told.sum() > len(self._users):
            predictor = Predictor.fit(predictor.model, with_typed(self.ratings))
        given = with_typed(self.ratings.of_users(users[users < len(self._users)]))
        order = np.argsort(users, kind="stable")
        found = predictor.predict(given, users[order], items[order])
        bounds = self.calibration.bounds(predictor.model, given, users[order], items[order], found.values)
        columns = {"prediction": found.values, **bounds, "fallback": found.fallback, "unclipped": found.unclipped}
        answers = pd.DataFrame(columns, index=order).sort_index()
        answers.loc[told, ["prediction", *bounds]] = np.repeat(typed[told, None], len(bounds) + 1, axis=1)
        answers.loc[told, "fallback"] = False
        return answers.set_axis(cells.index)

    @cached_property
    def _users(self) -> pd.Index:
        return pd.Index(self.ratings.user_ids)

    @cached_property
    def _items(self) -> pd.Index:
        return pd.Index(self.ratings.item_ids)


def check_request(ratings: Ratings, user: str | None, typed: Mapping[str, float]) -> None:
    if user is not None and user not in ratings.user_ids:
        hint = _nearest(user, ratings.user_ids)
        raise UserError(f"There is no user {user!r}; {hint}. For a new user, give their ratings instead.")
    low, high = ratings.scale
    for item, value in typed.items():
        if item not in ratings.item_ids:
            raise UserError(f"There is no item {item!r}; {_nearest(item, ratings.item_ids)}. Correct it.")
        if not low <= value <= high:
            raise UserError(f"The rating {value:g} for {item!r} is off the scale. Use {low:g} to {high:g}.")


def completed_rows(predictor: Predictor) -> Iterator[tuple[Ids, Floats]]:
    """The rating matrix in blocks of users, with each gap predicted and each known rating as it is."""
    ratings = predictor.train
    for rows in progress(blocks(ratings.n_users, ratings.n_items, 2 * BLOCK_CELLS), "completing"):
        users = np.arange(rows.start, rows.stop)
        matrix = np.clip(predict_unknown(predictor, ratings, users), *ratings.scale)
        matrix[np.isnan(matrix)] = ratings.values[ratings.starts[rows.start] : ratings.starts[rows.stop]]
        yield ratings.user_ids[rows], matrix


def _nearest(name: str, ids: Ids) -> str:
    containing = (known for known in ids if name.casefold() in known.casefold())
    close = [*islice(containing, 1)] or get_close_matches(name, ids[:20_000].tolist(), n=1)
    return f"the nearest is {close[0]!r}" if close else f"the ids look like {ids[0]!r}"


def _as_ids(column: pd.Series) -> pd.Series:
    """Spelt as loading spells them: the number 7.0 is the id 7."""
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    return pd.Series(np.array([cell_text(value) for value in distinct], dtype=object)[codes], column.index)


def _merge(known: Ratings, user_ids: Ids, users: Ints, items: Ints, values: Floats) -> Ratings:
    """Add ratings, and rows for new users. Where a cell comes twice, the later rating holds."""
    cells = np.append(known.users.astype(np.int64) * known.n_items + known.items, users * known.n_items + items)
    cells, latest = np.unique(cells[::-1], return_index=True)
    return replace(
        known,
        starts=np.searchsorted(cells // known.n_items, np.arange(len(user_ids) + 1)).astype(np.int32),
        items=(cells % known.n_items).astype(np.int32),
        values=np.append(known.values, values)[::-1][latest],
        user_ids=user_ids,
    )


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
    return Fold(ratings, roles)
