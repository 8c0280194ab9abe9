# @package _global_
# Do the texts help with items that nobody has rated yet?
defaults:
  - override /split: items

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: global_mean,user_mean,bias,content_svd,content,bayes,best
