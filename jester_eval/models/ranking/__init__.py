"""Models that order each user's items, and predict no ratings."""
