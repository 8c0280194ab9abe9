# The 5,000 Jester users that recommenderlab shipped until 2021.
_target_: jester_eval.data.Jester5k2016
