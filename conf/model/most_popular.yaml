# The most liked items, the same for everyone: what every list has to beat.
_target_: jester_eval.models.MostPopular
