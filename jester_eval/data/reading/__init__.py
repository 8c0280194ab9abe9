"""From a file to Ratings: archive, table, layout, checks."""
