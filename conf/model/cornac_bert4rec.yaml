# Cornac's BERT4Rec: a two-way transformer that predicts the next item.
_target_: jester_eval.models.CornacBERT4Rec
