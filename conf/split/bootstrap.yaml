# Training users are drawn with replacement, and those never drawn are tested.
_target_: jester_eval.splits.Bootstrap
