# @package _global_
# Jobs in parallel on this machine. joblib gives each worker an equal share of the cores for BLAS.
defaults:
  - override /hydra/launcher: joblib

hydra:
  mode: MULTIRUN
  launcher:
    n_jobs: -1
    batch_size: 1
