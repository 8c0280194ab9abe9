# The best lists: EASE, a random walk and factors, reranked by a network learnt on validation folds.
_target_: jester_eval.models.BestList
