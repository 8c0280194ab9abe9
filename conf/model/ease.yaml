# EASE: a linear model from the items that a user liked to every other item.
_target_: jester_eval.models.EASE
