# @package _global_
# How many neighbours should user CF and item CF use?
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: user_cf,ubcf,item_cf_centered,ibcf
      model.neighbours: 5,10,25,50,100,200
