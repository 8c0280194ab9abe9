# The item's mean.
_target_: jester_eval.models.ItemMean
