# User CF: Surprise's KNNWithMeans on our neighbour search.
_target_: jester_eval.models.UserCF
