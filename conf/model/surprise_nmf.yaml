# Stock Surprise: NMF, a matrix factorisation with no negative factors.
_target_: jester_eval.models.SurpriseNMF
