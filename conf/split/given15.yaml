# K folds of users. A test user reveals `given` ratings, and the rest are held out.
_target_: jester_eval.splits.Given
