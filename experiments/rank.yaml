# @package _global_
# How many singular vectors pay, under each treatment of the missing cells?
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: svd,svd_imputed,svd_ridge
      model.rank: 1,2,5,10,20,35,57
