"""Sparse item-to-item tables. Row i holds the items that item i leads to, so `history @ table` gives scores.

Each function takes a sparse matrix of users by items, which usually holds 1 where the user liked the item.
"""

import numpy as np
import scipy

from jester_eval.models.kernels.products import with_data


def cosine_table(matrix: scipy.sparse.csr_array, neighbours: int, shrinkage: float = 0.0) -> scipy.sparse.csr_array:
    """Return each item's most similar other items, by the cosine of their columns.

    `shrinkage` is added to the cosine's denominator, which lowers the similarities that rest on few users.
    """
    from jester_eval.models.kernels.top_k import top_k_product

    lengths = np.sqrt(with_data(matrix, matrix.data**2).sum(axis=0))
    return top_k_product(
        matrix.T, matrix, neighbours, row_divisors=lengths, column_divisors=lengths, shrinkage=shrinkage
    )


def rp3beta_table(
    matrix: scipy.sparse.csr_array, neighbours: int, alpha: float = 1.0, beta: float = 0.5, by_column: bool = False
) -> scipy.sparse.csr_array:
    """Return the items that a random walk from each item, through one of its users, most likely reaches.

    The chance of each step is raised to the power `alpha`. The result is divided by the popularity of the item
    reached, raised to the power `beta`. For a matrix of ones, entry (i, j) is therefore the sum, over the users u
    who have both items, of `1 / (count(i) * count(u)) ** alpha / count(j) ** beta`.

    Each row keeps its `neighbours` largest entries. With `by_column` each column does, so that rare items keep their
    place in the table too.
    """
    from jester_eval.models.kernels.top_k import top_k_product

    item_totals, user_totals = matrix.sum(axis=0), matrix.sum(axis=1)
    to_users = with_data(matrix, matrix.data**alpha)
    to_items = with_data(matrix, (matrix.data / np.repeat(user_totals, np.diff(matrix.indptr))) ** alpha)
    of_start, of_end = item_totals**alpha, item_totals**beta
    if by_column:
        return top_k_product(to_items.T, to_users, neighbours, row_divisors=of_end, column_divisors=of_start).T.tocsr()
    return top_k_product(to_users.T, to_items, neighbours, row_divisors=of_start, column_divisors=of_end)
