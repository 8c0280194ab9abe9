# Stock Surprise: NormalPredictor, which guesses at random.
_target_: jester_eval.models.SurpriseNormal
