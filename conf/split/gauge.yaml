# K folds of users who all reveal the same items: here Jester's gauge set.
_target_: jester_eval.splits.Gauge
items: [j5, j7, j8, j13, j15, j16, j17, j18, j19, j20]
