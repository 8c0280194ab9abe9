# @package _global_
# How many ratings does a service save by choosing what it asks a new user?
defaults:
  - override /split: ask

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      split.order: chosen,popular,random,listed
      split.given: 3,5,7,10

split:
  # Eigentaste's gauge set.
  items: [j5, j7, j8, j13, j15, j16, j17, j18, j19, j20]
