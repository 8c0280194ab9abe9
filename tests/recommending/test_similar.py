"""The search that finds the similar items of a whole large catalogue."""

from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from jester_eval.evaluation.lists import making
from jester_eval.models import Ranker
from jester_eval.models.kernels import largest_dots
from jester_eval.models.similarity import cosines_of
from jester_eval.recommending.similar import nearest_items
from tests.support import from_matrix


def nearest(vectors, n, allowed):
    class WithVectors(Ranker):
        def similar_items(self):
            return cosines_of(vectors)

    catalogue = from_matrix(np.ones((1, len(vectors))))
    return nearest_items(WithVectors(), catalogue, np.arange(len(vectors)), n, allowed, 0)


@given(st.integers(2, 400), st.integers(1, 12), st.sampled_from([0.03, 0.6, 1]), st.integers(0, 1000))
def test_half_of_the_products_give_the_same_lists_as_all_of_them(n_items, n, allowed_share, seed):
    """Some items are equal, some are too close for single precision, and some have no vector."""
    random = np.random.default_rng(seed)
    vectors, allowed = random.normal(size=(n_items, 5)), random.random(n_items) < allowed_share
    vectors[1::7], vectors[2::7], vectors[3::20] = vectors[0], 1 + 3e-4 * vectors[2::7], 0
    with (
        mock.patch.object(making, "_SYMMETRY_PAYS_FROM", 1),
        mock.patch.object(largest_dots, "_TILE_WIDTH", 24),
        mock.patch.object(largest_dots, "largest_dots", wraps=largest_dots.largest_dots) as search,
    ):
        found = nearest(vectors, n, allowed)
    search.assert_called_once()

    with np.errstate(invalid="ignore"):
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = np.where(allowed & ~np.eye(n_items, dtype=bool), units @ units.T, np.nan)
    expected = -np.sort(-np.pad(cosines, ((0, 0), (0, n)), constant_values=np.nan))[:, :n]
    assert_allclose(found.scores, expected, atol=1e-9)
    has_score = np.isfinite(expected)
    assert_array_equal(found.items[has_score], nearest(vectors, n, allowed).items[has_score])
