# Log to tracking.uri, or MLFLOW_TRACKING_URI, or mlflow.db in the working folder.
_target_: jester_eval.tracking.Tracking
