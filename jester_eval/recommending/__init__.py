"""Using a fitted model: predictions and lists for known and new users, and saving it."""
