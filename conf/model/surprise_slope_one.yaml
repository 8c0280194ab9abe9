# Stock Surprise: SlopeOne.
_target_: jester_eval.models.SurpriseSlopeOne
