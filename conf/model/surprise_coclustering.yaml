# Stock Surprise: CoClustering.
_target_: jester_eval.models.SurpriseCoClustering
