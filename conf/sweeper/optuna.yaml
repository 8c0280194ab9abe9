# @package _global_
# Optuna optimises the metric over ranges such as model.rank='range(2,60)', with a fifth of the users set aside.
defaults:
  - override /hydra/sweeper: optuna

split:
  reserve: 0.2

hydra:
  mode: MULTIRUN
  sweeper:
    n_trials: 20
    n_jobs: 1
    sampler:
      seed: 0
