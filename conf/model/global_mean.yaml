# The mean of all training ratings.
_target_: jester_eval.models.GlobalMean
