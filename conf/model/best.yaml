# The most accurate model: gaussian, bayes and small networks, blended as held-out training ratings bear them out.
_target_: jester_eval.models.Best
