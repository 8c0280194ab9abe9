# Repeated random splits into training and test users.
_target_: jester_eval.splits.Holdout
