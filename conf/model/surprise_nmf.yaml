# Stock Surprise: NMF, with signed ratings shifted to be positive.
_target_: jester_eval.models.SurpriseNMF
