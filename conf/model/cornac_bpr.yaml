# Cornac's BPR: matrix factorisation that ranks liked items above others.
_target_: jester_eval.models.CornacBPR
