# recommenderlab's IBCF.
_target_: jester_eval.models.IBCF
