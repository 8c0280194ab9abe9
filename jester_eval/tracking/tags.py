"""The tags that we set on runs and experiments. docs/formats.md describes them."""

import re
from collections.abc import Mapping

# These three tell our runs from other tools' runs in the same store.
IDENTITY = "identity"
SOURCE_TAG = "mlflow.source.name"
SOURCE = "jester-eval"

SWEEP = "sweep"
"""The latest sweep that made or reused a run."""
MEMBER_PREFIX = "in_sweep."
"""Followed by a sweep's id, it marks each run that the sweep made or reused."""
SWEEP_RECORD_PREFIX = "sweep."
"""Followed by a sweep's id, it is the experiment's tag that holds the sweep's record."""
DESCRIPTION = "mlflow.note.content"
CAUSE = "cause"
REUSED_AT = "reused_at"
FOLDER = "folder"
MODEL_VERSIONS = "mlflow.modelVersions"
"""On a logged model. Without it, the UI says "Not registered"."""

_SWEEP_ID = re.compile(r"\d{8}-\d{6}-\d{6}")


def member_filter(sweep: str) -> str:
    """Return the condition, in MLflow's search syntax, that finds a sweep's runs."""
    return f"tags.`{MEMBER_PREFIX}{sweep}` = 'yes'"


def by_sweep(tags: Mapping[str, str], prefix: str) -> dict[str, str]:
    """Return the values of the tags that are named by the prefix and a sweep's id.

    A user's `sweep.owner` is no such tag.
    """
    named = {key.removeprefix(prefix): value for key, value in tags.items() if key.startswith(prefix)}
    return {sweep: value for sweep, value in named.items() if _SWEEP_ID.fullmatch(sweep)}
