# The most accurate model: gaussian, corrected by small networks as far as held-out users bear them out.
_target_: jester_eval.models.Best
