"""The protocols that divide ratings into training, given and held-out ones."""

from jester_eval.splits.ask import Ask
from jester_eval.splits.auto import Auto
from jester_eval.splits.by_cell import ItemFolds, RatingFolds
from jester_eval.splits.by_order import Last
from jester_eval.splits.by_time import Time
from jester_eval.splits.by_user import AllBut, Bootstrap, Gauge, Given, Holdout
from jester_eval.splits.file import write_split
from jester_eval.splits.ready_made import Fixed, SplitFile
from jester_eval.splits.scheme import Scheme
from jester_eval.splits.split import Fold, Split
from jester_eval.splits.validation import earlier_folds, overlapping_folds

__all__ = [
    "AllBut",
    "Ask",
    "Auto",
    "Bootstrap",
    "Fixed",
    "Fold",
    "Gauge",
    "Given",
    "Holdout",
    "ItemFolds",
    "Last",
    "RatingFolds",
    "Scheme",
    "Split",
    "SplitFile",
    "Time",
    "earlier_folds",
    "overlapping_folds",
    "write_split",
]
