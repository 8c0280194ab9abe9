import json
import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jester_eval import api
from jester_eval.common.errors import UserError
from jester_eval.data import Features
from jester_eval.models import Bias, Model
from jester_eval.recommending.state import Decoder, Encoder, NotPlain
from tests.support import _, from_matrix

STORED = Path(__file__).parents[1] / "stored"
RATINGS = replace(
    from_matrix([[1, 2, _], [3, _, 5], [5, 4, 2]], (1, 5)),
    times=np.arange(7.0),
    user_features=Features(numbers={"age": np.array([20, np.nan, 40])}),
    item_features=Features(categories={"genre": (("a", "b"), (), ("a",))}, texts={"text": ("one", "two", "")}),
    name="tiny",
    good_rating=4.0,
)
CELLS = pd.DataFrame({"user": ["u1", "u2"], "item": ["j3", "j2"]})


class FromFile(Model):
    path: Any = None

    def fit(self, train):
        return self

    def predict(self, given, users, items):
        path = Path(self.path)
        return np.full(len(users), float((path / "level.txt" if path.is_dir() else path).read_text()))


class Remembers(Bias):
    shared = {}  # noqa: RUF012


def predictions(folder):
    return api.load_model(folder).predict(CELLS)["prediction"].tolist()


def round_trip(value):
    encoder = Encoder(RATINGS)
    text = json.dumps(encoder.encode(value), allow_nan=False)
    return Decoder(RATINGS, {name: array.copy() for name, array in encoder.arrays.items()}, {}).decode(json.loads(text))


def test_the_sample_of_format_2_opens_whole():
    """Never write the sample again."""
    ratings = api.load_model(STORED / "format_2/model").ratings
    assert predictions(STORED / "format_2/model") == [3.5, 3.0]
    assert ratings.fingerprints == RATINGS.fingerprints
    assert (ratings.name, ratings.good_rating, ratings.times.tolist()) == ("tiny", 4, [0, 1, 2, 3, 4, 5, 6])


def test_all_of_the_ratings_is_kept_and_nothing_is_refitted(tmp_path, monkeypatch):
    api.save_model(api.fit(RATINGS, "item_mean"), tmp_path)
    monkeypatch.setattr("jester_eval.models.ItemMean.fit", None)
    assert api.load_model(tmp_path).ratings.fingerprints == RATINGS.fingerprints
    assert predictions(tmp_path) == [3.5, 3.0]


leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.floats(width=32).map(np.float32)


@given(st.recursive(leaves, lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(leaves, inner)))
def test_plain_state_comes_back_with_its_types(value):
    assert repr(round_trip(value)) == repr(value)


def test_masks_shapes_and_sharing_are_kept():
    table, member = np.zeros(2), Bias().fit(RATINGS)
    state = round_trip([np.ma.array([1.0, 99], mask=[0, 1], fill_value=7), np.array(3.0), table, table, RATINGS])
    assert state[0].mean() == 1 and state[0].filled().tolist() == [1, 7]
    assert isinstance(state[1], np.ndarray)
    assert state[2] is state[3] and state[4] is RATINGS
    assert vars(round_trip(FromFile(path=member)).path).keys() == vars(member).keys()


@pytest.mark.parametrize(
    "value", [defaultdict(float), np.zeros(2).view(np.recarray), np.array([None]), np.ma.masked, {1}, Remembers()]
)
def test_state_that_would_change_is_left_to_a_refit(value):
    with pytest.raises(NotPlain):
        round_trip([value])


@pytest.mark.parametrize("failing", ["numpy.savez", "pathlib.Path.write_text", "pathlib.Path.replace"])
def test_a_failed_save_leaves_the_earlier_model(tmp_path, monkeypatch, failing):
    api.save_model(api.fit(RATINGS, "item_mean"), tmp_path)
    before, other = sorted(tmp_path.iterdir()), api.fit(RATINGS, "user_mean")

    def disk_full(path, *_, **__):
        Path(path).write_bytes(b"half")
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(UserError, match="No space"):
        patch.setattr(failing, disk_full)
        api.save_model(other, tmp_path)
    assert sorted(tmp_path.iterdir()) == before
    assert predictions(tmp_path) == [3.5, 3.0]


def test_a_save_replaces_a_saved_model_and_nothing_else(tmp_path):
    recommender = api.fit(RATINGS, "user_mean")
    old = shutil.copytree(STORED / "format_1/model", tmp_path / "old")
    api.save_model(recommender, old)
    assert len(list(old.iterdir())) == 2 and predictions(old) == [1.5, 4.0]

    (tmp_path / "arrays.npz").write_text("theirs")
    (tmp_path / "model.json").write_text('{"format": "layers-model"}')
    with pytest.raises(UserError, match="no saved model's"):
        api.save_model(recommender, tmp_path)
    (tmp_path / "model.json").unlink()
    api.save_model(recommender, tmp_path)
    api.save_model(recommender, tmp_path)
    assert (tmp_path / "arrays.npz").read_text() == "theirs"


@pytest.mark.parametrize("path", ["in/level.txt", Path("in")])
def test_a_file_that_a_setting_names_travels_with_the_model(tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/level.txt").write_text("2.5")
    api.save_model(api.fit(RATINGS, FromFile(path=path)), "saved")
    shutil.rmtree("in")
    api.save_model(api.load_model("saved"), "saved")
    assert predictions(Path("saved").rename("moved")) == [2.5, 2.5]


def test_a_damaged_model_is_reported(tmp_path):
    api.save_model(api.fit(RATINGS, "item_mean"), tmp_path)
    (arrays,) = tmp_path.glob("*.npz")
    arrays.write_bytes(arrays.read_bytes()[:100])
    with pytest.raises(UserError, match="damaged"):
        api.load_model(tmp_path)
