# SLIM: a sparse linear model from the items that a user liked to other items.
_target_: jester_eval.models.SLIM
