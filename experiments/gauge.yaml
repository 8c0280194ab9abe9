# @package _global_
# If every new user rates the same ten jokes, does Eigentaste keep up with the other models?
defaults:
  - override /split: gauge

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: item_mean,bias,eigentaste,user_cf,item_cf_centered,gaussian
