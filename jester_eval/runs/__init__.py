"""What to run, and the record of what ran."""
