# Clusters of users in the principal plane of a gauge set.
_target_: jester_eval.models.Eigentaste
