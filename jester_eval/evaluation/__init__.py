"""Running a model on a split: `predicting` gives predictions, and `scoring` turns anyone's predictions into metrics."""
