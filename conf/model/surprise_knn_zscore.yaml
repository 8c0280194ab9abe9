# Stock Surprise: KNNWithZScore.
_target_: jester_eval.models.SurpriseKNN
algorithm: KNNWithZScore
