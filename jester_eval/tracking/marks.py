"""The tags that tell our runs from other tools' runs in the same store."""

IDENTITY = "identity"
SOURCE_TAG = "mlflow.source.name"
SOURCE = "jester-eval"
