"""The parts of `gaussian` and `best`: normal distributions over a user's ratings, and what builds on them."""
