# Stock Surprise: KNNBasic.
_target_: jester_eval.models.SurpriseKNN
