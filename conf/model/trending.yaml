# What has been liked lately, with a half-life that the fit chooses.
_target_: jester_eval.models.Trending
