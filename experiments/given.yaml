# @package _global_
# How fast does the error fall as a new user reveals more, on the same held-out ratings?
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      split.given: 1,2,5,10,15,20,30
      model: bias,item_cf_centered,user_cf,svd_ridge,gaussian

split:
  max_given: 30
