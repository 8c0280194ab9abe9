# Damped item mean plus the user's damped mean residual. It also fills other models' gaps.
_target_: jester_eval.models.Bias
