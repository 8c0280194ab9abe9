"""Refusing, before any work, a model that can learn nothing from the data."""

from jester_eval.common.errors import UserError
from jester_eval.data import Ratings
from jester_eval.evaluation.constant_scores import constant_scores_message
from jester_eval.models import GlobalMean, Hybrid, Model, Predictions, UserMean
from jester_eval.models.factors.als import ALS
from jester_eval.models.factors.svd import RatingSVD
from jester_eval.models.neighbours.base import Neighbourhood
from jester_eval.runs.record import BASELINES
from jester_eval.splits import Split

_RANKER_IN_PLACE_OF = {
    "item_knn": ("surprise_knn",),
    "implicit_als": ("surprise_svd", "surprise_nmf"),
    "most_popular": ("global_mean", "item_mean", "user_mean", "bias", "popular", "surprise_baseline"),
}
"""For some ranking models, the beginnings of the names of the rating models that are most like them."""


def require_suitable(model: Model, ratings: Ratings, by_lists: bool) -> None:
    """Refuse one of our own models that can learn nothing from this data, or cannot order items if `by_lists`."""
    if isinstance(model, Hybrid):
        for member in model.members:
            try:
                require_suitable(member, ratings, by_lists=False)
            except UserError as error:
                raise UserError(f"{error} Name the hybrid's models, as in 'model.members=[ease,item_knn]'.") from None
    elif ratings.implicit and _needs_rating_values(model):
        raise UserError(
            f"{model.label} predicts how high a rating will be, and clicks or purchases have none, so its lists would "
            f"mean nothing. Use {_ranker_like(model)}, which learns from who chose what."
        )
    elif by_lists and type(model) in (GlobalMean, UserMean):
        raise UserError(constant_scores_message(model))


def require_answers_for_new_items(model: Model, split: Split) -> None:
    """Refuse one of our ranking models on clicks if only new items are tested, since it would always score 0."""
    if not (split.ratings.implicit and split.unit == "items" and model.is_shipped()):
        return
    if model.name not in BASELINES and not isinstance(model, Predictions | Hybrid):
        raise UserError(
            f"This split tests only items that nobody has chosen yet, and {model.label} learns only from who chose "
            "what, so it could never have a hit. Use split=ratings, or a model of your own that reads the features."
        )


def _needs_rating_values(model: Model) -> bool:
    """Whether it is one of our models of ratings. A user's own class may rank well without declaring that it ranks."""
    return model.predicts_ratings and model.is_shipped() and not isinstance(model, Predictions)


def _ranker_like(model: Model) -> str:
    """Name the ranking model that is nearest in kind to a rating model."""
    if isinstance(model, Neighbourhood):
        return "item_knn"
    if isinstance(model, RatingSVD | ALS):
        return "implicit_als"
    return next((name for name, starts in _RANKER_IN_PLACE_OF.items() if model.name.startswith(starts)), "best_list")
