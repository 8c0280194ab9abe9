"""The features and texts of users and items, as numbers that a model can use."""
