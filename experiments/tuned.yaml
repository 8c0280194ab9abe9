# @package _global_
# Which model is best when each is tuned inside every fold?
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: bias,item_cf_centered,user_cf,svd,svd_ridge,als,gaussian

tune:
  bias: {user_damping: [1, 2.5, 5]}
  item_cf_centered: {neighbours: [5, 10, null], damping: [0.1, 0.3, 1]}
  user_cf: {neighbours: [25, 50, 100, 200], similarity: [cosine, msd]}
  svd: {rank: [2, 5, 10, 20, 35]}
  svd_ridge: {rank: [5, 10, 20, 35]}
  als: {regularization: [0.08, 0.12, 0.18]}
