"""Against recommenderlab's predictions, and the figures of an independent NumPy prototype."""

import numpy as np
import pandas as pd
import pytest

from jester_eval.evaluation.plan import Plan
from jester_eval.evaluation.runner import cross_validate
from jester_eval.models import as_model
from jester_eval.splits import Given
from tests.support import as_frame, predict_fold


@pytest.mark.parametrize(
    ("name", "column", "tolerance"), [("ubcf", "ubcf", 1e-6), ("ibcf", "ibcf", 1e-6), ("svd_imputed", "svd", 5e-3)]
)
def test_equals_recommenderlab_gaps_included(reference_dir, reference_split, name, column, tolerance):
    fold = next(iter(reference_split))
    ours = as_frame(fold.test).assign(ours=predict_fold(as_model(name), fold))
    both = ours.merge(pd.read_csv(reference_dir / "recommenderlab-fold0.csv.gz"), validate="1:1")
    assert len(both) == len(ours)
    if name == "ubcf":
        both = both[both["ubcf_tied"] == 0]
    np.testing.assert_allclose(both["ours"], both[column], rtol=0, atol=tolerance)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        ("global_mean", 5.250),
        ("item_mean", 5.003),
        ("user_mean", 4.756),
        ("bias", 4.439),
        ("item_cf", 4.606),
        ("item_cf_centered", 4.350),
        ("ibcf", 4.616),
        ("user_cf", 4.442),
        ("ubcf", 4.682),
        ("ubcf_2016", 4.455),
        ({"name": "svd", "rank": 35}, 4.677),
        ({"name": "svd", "rank": 10}, 4.602),
        ("svd_imputed", 4.394),
        ("svd_ridge", 4.299),
        ({"name": "svd_ridge", "rank": 35}, 4.288),
        ("content_svd", 4.436),
    ],
)
def test_rmse_on_the_reference_split(reference_split, model, expected):
    metrics = cross_validate(as_model(model), Given(), reference_split, Plan()).metrics
    assert metrics["rmse_covered"] == pytest.approx(expected, abs=0.0015)
