# K folds of items that nobody has rated in training.
_target_: jester_eval.splits.ItemFolds
