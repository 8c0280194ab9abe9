# Any model of Cornac, named by model.algorithm.
_target_: jester_eval.models.Cornac
