# Ordinary k-fold cross-validation over ratings.
_target_: jester_eval.splits.RatingFolds
