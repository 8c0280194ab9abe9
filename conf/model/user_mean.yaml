# The mean of the user's given ratings.
_target_: jester_eval.models.UserMean
