# @package _global_
# Which of the classic models predicts ratings best, and do they beat the baselines?
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: global_mean,item_mean,user_mean,bias,item_cf,user_cf,svd,content_svd,gaussian

top_n: [1, 3, 5, 10, 15, 20]
