# @package _global_
# How do the two R write-ups' methods do on held-out ratings, and what do they look like inside?
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: user_mean,bias,item_cf,svd,ubcf_2016,content_svd

pictures: true
