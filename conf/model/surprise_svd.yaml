# Stock Surprise: SVD, a matrix factorisation by stochastic gradient descent.
_target_: jester_eval.models.SurpriseSVD
