# A weighted mean of other models.
_target_: jester_eval.models.Hybrid
