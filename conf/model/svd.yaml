# Truncated SVD of user-centred ratings, with 0 in the missing cells.
_target_: jester_eval.models.SVD
