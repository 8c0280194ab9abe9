"""Another tool's predictions, in the place of a model."""

from __future__ import annotations

from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from jester_eval.common.arrays import Bools, Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.models.base import Model
from jester_eval.splits import Split
from jester_eval.splits.split import TEST

_STRAY_SHARE = 0.1
_OTHER_DATA = "Use the data and the split that were exported, and write the ids as they are there."


class Predictions(Model):
    """A file of user, item, prediction and, where two folds hold out one cell, fold. A missing cell is a gap."""

    path: str | Path | None = None
    sheet: str | None = None
    scores: bool = False
    """The file holds scores that only order items, not ratings."""

    def validate(self) -> None:
        if not self.path:
            raise UserError(
                "model=predictions needs a file with the columns user,item,prediction. Add model.path=FILE."
            )
        self.path = str(self.path)

    @property
    def predicts_ratings(self) -> bool:  # type: ignore[override]
        return not self.scores

    def prepare(self, ratings: Ratings) -> None:
        raise UserError(f"{self.path} holds predictions, not a model that can be fitted. Choose another model or run.")

    def by_fold(self, split: Split, lists_all_items: bool) -> list[Model]:
        """For each fold, a model that looks its answers up."""
        from jester_eval.data.reading.named_columns import read_named_columns

        ratings, roles = split.ratings, ["user", "item", "prediction"]
        rows = read_named_columns(str(self.path), self.sheet, "model.sheet", roles, ["fold"], ["prediction"])
        if not len(rows):
            raise UserError(f"{self.path} holds no predictions. Give it a row for each held-out rating.")
        users, items = rows.positions("user", ratings.user_ids), rows.positions("item", ratings.item_ids)
        rows.refuse(users < 0, "a user who is not in the data", _OTHER_DATA)
        rows.refuse(items < 0, "an item that is not in the data", _OTHER_DATA)
        cells, values = ratings.cell_numbers(users, items), rows.numbers("prediction")
        held_out_cells = _held_out_cells(split)
        if "fold" in rows:
            folds, numbers = rows.fold_numbers(), ", ".join(map(str, split.fold_numbers[:10]))
            rows.refuse(~np.isin(folds, split.fold_numbers), "a fold that the split lacks", f"Its folds are {numbers}.")
        elif held_out_cells.sum(axis=0).max() > 1:
            raise UserError(f"Some ratings are held out in several folds, so {self.path} needs a column named fold.")
        else:
            folds = np.zeros(len(cells), dtype=int)
        order, repeated = np.lexsort((cells, folds)), np.zeros(len(cells), dtype=bool)
        repeated[order[1:]] = (np.diff(cells[order]) == 0) & (np.diff(folds[order]) == 0)
        remedy = "List each cell once in a fold" + ("." if "fold" in rows else ", and add a column named fold.")
        rows.refuse(repeated, "a cell that an earlier row has", remedy)

        models: list[Model] = []
        rated, held_out = ratings.cell_numbers(ratings.users, ratings.items), np.zeros(len(cells), dtype=bool)
        for number, is_test in zip(split.fold_numbers, held_out_cells, strict=True):
            own = order[folds[order] == number] if "fold" in rows else order
            held_out[own] |= np.isin(cells[own], rated[is_test])
            models.append(
                _Lookup(
                    name=self.label,
                    scores=self.scores,
                    cells=cells[own],
                    answers=values[own],
                    item_ids=ratings.item_ids,
                )
            )
        is_rated = np.isin(cells, rated)
        if lists_all_items:
            self._check_lists(split, held_out, ~is_rated, folds * ratings.n_users + users, "fold" in rows)
        self._check_rows(split, held_out, is_rated, lists_all_items)
        return models

    def _check_lists(self, split: Split, held_out: Bools, unrated: Bools, owners: Ints, by_fold: bool) -> None:
        """Unscored items come last, so which cells the file has must not give the held-out ones away.

        It may score all items, or as many for each user, as a top ten does.
        """
        tested = [fold.test.user_counts > 0 for fold in split]
        tested = tested if by_fold else [np.any(tested, axis=0)]
        n_unrated = sum(int((split.ratings.n_items - split.ratings.user_counts[users]).sum()) for users in tested)
        held_out_share = held_out.sum() / np.count_nonzero(_held_out_cells(split))
        unrated_share = unrated.sum() / max(n_unrated, 1)
        lengths = np.bincount(np.unique(owners[held_out | unrated], return_counts=True)[1], minlength=1)
        are_top_lists = unrated.any() and held_out_share < 1 - _STRAY_SHARE and lengths.max() > lengths.sum() / 2
        if n_unrated and unrated_share < (1 - _STRAY_SHARE) * held_out_share and not are_top_lists:
            raise UserError(
                f"{self.path} scores held-out cells far more often than unrated ones, so a list drawn from it would "
                "know the answers. Add candidates=held_out, or give every item's score or each user's top N."
            )

    def _check_rows(self, split: Split, held_out: Bools, rated: Bools, lists_all_items: bool) -> None:
        """The masks say, for each row, what its cell is."""
        # A file for another seed's split would be scored on cells that its tool had trained on.
        lacks_many = np.count_nonzero(held_out) < (1 - _STRAY_SHARE) * np.count_nonzero(_held_out_cells(split))
        strays = rated.all() and np.mean(~held_out) > _STRAY_SHARE
        if (lacks_many and strays) or not (held_out.any() or lists_all_items):
            raise UserError(
                f"Only {held_out.sum():,} of the {len(held_out):,} rows of {self.path} are held out by this split, "
                "so it was made for another. Add split=file with the exported split, or use the same split and seed."
            )


def _held_out_cells(split: Split) -> Bools:
    """Return folds x cells, true where the fold holds out an event of that cell."""
    log, is_test = split.ratings.log, split.roles == TEST
    return np.logical_or.reduceat(is_test, log.starts[:-1], axis=1) if log else is_test


class _Lookup(Model):
    scores: bool = False
    cells: np.ndarray
    """Sorted."""
    answers: np.ndarray
    item_ids: np.ndarray
    """The items as `cells` numbers them. A fold may show fewer."""

    @property
    def predicts_ratings(self) -> bool:  # type: ignore[override]
        return not self.scores

    def tells_new_items_apart(self) -> bool:
        return True

    def fit(self, train: Ratings) -> Self:
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        items = pd.Index(self.item_ids, dtype=object).get_indexer(given.item_ids)[items]
        wanted = np.where(items < 0, -2, users.astype(np.int64) * len(self.item_ids) + items)
        places = np.searchsorted(self.cells, wanted)
        return np.where(np.append(self.cells, -1)[places] == wanted, np.append(self.answers, np.nan)[places], np.nan)
