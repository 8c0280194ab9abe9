"""The parts of `gaussian`: normal distributions over a user's ratings."""
