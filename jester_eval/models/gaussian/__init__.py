"""The `gaussian` model, which takes a user's ratings for one draw from a multivariate normal distribution."""
