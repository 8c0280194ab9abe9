import os
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from jester_eval import api
from jester_eval.common.errors import UserError
from jester_eval.data.features import Features
from jester_eval.models import Content
from jester_eval.models.content import embeddings
from jester_eval.models.content.vectors import MOST_DIMENSIONS, encoded
from tests.support import from_matrix, random_ratings

MODEL = "Xenova/all-MiniLM-L6-v2"


@pytest.fixture(scope="module")
def model_folder():
    hub = pytest.importorskip("huggingface_hub")
    try:
        return hub.snapshot_download(MODEL, allow_patterns=["onnx/model.onnx", "*.json"])
    except Exception as error:
        pytest.skip(f"{MODEL} cannot be fetched: {type(error).__name__}")


def test_an_unrated_items_mean_is_scikit_learns_ridge_regression():
    rng = np.random.default_rng(0)
    features = Features({name: rng.normal(size=30) for name in "abc"})
    table = features.numbers["a"] + rng.normal(size=(50, 30))
    ratings = replace(from_matrix(table), item_features=features)
    model = Content().fit(ratings.subset(ratings.items < 25))
    vectors = encoded(features, 30)
    ridge = Ridge(model.facts()["mean_penalty"]).fit(vectors[:25], table[:, :25].mean(axis=0))
    answers = model.predict(ratings.subset(ratings.users > 0), np.zeros(5, int), np.arange(25, 30))
    np.testing.assert_allclose(answers, ridge.predict(vectors[25:]))
    assert np.corrcoef(answers, features.numbers["a"][25:])[0, 1] > 0.9


def test_a_numbers_unit_and_outliers_change_nothing():
    years = np.array([1990, 2001, np.nan, 1975, 2020.0])
    vectors = [
        encoded(Features({"year": column}), 5) for column in (years, years * 1e6, np.where(years > 2010, 1e9, years))
    ]
    np.testing.assert_allclose(vectors[0], vectors[1])
    np.testing.assert_allclose(vectors[0], vectors[2])


@pytest.mark.parametrize(
    ("features", "width"),
    [
        (Features({"unknown": np.full(3, np.nan), "same": np.ones(3)}), 0),
        (Features(categories={"id": (("a",), ("b",), ())}), 0),
        (Features(categories={"empty": ((), (), ())}, texts={"empty": ("", "", "")}), 0),
        (Features(texts={"no words": ("1", "22", "")}), 1),
    ],
)
def test_columns_that_say_nothing_are_left_out(features, width):
    assert encoded(features, 3).shape == (3, width)


def test_many_categories_become_a_bounded_vector():
    column = tuple((str(number // 2),) for number in range(600))
    assert encoded(Features(categories={"maker": column}), 600).shape == (600, MOST_DIMENSIONS)


def test_refuses_data_with_nothing_to_read():
    with pytest.raises(UserError, match=r"data\.texts=FILE.*data\.items=FILE"):
        Content().prepare(random_ratings())


def test_beats_bias_on_jokes_that_nobody_has_rated(jester5k):
    content, bias = (api.evaluate(jester5k, model, "items").metrics["rmse"] for model in ("content", "bias"))
    assert content < bias - 0.1


def test_an_embedding_knows_synonyms_and_is_cached(model_folder, monkeypatch):
    texts = ("The doctor saw a patient.", "A physician treats the sick.", "Shares fell on the stock market.", "")
    vectors = embeddings.embedded(texts, model_folder)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx([1, 1, 1, 0], abs=1e-5)
    assert vectors[0] @ vectors[1] > vectors[0] @ vectors[2] + 0.3
    monkeypatch.setattr(embeddings, "_encoder", None)
    assert np.array_equal(embeddings.embedded(texts, MODEL), vectors)


@pytest.mark.slow
def test_a_model_whose_weights_lie_in_a_second_file_is_fetched_whole(model_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    source = shutil.copytree(model_folder, tmp_path / "source")
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.optimized_model_filepath = str(source / "onnx/model.onnx")
    options.add_session_config_entry("session.optimized_model_external_initializers_file_name", "model.onnx_data")
    onnxruntime.InferenceSession(f"{model_folder}/onnx/model.onnx", options)

    def download(model, allow_patterns):
        """As the hub's client does, link each file of the snapshot to a blob."""
        for folder in ("blobs", "snapshot/onnx"):
            (tmp_path / folder).mkdir(parents=True)
        for number, file in enumerate({file for pattern in allow_patterns for file in source.glob(pattern)}):
            (tmp_path / "snapshot" / file.relative_to(source)).symlink_to(file.rename(tmp_path / f"blobs/{number}"))
        return tmp_path / "snapshot"

    assert (source / "onnx/model.onnx_data").stat().st_size > (source / "onnx/model.onnx").stat().st_size
    monkeypatch.setattr("huggingface_hub.snapshot_download", download)
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    vectors = embeddings.embedded(("a doctor",), "some/large-model")
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    assert vectors == pytest.approx(embeddings.embedded(("a doctor",), model_folder), abs=1e-5)


def test_an_embedding_that_is_not_there_says_what_to_do(tmp_path, monkeypatch):
    monkeypatch.setattr(pytest.importorskip("huggingface_hub.constants"), "HF_HUB_OFFLINE", True)
    with pytest.raises(UserError, match=r"hf download some/model onnx/model\.onnx"):
        embeddings.embedded(("a text",), "some/model")
    with pytest.raises(UserError, match="Name an ONNX build"):
        embeddings.embedded(("a text",), str(tmp_path))
    monkeypatch.setitem(sys.modules, "fastembed", None)
    with pytest.raises(UserError, match=r"pip install .*\[embeddings\]"):
        embeddings.embedded(("a text",), MODEL)


@pytest.mark.slow
def test_meets_its_targets_on_jester1(data_dir, model_folder):
    assert api.evaluate("jester1", "content", "items").metrics["rmse"] < 4.48
    assert api.evaluate("jester1", Content(embedding=model_folder), "items").metrics["rmse"] < 4.44
