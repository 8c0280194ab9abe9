"""The sparse top-k product, and the item-to-item tables that are built on it."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from jester_eval.models.kernels import blocks, top_k
from jester_eval.models.kernels.top_k import top_k_product
from jester_eval.models.ranking.item_tables import cosine_table, rp3beta_table


def random_clicks(n_users, n_items, density, seed=0):
    return (np.random.default_rng(seed).random((n_users, n_items)) < density).astype(float)


def assert_keeps_the_largest(table, whole, k):
    """Any of several tied entries may be kept, so the values are compared and not the columns."""
    table = table.toarray()
    assert table[table != 0] == pytest.approx(whole[table != 0], rel=1e-5)
    assert np.sort(table)[:, -k:] == pytest.approx(np.sort(np.maximum(whole, 0))[:, -k:], rel=1e-5)
    assert np.count_nonzero(table, axis=1).max(initial=0) <= k


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    shape=st.tuples(st.integers(0, 12), st.integers(1, 30), st.sampled_from([1, 7, 40, 900])),
    density=st.sampled_from([0, 0.03, 0.2, 1]),
    k=st.integers(1, 50),
    keep_diagonal=st.booleans(),
)
def test_the_product_keeps_each_rows_largest_positive_entries(shape, density, k, keep_diagonal):
    random = np.random.default_rng(k)
    left, right = (random.integers(-2, 5, size) * (random.random(size) < density) for size in (shape[:2], shape[1:]))
    whole = left @ right
    if not keep_diagonal:
        np.fill_diagonal(whole[: shape[2]], 0)
    table = top_k_product(scipy.sparse.csr_array(left), scipy.sparse.csr_array(right), k, keep_diagonal=keep_diagonal)
    assert_keeps_the_largest(table, whole, k)
    assert table.data.all()


def test_ties_favour_no_part_of_the_catalogue():
    one_user = scipy.sparse.csr_array(np.ones((1, 1000)))
    chosen = top_k_product(one_user.T, one_user, 20).indices
    assert np.bincount(chosen // 100) == pytest.approx(np.full(10, 2000), rel=0.1)


def test_threads_and_blocks_do_not_change_the_table(monkeypatch):
    clicks = scipy.sparse.csr_array(random_clicks(80, 300, 0.05))
    alone = rp3beta_table(clicks, 5)
    monkeypatch.setattr(blocks, "n_threads", lambda: 3)
    monkeypatch.setattr(top_k, "_BLOCK_WORK", 50)
    assert np.array_equal(rp3beta_table(clicks, 5).toarray(), alone.toarray())


@pytest.mark.parametrize("shrinkage", [0, 3])
def test_the_cosine_table_follows_its_formula(shrinkage):
    clicks = random_clicks(40, 60, 0.06)
    lengths = np.linalg.norm(clicks, axis=0)
    whole = clicks.T @ clicks / np.maximum(np.outer(lengths, lengths) + shrinkage, 1e-9) * (1 - np.eye(60))
    assert_keeps_the_largest(cosine_table(scipy.sparse.csr_array(clicks), 4, shrinkage), whole, 4)


def test_the_rp3beta_table_follows_its_formula():
    clicks = random_clicks(40, 60, 0.06)
    item_counts, user_counts = np.maximum(clicks.sum(axis=0), 1), np.maximum(clicks.sum(axis=1), 1)
    walks = (clicks.T / item_counts[:, None]) ** 0.8 @ (clicks / user_counts[:, None]) ** 0.8
    whole = walks / item_counts**0.4 * (1 - np.eye(60))
    assert_keeps_the_largest(rp3beta_table(scipy.sparse.csr_array(clicks), 4, alpha=0.8, beta=0.4), whole, 4)
