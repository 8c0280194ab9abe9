# Topics from the items' texts, and a ridge fit of each user's taste for them.
_target_: jester_eval.models.ContentSVD
