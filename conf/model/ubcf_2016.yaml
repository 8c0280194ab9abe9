# recommenderlab's UBCF as it was in 2016.
_target_: jester_eval.models.UBCF
whole_rows: true
