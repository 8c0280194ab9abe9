"""Models that read the items' texts and features, and the code that turns those into vectors."""
