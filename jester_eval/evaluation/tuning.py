"""Choosing among a model's variants on a validation fold."""

from collections.abc import Iterator

import numpy as np

from jester_eval.common.errors import UserError
from jester_eval.common.progress import progress
from jester_eval.evaluation.fold_scores import FoldOutput, fold_value
from jester_eval.evaluation.plan import Plan
from jester_eval.evaluation.predictor import Predictor, prepare, training_set
from jester_eval.evaluation.search import Point
from jester_eval.models import Model
from jester_eval.splits import Fold


def best_point(model: Model, points: list[Point], validation: Fold, plan: Plan) -> Point:
    """Return the combination of settings that does best on the validation fold, by the plan's metric.

    The first wins a tie. A combination that answers nothing never wins.
    """
    outputs = _outputs([model.replace(**point) for point in points], validation, plan)
    losses = [
        plan.goal.loss(fold_value(output, validation, plan)) if output.has_answers else np.inf
        for output in progress(outputs, "tuning", len(points))
    ]
    return points[int(np.argmin(losses))]


def _outputs(variants: list[Model], fold: Fold, plan: Plan) -> Iterator[FoldOutput]:
    """Yield each variant's predictions or lists on the fold. The variants share one fit where the model allows it."""
    first, cells = variants[0], (fold.shown.given, fold.shown.test.users, fold.shown.test.items)
    if not plan.goal.list_size and first.shares_fits_in_tuning and not first.needs_times:
        prepare(first, training_set(first, fold))
        if (shared := first.predict_variants(variants, training_set(first, fold), *cells)) is not None:
            baseline = Predictor(first, fold.shown.train)
            yield from (FoldOutput(baseline.completed(np.array(answers), *cells)) for answers in shared)
            return
    for variant in variants:
        try:
            predictor = Predictor.for_fold(variant, fold, for_lists=bool(plan.goal.list_size))
            if plan.goal.list_size:
                yield FoldOutput(lists=predictor.list_held_out(fold, plan))
            else:
                yield FoldOutput(predictor.predict_held_out(fold))
        except UserError:  # A point that diverges or does not fit loses. If all do, the final fit says why.
            yield FoldOutput()
