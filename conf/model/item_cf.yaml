# Item CF: the similarity-weighted mean of the user's raw ratings.
_target_: jester_eval.models.ItemCF
