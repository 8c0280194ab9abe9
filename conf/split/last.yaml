# Each user's latest ratings are held out.
_target_: jester_eval.splits.Last
