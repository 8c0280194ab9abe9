# Your own ratings: set data.path, and data.texts for the content models.
_target_: jester_eval.data.File
