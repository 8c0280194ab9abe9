# Cornac's SASRec: a transformer that predicts the next item.
_target_: jester_eval.models.CornacSASRec
