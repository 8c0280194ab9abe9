# 5,000 Jester users from recommenderlab. Bundled, so it works offline.
_target_: jester_eval.data.Jester5k
