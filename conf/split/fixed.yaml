# Train on data.path and test on data.test.
_target_: jester_eval.splits.Fixed
