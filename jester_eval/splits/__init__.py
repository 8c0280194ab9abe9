"""The protocols that divide ratings into training, given and held-out ones."""

from jester_eval.splits.by_cell import ItemFolds, RatingFolds
from jester_eval.splits.by_user import AllBut, Bootstrap, Gauge, Given, Holdout
from jester_eval.splits.file import SplitFile, write_split
from jester_eval.splits.scheme import Scheme
from jester_eval.splits.split import Fold, Split

__all__ = [
    "AllBut",
    "Bootstrap",
    "Fold",
    "Gauge",
    "Given",
    "Holdout",
    "ItemFolds",
    "RatingFolds",
    "Scheme",
    "Split",
    "SplitFile",
    "write_split",
]
