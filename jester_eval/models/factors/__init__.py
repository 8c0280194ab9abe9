"""Matrix factorisation by truncated SVD and by alternating least squares."""
