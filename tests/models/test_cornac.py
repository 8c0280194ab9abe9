"""The adapter for Cornac. The tests that need the `cornac` extra are slow, since PyTorch takes long to import."""

from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from jester_eval import api
from jester_eval.common.errors import UserError
from jester_eval.models import as_model
from jester_eval.models.peers import cornac_adapter
from jester_eval.verification import conformance

TRANSFORMER = {"embedding_dim": 16, "max_len": 3, "num_blocks": 1, "n_sample": 16, "batch_size": 64}
SMALL = {
    "cornac_bpr": {"k": 8},
    "cornac_vaecf": {"k": 8, "autoencoder_structure": [16], "learning_rate": 0.02, "n_epochs": 30},
    "cornac_gru4rec": {"layers": [16], "n_sample": 16},
    "cornac_sasrec": TRANSFORMER | {"learning_rate": 0.02},
    "cornac_bert4rec": TRANSFORMER | {"learning_rate": 0.02},
}
NEXT_ITEM = ["cornac_gru4rec", "cornac_sasrec", "cornac_bert4rec"]


def needs_extra(test):
    is_missing = not all(map(find_spec, ("cornac", "torch", "transformers")))
    return pytest.mark.slow(pytest.mark.skipif(is_missing, reason="needs the cornac extra")(test))


def small(name, **changes):
    return as_model({"name": name} | SMALL[name] | changes)


@pytest.fixture(scope="module")
def walks():
    """Each user takes six steps forward on a ring of 60 items, whose ids are in another order."""
    random = np.random.default_rng(0)
    ids, firsts = random.permutation(60), random.integers(60, size=200)
    rows = [(user, ids[(first + step) % 60], 1e9 + step) for user, first in enumerate(firsts) for step in range(6)]
    return api.from_frame(pd.DataFrame(rows, columns=["user", "item", "timestamp"]), feedback="implicit")


@pytest.mark.parametrize("name", SMALL)
def test_without_the_extra_the_message_names_it(monkeypatch, walks, name):
    monkeypatch.setattr(cornac_adapter, "find_spec", lambda library: None)
    with pytest.raises(UserError, match=r"pip install 'jester-eval\[cornac\]'"):
        api.evaluate(walks, name, "last")


@needs_extra
@pytest.mark.parametrize("name", SMALL)
def test_each_model_learns(walks, name):
    """Chance would find the next item in 4 of 55 tries. Without the order, it is one of the two ends of a walk."""
    metrics = api.evaluate(walks, small(name), "last", top_n=[1, 4]).metrics
    assert metrics["hit_rate_at_4"] > 0.6
    assert (metrics["hit_rate_at_1"] > 0.8) == (name in NEXT_ITEM)


@needs_extra
@pytest.mark.parametrize("name", SMALL)
def test_a_saved_model_answers_the_same_without_being_trained_again(tmp_path, monkeypatch, walks, name):
    fitted = api.fit(walks, small(name, **{small(name).epochs_setting: 1}))
    api.save_model(fitted, tmp_path)
    monkeypatch.setattr(cornac_adapter.CornacRanker, "fit", None)
    before, after = (
        each.predictor.model.list_scorer(walks)(np.arange(5)) for each in (fitted, api.load_model(tmp_path))
    )
    assert np.array_equal(before, after)


@needs_extra
@pytest.mark.parametrize("name", SMALL)
def test_each_model_conforms(name):
    for check in conformance.CHECKS:
        check(small(name, **{small(name).epochs_setting: 1}))


@needs_extra
@pytest.mark.parametrize("name", ["cornac_bpr", "cornac_gru4rec"])
def test_a_user_with_no_history_gets_the_most_liked_items(walks, name):
    scores = small(name).fit(walks).list_scorer(walks.rows(np.array([-1])))(np.array([0]))[0]
    assert scores == pytest.approx(walks.item_counts / walks.item_counts.max())


@needs_extra
def test_any_other_model_runs_by_its_name_and_equals_ours(walks):
    theirs = as_model({"name": "cornac", "algorithm": "EASE", "options": {"lamb": 7, "posB": False}}).fit(walks)
    ours, cells = as_model({"name": "ease", "penalty": 7}).fit(walks), (walks, walks.users, walks.items[::-1])
    assert theirs.predict(*cells) == pytest.approx(ours.predict(*cells), abs=1e-4)


@needs_extra
@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"name": "cornac", "algorithm": "RecVEA"}, "Did you mean 'RecVAE'"),
        ({"name": "cornac_bpr", "options": {"use_bais": False}}, "Did you mean 'use_bias'"),
        ({"name": "cornac_sasrec", "options": {"loss": "none"}}, "refuses its settings"),
        ({"name": "cornac", "algorithm": "VBPR"}, "needs texts, images or a graph"),
        ("cornac_sasrec", "needs the times of the events, or their order"),
    ],
)
def test_a_model_that_cannot_run_gets_a_message(walks, model, message):
    with pytest.raises(UserError, match=message):
        api.evaluate(replace(walks, times=None), model, "ratings")
