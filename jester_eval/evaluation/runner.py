"""Cross-validation of one model on one split."""

from dataclasses import replace

from jester_eval.evaluation.plan import Plan
from jester_eval.evaluation.predicting import FitNotes, predict_folds
from jester_eval.evaluation.scoring import Scores, score
from jester_eval.models import Model
from jester_eval.splits import Scheme, Split


def cross_validate(model: Model, scheme: Scheme, split: Split, plan: Plan, notes: FitNotes | None = None) -> Scores:
    """Fit and test the model on each fold of the split, and return the run's metrics and tables."""
    if plan.good_rating not in (None, split.ratings.good_rating):  # Models that rank learn what is liked.
        split = replace(split, ratings=replace(split.ratings, good_rating=plan.good_rating))
    return score(predict_folds(model, scheme, split, plan, notes or FitNotes()), split, plan)
