"""Running a model on a split, and what follows: metrics, statistics, tuning, intervals, recommendations."""
