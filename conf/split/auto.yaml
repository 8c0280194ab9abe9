# `time` where lists are judged on dated data, and otherwise `given15`.
_target_: jester_eval.splits.Auto
