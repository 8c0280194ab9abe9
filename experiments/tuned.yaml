# @package _global_
# Which model is best when each is tuned inside every fold, on the same budget?
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: bias,item_cf_centered,user_cf,svd,svd_ridge,als,gaussian

trials: 8
