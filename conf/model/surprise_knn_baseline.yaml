# Stock Surprise: KNNBaseline.
_target_: jester_eval.models.SurpriseKNN
algorithm: KNNBaseline
