# Weighted matrix factorisation of the liked cells, by the implicit library.
_target_: jester_eval.models.ImplicitALS
