# All users cut at one moment: train on the past, test on the latest ratings.
_target_: jester_eval.splits.Time
