# An item's mean and each user's taste for it, from its text and features. For items that nobody has rated.
_target_: jester_eval.models.Content
