# All three sheets of Jester's first edition: 73,421 users.
_target_: jester_eval.data.JesterAll
