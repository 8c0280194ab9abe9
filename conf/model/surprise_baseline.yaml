# Stock Surprise: BaselineOnly.
_target_: jester_eval.models.SurpriseBaseline
