# Keep results in the output folder only.
_target_: jester_eval.tracking.Tracking
enabled: false
