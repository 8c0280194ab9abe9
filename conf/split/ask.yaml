# K folds of users who are asked about `given` items, in an order learnt from the training users.
_target_: jester_eval.splits.Ask
