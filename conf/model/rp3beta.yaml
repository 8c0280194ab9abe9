# RP3beta: a random walk from a user's items, with popular items scaled down.
_target_: jester_eval.models.RP3beta
