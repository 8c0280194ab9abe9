# @package _global_
# Which model makes the best top ten, and does it beat listing the most popular items?
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      model: most_popular,popular,gaussian,ease,best_list

metric: ndcg_at_10
top_n: [1, 3, 5, 10, 20]
