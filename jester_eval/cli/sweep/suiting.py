"""Fitting a study's list of models to its data, once the data has been read."""

from jester_eval.cli.invocation import Invocation
from jester_eval.cli.sweep.planning import Sweep, plan_sweep
from jester_eval.common import catalog
from jester_eval.common.progress import notice
from jester_eval.common.text import name_some
from jester_eval.models import as_model
from jester_eval.study.study import Study

_FOR_CLICKS = ("most_popular", "item_knn", "rp3beta", "ease", "best_list")
_FOR_TUNING_ON_CLICKS = ("slim",)
"""Too slow on a large log for a first look, but wanted in a careful comparison."""
_MOST_ITEMS_FOR_EASE = 15_000
_FOR_SOME_DATA = ("trending", "buy_again")


def suited_to_data(invocation: Invocation, sweep: Sweep, study: Study) -> Sweep:
    """Return the sweep with the models that suit its data, unless the user chose the models.

    On clicks, models that rank take the place of those that predict ratings. On a large catalogue, `slim` takes the
    place of `ease`. A study that runs `most_popular` also runs `trending` if the split goes by time,
    and `buy_again` if repeats count.
    """
    name = sweep.config.hydra.runtime.choices.get("experiment")
    if not name or invocation.sets("model") or not (sweep.is_multirun and sweep.is_exhaustive):
        return sweep
    listed = list(dict.fromkeys(spec.model.name for spec in sweep.specs))
    rating_models = {spec.model.name for spec in sweep.specs if spec.model.predicts_ratings}
    is_shipped = (catalog.EXPERIMENTS_DIR / f"{name}.yaml").is_file()
    are_clicks = [study.inputs.ratings(spec).implicit for spec in sweep.specs]

    models = listed
    if any(are_clicks) and rating_models and (is_shipped or len(rating_models) == len(listed)):
        kept = [model for model in listed if model not in rating_models or not all(are_clicks)]
        models = list(dict.fromkeys([*kept, *_FOR_CLICKS, *(_FOR_TUNING_ON_CLICKS if sweep.specs[0].trials else ())]))
        added = name_some([model for model in models if model not in listed])
        notice(f"Clicks have no ratings to predict, so the study runs {added} in place of its models of ratings.")
    n_items = min(study.inputs.ratings(spec).n_items for spec in sweep.specs)
    if is_shipped and "ease" in models and n_items > _MOST_ITEMS_FOR_EASE:
        models = list(dict.fromkeys("slim" if model == "ease" else model for model in models))
        notice(
            f"The time of ease grows with the cube of the {n_items:,} items, so the study runs slim, its sparse "
            "relative. To run ease all the same, name the models with model=."
        )
    if is_shipped and "most_popular" in models:
        splits = [study.job(spec).split for spec in sweep.specs]
        useful = [each for each in _FOR_SOME_DATA if not any(as_model(each).caveat(s.ratings, s.task) for s in splits)]
        models = [*models, *useful]
    if models == listed:
        return sweep
    invocation.overrides.append(f"model={','.join(models)}")
    return plan_sweep(invocation)
