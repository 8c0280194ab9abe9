# User CF on the residuals from the bias model.
_target_: jester_eval.models.BiasedUserCF
