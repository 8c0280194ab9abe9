# Truncated SVD of the residuals from the bias model, with a ridge fit for a new user.
_target_: jester_eval.models.BiasedSVD
