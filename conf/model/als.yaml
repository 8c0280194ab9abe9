# Biased matrix factorisation by alternating least squares, with fold-in.
_target_: jester_eval.models.ALS
