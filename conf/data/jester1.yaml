# The first sheet of Jester's first edition: 24,983 users.
_target_: jester_eval.data.Jester1
