"""Another tool's predictions, in the place of a model."""

from pathlib import Path
from typing import Self

import numpy as np

from jester_eval.common.arrays import Floats, Ints
from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.models.base import Model
from jester_eval.splits import Split

_OTHER_DATA = "Use the data and the split that were exported, and write the ids as they are there."


class Predictions(Model):
    """Reads a file with the columns user, item, prediction and, where two folds hold out one cell, fold.

    A missing cell is a gap. An item that the file does not score is never listed.
    """

    path: str | Path | None = None
    sheet: str | None = None
    scores: bool = False
    """Whether the file holds scores that only order items, and not ratings."""

    def validate(self) -> None:
        if not self.path:
            raise UserError(
                "model=predictions needs a file with the columns user,item,prediction. Add model.path=FILE."
            )
        self.path = str(self.path)

    @property
    def predicts_ratings(self) -> bool:  # type: ignore[override]
        """Whether the file holds ratings, and not only scores that rank."""
        return not self.scores

    def prepare(self, ratings: Ratings) -> None:
        raise UserError(f"{self.path} holds predictions, not a model that can be fitted. Choose another model or run.")

    def by_fold(self, split: Split, lists_all_items: bool, split_is_named: bool) -> list[Model]:
        """Read and check the file, and return for each fold a model that looks its answers up.

        `lists_all_items` says that lists will be drawn from all items. `split_is_named` says that the user gave the
        split as files, and so vouches that the other tool used it.
        """
        from jester_eval.models.peers.prediction_checks import FileOnSplit

        rows_by_fold, ratings = self._read(split), split.ratings
        file = FileOnSplit(str(self.path), split, rows_by_fold)
        file.refuse_true_ratings()
        if lists_all_items:
            file.refuse_telltale_lists()
        file.refuse_other_split(lists_all_items)
        if not split_is_named:
            file.require_proof_of_split()
        return [
            PredictionsOfFold(name=self.label, scores=self.scores, cells=cells, answers=answers, items=ratings.item_ids)
            for cells, answers in rows_by_fold
        ]

    def _read(self, split: Split) -> list[tuple[Ints, Floats]]:
        """Return each fold's cell numbers, sorted, and their predictions. Without folds, each gets the whole file."""
        from jester_eval.data.reading.named_columns import read_named_columns

        ratings, roles = split.ratings, ["user", "item", "prediction"]
        rows = read_named_columns(str(self.path), self.sheet, "model.sheet", roles, ["fold"], ["prediction"])
        if not len(rows):
            raise UserError(f"{self.path} holds no predictions. Give it a row for each held-out rating.")
        users, items = rows.positions("user", ratings.user_ids), rows.positions("item", ratings.item_ids)
        rows.refuse(users < 0, "a user who is not in the data", _OTHER_DATA)
        rows.refuse(items < 0, "an item that is not in the data", _OTHER_DATA)
        cells, values = ratings.cell_numbers(users, items), rows.numbers("prediction")
        if "fold" in rows:
            folds, numbers = rows.fold_numbers(), ", ".join(map(str, split.fold_numbers[:10]))
            rows.refuse(~np.isin(folds, split.fold_numbers), "a fold that the split lacks", f"Its folds are {numbers}.")
        elif _holds_out_a_cell_twice(split):
            raise UserError(f"Some ratings are held out in several folds, so {self.path} needs a column named fold.")
        else:
            folds = np.zeros(len(cells), dtype=int)

        order, is_repeated = np.lexsort((cells, folds)), np.zeros(len(cells), dtype=bool)
        is_repeated[order[1:]] = (np.diff(cells[order]) == 0) & (np.diff(folds[order]) == 0)
        remedy = "List each cell once in a fold" + ("." if "fold" in rows else ", and add a column named fold.")
        rows.refuse(is_repeated, "a cell that an earlier row has", remedy)
        if "fold" not in rows:
            return [(cells[order], values[order])] * len(split)
        return [(cells[own], values[own]) for own in (order[folds[order] == n] for n in split.fold_numbers)]


class PredictionsOfFold(Model):
    """Answers from one fold's rows of the file."""

    scores: bool = False
    cells: np.ndarray
    """The cell numbers of the rows, sorted."""
    answers: np.ndarray
    items: np.ndarray
    """The ids of the items, as `cells` numbers them. A fold may show fewer."""

    @property
    def predicts_ratings(self) -> bool:  # type: ignore[override]
        """Whether the file holds ratings, and not only scores that rank."""
        return not self.scores

    def tells_new_items_apart(self) -> bool:
        return True

    def fit(self, train: Ratings) -> Self:
        return self

    def predict(self, given: Ratings, users: Ints, items: Ints) -> Floats:
        import pandas as pd

        items = pd.Index(self.items, dtype=object).get_indexer(given.item_ids)[items]
        wanted = np.where(items < 0, -2, users.astype(np.int64) * len(self.items) + items)
        places = np.searchsorted(self.cells, wanted)
        return np.where(np.append(self.cells, -1)[places] == wanted, np.append(self.answers, np.nan)[places], np.nan)


def _holds_out_a_cell_twice(split: Split) -> bool:
    cells = np.concatenate([fold.test.cell_numbers(fold.test.users, fold.test.items) for fold in split])
    return len(np.unique(cells)) < len(cells)
