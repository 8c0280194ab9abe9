# Bayesian matrix factorisation by Gibbs sampling, with any features and texts. The strongest on sparse ratings.
_target_: jester_eval.models.Bayes
