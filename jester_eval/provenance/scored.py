"""Rebuilding the model that a stored run scored, and checking that the user has not edited it since."""

from contextlib import chdir
from pathlib import Path
from typing import Any

from jester_eval.common.settings import Settings, build
from jester_eval.models import Model
from jester_eval.provenance.code import own_digest
from jester_eval.provenance.earlier_releases import code_digest_of_0_1, path_fields_of_0_2, relocated_by_0_2
from jester_eval.provenance.inputs import PathFields, named_paths, own_classes, path_fields, relocated


def scored_model(config: dict[str, Any], fingerprints: dict[str, str], ran_in: str | None) -> Model | None:
    """Return the model of the run with this config and these fingerprints, or None if its code or files have changed.

    Its files are looked for in the working folder first, and then in the folder in which the run was made.
    """
    for folder in (here := Path.cwd(), *filter(Path.is_dir, [Path(ran_in or ".")])):
        with chdir(folder):
            model = build(config, Model)
            if fields := _matching_rule(model, fingerprints):
                if folder == here:
                    return model
                moved = {text: str(path.resolve()) for text, path in named_paths(model, fields=fields).items()}
                relocate = relocated if fields is path_fields else relocated_by_0_2
                return build(relocate(config, moved), Model)
    return None


def own_part_changed(model: Settings, fingerprints: dict[str, str]) -> bool:
    """Whether the user has edited the model's code or files since the run that has these fingerprints."""
    return _matching_rule(model, fingerprints) is None


def _matching_rule(model: Settings, fingerprints: dict[str, str]) -> PathFields | None:
    """Return the rule for finding paths under which the model has the stored digest, if there is one."""
    if "own" not in fingerprints:
        is_unchanged = not own_classes(model) or fingerprints["code"] == code_digest_of_0_1(model)
        return path_fields if is_unchanged else None
    rules = (path_fields, path_fields_of_0_2)
    return next((rule for rule in rules if own_digest(model, fields=rule) == fingerprints["own"]), None)
