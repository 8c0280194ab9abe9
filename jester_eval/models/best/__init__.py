"""The `best` model: a blend of `gaussian` and `bayes`, with small networks that correct its errors."""
