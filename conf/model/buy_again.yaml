# What the user has had most often. It goes with repeats=true.
_target_: jester_eval.models.BuyAgain
