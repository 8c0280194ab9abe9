# Stock Surprise: KNNWithMeans.
_target_: jester_eval.models.SurpriseKNN
algorithm: KNNWithMeans
