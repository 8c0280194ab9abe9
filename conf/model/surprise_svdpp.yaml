# Stock Surprise: SVD++.
_target_: jester_eval.models.SurpriseSVDpp
