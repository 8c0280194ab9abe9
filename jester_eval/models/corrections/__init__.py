"""The part of `best` that corrects `gaussian` on a small catalogue, by small networks."""
