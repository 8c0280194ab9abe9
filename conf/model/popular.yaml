# recommenderlab's POPULAR: the user's mean plus the item's mean deviation.
_target_: jester_eval.models.Popular
