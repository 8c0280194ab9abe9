# recommenderlab's UBCF.
_target_: jester_eval.models.UBCF
