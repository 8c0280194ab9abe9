# A user's ratings as one multivariate normal; predicts the conditional mean and its spread.
_target_: jester_eval.models.Gaussian
