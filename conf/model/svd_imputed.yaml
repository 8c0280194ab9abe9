# recommenderlab's SVD, with column means in the missing cells.
_target_: jester_eval.models.ImputedSVD
