# Truncated SVD that fits a new user to the given ratings alone.
_target_: jester_eval.models.RidgeSVD
