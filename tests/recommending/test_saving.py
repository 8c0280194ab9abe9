import json
import shutil
import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from jester_eval import api
from jester_eval.common.errors import UserError
from jester_eval.data import Features
from jester_eval.models import ALS, Bias, Hybrid, Model
from jester_eval.recommending.state import CannotEncode, Decoder, Encoder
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
    path: str | Path | None = None
    centre: str = ""
    inner: Any = None

    def fit(self, train):
        return self

    def predict(self, given, users, items):
        path = Path(self.path)
        return np.full(len(users), float((path / "level.txt" if path.is_dir() else path).read_text()))


class Centred(Model):
    centre: str = "items"
    table: Path | None = None

    def fit(self, train):
        return self

    def predict(self, given, users, items):
        return np.full(len(users), 2.0 if self.centre == "items" else 4.0)


class WritesItsOwnState(Model):
    def fit(self, train):
        self.level = lambda: 4.5
        return self

    def predict(self, given, users, items):
        return np.full(len(users), self.level())

    def save_state(self, folder):
        (folder / "level.txt").write_text(str(self.level()))

    def load_state(self, folder, train):
        level = float((folder / "level.txt").read_text())
        self.level = lambda: level


class Remembers(Bias):
    shared = {}  # noqa: RUF012


def predictions(folder):
    return api.load_model(folder).predict(CELLS)["prediction"].tolist()


def round_trip(value, folder=None):
    encoder = Encoder(RATINGS, folder)
    text = json.dumps(encoder.encode(value), allow_nan=False)
    arrays = {name: array.copy() for name, array in encoder.arrays.items()}
    return Decoder(RATINGS, arrays, folder, {}).decode(json.loads(text))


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
    assert vars(round_trip(FromFile(inner=member)).inner).keys() == vars(member).keys()


@pytest.mark.parametrize(
    "value", [defaultdict(float), np.zeros(2).view(np.recarray), np.array([None]), np.ma.masked, len, Remembers()]
)
def test_state_that_would_change_is_left_to_a_refit(value):
    with pytest.raises(CannotEncode):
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
    api.save_model(api.fit(RATINGS, FromFile(path=path, centre="in")), "saved")
    shutil.rmtree("in")
    api.save_model(api.load_model("saved"), "saved")
    assert predictions(Path("saved").rename("moved")) == [2.5, 2.5]
    assert api.load_model("moved").predictor.model.centre == "in"


def test_a_damaged_model_is_reported(tmp_path):
    api.save_model(api.fit(RATINGS, "item_mean"), tmp_path)
    (arrays,) = tmp_path.glob("*.npz")
    arrays.write_bytes(arrays.read_bytes()[:100])
    with pytest.raises(UserError, match="damaged"):
        api.load_model(tmp_path)


def test_text_that_happens_to_match_a_folder_is_only_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("items").mkdir()
    Path("items/private.txt").write_text("unrelated")
    api.save_model(api.fit(RATINGS, Centred()), "saved")
    assert predictions("saved") == [2, 2] and not list(Path("saved").rglob("private.txt"))


def test_text_that_names_a_file_gets_a_hint_to_declare_it(tmp_path, capsys):
    (file := tmp_path / "level.txt").write_text("2")
    api.save_model(api.fit(RATINGS, Centred(centre=str(file), table=file)), tmp_path / "saved")
    hint = capsys.readouterr().err
    assert "declare `centre: Path`" in hint and "table" not in hint


@pytest.mark.parametrize(("text", "is_path"), [("in/level.txt", True), ("in/more", True), ("in", False)])
def test_a_model_of_format_2_reads_the_files_that_its_text_settings_named(tmp_path, text, is_path):
    folder = shutil.copytree(STORED / "format_2/model", tmp_path / "old")
    copy = "input-0123456789abcdef/" + Path(text).name
    (folder / copy).mkdir(parents=True)
    saved = json.loads((folder / "model.json").read_text())
    changes = {"model": Centred(centre=text).config(), "inputs": {text: copy}}
    (folder / "model.json").write_text(json.dumps(saved | changes))
    assert api.load_model(folder).predictor.model.centre == (str(folder / copy) if is_path else text)


@pytest.mark.parametrize("kind", ["csr_array", "csr_matrix", "csc_array", "coo_matrix", "lil_matrix", "dok_array"])
def test_a_sparse_matrix_keeps_its_class_and_values(tmp_path, kind):
    matrix = getattr(scipy.sparse, kind)(np.array([[0, 1.5], [2, 0]], np.float32))
    loaded = round_trip(matrix, tmp_path)
    assert (type(loaded), loaded.dtype, loaded.toarray().tolist()) == (type(matrix), np.float32, [[0, 1.5], [2, 0]])


def test_other_ratings_and_a_random_generator_are_kept():
    generator = np.random.default_rng(1)
    generator.random()
    ratings, loaded = round_trip([RATINGS.subset(RATINGS.values > 4), generator])
    assert ratings.user_ids[ratings.users].tolist() == ["u2", "u3"] and loaded.random() == generator.random()


@pytest.mark.parametrize("model", [WritesItsOwnState(), Hybrid(members=[WritesItsOwnState()])])
def test_a_model_may_write_its_own_state(tmp_path, monkeypatch, model):
    api.save_model(api.fit(RATINGS, model), tmp_path / "first")
    monkeypatch.setattr("jester_eval.evaluation.predictor.Predictor.fit", None)
    api.save_model(api.load_model(tmp_path / "first"), tmp_path / "first")
    assert predictions((tmp_path / "first").rename(tmp_path / "moved")) == [4.5, 4.5]
    (state,) = tmp_path.rglob("level.txt")
    state.unlink()
    with pytest.raises(UserError, match="damaged"):
        api.load_model(tmp_path / "moved")


@pytest.mark.slow
def test_a_pytorch_network_is_kept():
    torch = pytest.importorskip("torch")
    nn = torch.nn
    embedding, output = nn.Embedding(5, 4), nn.Linear(4, 5)
    output.weight = embedding.weight
    layers = [
        embedding,
        nn.TransformerEncoderLayer(4, 2, 8, activation="gelu"),
        nn.BatchNorm1d(4),
        output,
        nn.GRU(5, 2),
    ]
    network, items = nn.Sequential(*layers), torch.arange(5)
    network(items)  # This moves the batch norm's running mean.
    loaded, dtype = round_trip([network.eval(), torch.float16])
    assert torch.equal(loaded(items)[0], network(items)[0]) and dtype is torch.float16
    assert loaded[0].weight is loaded[3].weight is not embedding.weight


def test_a_fit_that_cannot_be_saved_is_reported(tmp_path, capsys):
    api.save_model(api.fit(RATINGS, Remembers()), tmp_path)
    assert "Remembers.shared" in capsys.readouterr().err


def test_the_next_save_removes_what_a_killed_one_left(tmp_path):
    write_and_die = "with replacing(sys.argv[1]) as part: part.write_text('half'); os.kill(os.getpid(), 9)"
    code = f"import os, sys\nfrom jester_eval.common.files import replacing\n{write_and_die}"
    subprocess.run([sys.executable, "-c", code, tmp_path / "model.json"], check=False)
    (tmp_path / "arrays-0123456789abcdef.npz").write_text("moved in, but never listed")
    assert len(list(tmp_path.iterdir())) == 2
    api.save_model(api.fit(RATINGS, "item_mean"), tmp_path)
    listed = json.loads((tmp_path / "model.json").read_text())["arrays"]
    assert {path.name for path in tmp_path.iterdir()} == {"model.json", listed}


def test_a_changed_copy_follows_the_run_s_seed_unless_it_has_its_own():
    def seed_of(model):
        return api.fit(RATINGS, model, seed=7).predictor.model.seed

    assert seed_of(ALS().replace(rank=5)) == 7
    assert seed_of(ALS(seed=0).replace(rank=5)) == seed_of(ALS().replace(seed=0)) == 0
