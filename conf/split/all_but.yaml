# K folds of users. A test user reveals all but `held_out` ratings.
_target_: jester_eval.splits.AllBut
