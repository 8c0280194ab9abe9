# Another tool's predictions for the same split: set model.path.
_target_: jester_eval.models.Predictions
