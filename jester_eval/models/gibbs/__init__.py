"""The parts of `bayes`: a Gibbs sampler for matrix factorisation."""
