# ItemKNN: the items most similar, by cosine, to those that a user liked.
_target_: jester_eval.models.ItemKNN
