"""From a file to Ratings. A library turns each format into a Table; the layout says what its cells mean."""
