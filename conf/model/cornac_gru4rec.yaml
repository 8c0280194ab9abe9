# Cornac's GRU4Rec: a recurrent network that predicts the next item.
_target_: jester_eval.models.CornacGRU4Rec
