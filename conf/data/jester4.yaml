# Jester's 2015 to 2019 edition: 7,699 users, with a few ratings outside the scale.
_target_: jester_eval.data.Jester4
out_of_scale: drop
