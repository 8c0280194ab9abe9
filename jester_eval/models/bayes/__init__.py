"""The `bayes` model: Bayesian matrix factorisation, and the Gibbs sampler that fits it."""
