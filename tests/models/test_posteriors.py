import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from jester_eval.models.bayes.conditionals import vectors_given
from jester_eval.models.bayes.priors import RegressionPrior
from jester_eval.models.kernels.posteriors import SparseRows, packed, single, solve, unpacked
from jester_eval.models.kernels.subspace import leading_axes


@given(seed=st.integers(0, 1000), n_rows=st.integers(0, 150), width=st.integers(1, 20))
def test_solves_as_lapack_does(seed, n_rows, width):
    rng = np.random.default_rng(seed)
    roots, targets = rng.normal(size=(n_rows, width, width)), rng.normal(size=(n_rows, width))
    precisions = roots @ roots.mT + np.eye(width)
    means, covariances, _ = solve(packed(precisions), targets)
    np.testing.assert_allclose(unpacked(covariances), np.linalg.inv(precisions), atol=1e-4)
    np.testing.assert_allclose(means, np.linalg.solve(precisions, targets[:, :, None])[:, :, 0], atol=1e-4)


def test_draws_have_the_inverse_as_their_covariance():
    root = np.random.default_rng(0).normal(size=(5, 5))
    precision = root @ root.T + np.eye(5)
    _, _, draws = solve(np.tile(packed(precision), (5, 1)), np.zeros((5, 5)), np.eye(5))
    np.testing.assert_allclose(draws.T @ draws, np.linalg.inv(precision), atol=1e-5)


@given(seed=st.integers(0, 1000), n_rows=st.sampled_from([1, 30, 900]))
def test_a_conditional_mean_is_a_weighted_ridge_fit(seed, n_rows):
    rng = np.random.default_rng(seed)
    matrix = scipy.sparse.random_array((n_rows, 12), density=0.5, format="csr", rng=rng)
    others, of_others, of_rows = rng.normal(size=(12, 3)), rng.uniform(0.5, 2, 12), rng.uniform(0.5, 2, n_rows)
    prior, precision = rng.normal(size=(n_rows, 3)), np.diag([1.0, 2, 3])
    arguments = single(matrix.data), single(others), of_others, of_rows, (prior @ precision, precision), 0 * prior
    means, _ = vectors_given(SparseRows.of(matrix), *arguments)
    for row in {0, n_rows // 2, n_rows - 1}:
        seen, values = matrix[[row]].indices, matrix[[row]].data
        design = np.column_stack([np.ones(len(seen)), others[seen, 1:]])
        weighted = design.T * of_rows[row] * of_others[seen]
        targets = weighted @ (values - others[seen, 0]) + precision @ prior[row]
        np.testing.assert_allclose(means[row], np.linalg.solve(weighted @ design + precision, targets), atol=1e-4)


def test_the_prior_recovers_the_slopes_and_covariance_that_made_the_vectors():
    rng = np.random.default_rng(0)
    features, slopes = rng.normal(size=(4000, 3)), np.array([[0.5, -0.2], [0, 0], [0.1, 0.3]])
    covariance = np.array([[0.3, 0.1], [0.1, 0.2]])
    vectors = single(features @ slopes + rng.multivariate_normal([0, 0], covariance, 4000))
    prior = RegressionPrior([features], 2)
    for _ in range(20):
        prior.draw(vectors, rng)
    assert prior.slopes == pytest.approx(slopes, abs=0.04)
    assert np.linalg.inv(prior.precision) == pytest.approx(covariance, abs=0.03)


def test_leading_axes_span_a_matrix_of_low_rank_and_no_more():
    rng = np.random.default_rng(0)
    matrix = rng.normal(size=(40, 3)) @ rng.normal(size=(3, 25))
    axes = leading_axes(scipy.sparse.csr_array(matrix), 6, rng)
    assert axes.shape == (25, 3)
    np.testing.assert_allclose(matrix @ axes @ axes.T, matrix, atol=1e-8)


def test_sums_over_a_table_too_large_for_the_cache_are_scipys():
    rng = np.random.default_rng(0)
    matrix = scipy.sparse.random_array((20_000, 6), density=0.02, format="csr", rng=rng)
    by_column, order = SparseRows.of(matrix).transposed()
    table = rng.standard_normal((20_000, 100), np.float32)
    sums = by_column.sums(slice(1, 6), table, single(matrix.data[order]))
    np.testing.assert_allclose(sums, (matrix.T @ table)[1:], atol=1e-4)


@pytest.mark.parametrize("density", [0.1, 0.8])
def test_a_training_set_adds_up_a_table_alike_whether_it_is_sparse_or_dense(density):
    rng = np.random.default_rng(0)
    matrix = scipy.sparse.random_array((30, 20), density=density, format="csr", rng=rng)
    by_column, order = SparseRows.of(matrix).transposed()
    table, values = rng.standard_normal((30, 7), np.float32), single(matrix.data[order])
    np.testing.assert_allclose(by_column.sums(slice(3, 9), table), ((matrix != 0).T @ table)[3:9], atol=1e-5)
    np.testing.assert_allclose(by_column.sums(slice(3, 9), table, values), (matrix.T @ table)[3:9], atol=1e-5)
