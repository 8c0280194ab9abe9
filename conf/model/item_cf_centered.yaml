# Item CF on residuals from the item means.
_target_: jester_eval.models.ItemCF
centered: true
damping: 0.3
