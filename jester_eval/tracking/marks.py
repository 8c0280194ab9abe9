"""The tags that we set. The first three tell our runs from other tools' runs in the same store."""

IDENTITY = "identity"
SOURCE_TAG = "mlflow.source.name"
SOURCE = "jester-eval"

SWEEP = "sweep"
"""The latest sweep that ran or reused a run."""
MEMBER_PREFIX = "in_sweep."
SWEEP_RECORD_PREFIX = "sweep."
"""On the experiment, before a sweep's id."""
CAUSE = "cause"
REUSED_AT = "reused_at"
FOLDER = "folder"
