import importlib
import shutil
import sys
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from mlflow.pyfunc.scoring_server import infer_and_parse_data

from jester_eval import api
from jester_eval.tracking import Tracking, serving
from jester_eval.tracking.registry import register
from tests.support import _, from_matrix

RATINGS = from_matrix([[1, 2, _], [3, _, 5], [5, 4, 2]], (1, 5))
MODEL = """
import pathlib
import numpy as np
from jester_eval.models import Model

class Own(Model):
    table: pathlib.Path = "table.txt"

    def fit(self, train):
        return self

    def predict(self, given, users, items):
        import tabulate
        from levels import shift
        return np.full(len(users), float(pathlib.Path(self.table).read_text()) + shift.SHIFT)
"""
CELLS = pd.DataFrame({"user": ["u1"], "item": ["j3"]})


def own_model(folder, shift):
    (folder / "levels").mkdir(exist_ok=True)
    files = {"__init__.py": "", "model.py": MODEL, "shift.py": f"SHIFT = {shift}", ".env": "secret", "users.csv": ""}
    for name, text in files.items():
        (folder / "levels" / name).write_text(text)
    (folder / "table.txt").write_text("2")
    forget_own_model()
    return importlib.import_module("levels.model").Own()


def forget_own_model():
    for name in [name for name in sys.modules if name.partition(".")[0] == "levels"]:
        del sys.modules[name]


def load(store, uri):
    name, version = uri.split("/")[1:]
    return mlflow.pyfunc.load_model(store.client.get_model_version_download_uri(name, version))


def test_each_version_carries_and_runs_its_own_code(project, monkeypatch, capsys):
    monkeypatch.syspath_prepend(project)
    store = Tracking().open()
    made_in_the_ui = store.client.create_experiment("ui", "mlflow-artifacts:/1")
    run_id = store.connection.create_run(made_in_the_ui, "run", {"identity": "abc"})
    uris = [register(store, run_id, api.fit(RATINGS, own_model(project, shift)), "m", "Why.") for shift in (1, 2.5)]
    assert store.client.get_model_version("m", 2).description == "Why."
    tags = {model.tags["mlflow.modelVersions"] for model in store.client.search_logged_models([made_in_the_ui])}
    assert tags == {'[{"name": "m", "version": "1"}]', '[{"name": "m", "version": "2"}]'}

    carried = {path.name for path in Path("mlartifacts").rglob("*")}
    assert "shift.py" in carried and not carried & {".env", "users.csv", "jester5k.npz", "cli"}
    requirements = next(Path("mlartifacts").rglob("requirements.txt")).read_text()
    assert "tabulate==" in requirements and "numpy==" in requirements and "hydra" not in requirements

    shutil.rmtree("levels")
    Path("table.txt").unlink()
    forget_own_model()
    monkeypatch.chdir(project.rename(project.with_name("moved")))
    store = Tracking().open()
    first, second = (load(store, uri) for uri in uris)
    assert [model.predict(CELLS)["prediction"][0] for model in (first, second, first)] == [3, 4.5, 3]
    assert "fitted again" not in capsys.readouterr().err
    assert sys.modules["jester_eval.api"] is api and "levels" not in sys.modules

    rows = [{"user": "007", "item": "j1", "rating": 4}, {"user": "007", "item": "j2"}]
    for request, answers in ((rows[:1], [4]), (rows, [4, 3])):
        served = infer_and_parse_data({"dataframe_records": request}, first.metadata.get_input_schema())
        for cells in (pd.DataFrame(request), served):
            assert first.predict(cells)["prediction"].tolist() == answers
    with pytest.raises(MlflowException, match="no number"):
        first.predict(CELLS.assign(rating="good"))


def test_the_registry_may_be_another_store(project, monkeypatch):
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", f"sqlite:///{shutil.copy('mlflow.db', 'registry.db')}")
    store = Tracking().open()
    uri = register(store, store.connection.create_run("0", "run", {}), api.fit(RATINGS, "item_mean"), "m")
    assert not store.client.search_registered_models()
    assert load(Tracking(uri="registry.db").open(), uri).predict(CELLS)["prediction"][0] == 3.5


def test_versions_in_the_layout_of_release_0_1_run_the_loader_that_each_carries(tmp_path, monkeypatch):
    loader = "import types\n_load_pyfunc = lambda path: types.SimpleNamespace(predict=lambda cells: {})"
    models, path = [], [*sys.path]
    for version in (1, 2):
        code = tmp_path / f"{version}/code"
        (code / "jester_eval/tracking").mkdir(parents=True)
        (code / "jester_eval/__init__.py").touch()
        (code / "jester_eval/tracking/serving.py").write_text(loader.format(version))
        monkeypatch.syspath_prepend(code)  # As MLflow does.
        models.append(serving._load_pyfunc(str(code.parent / "data/recommender")))
    assert [model.predict(CELLS) for model in models] == [1, 2]
    assert sys.path == path


def test_a_served_model_gives_the_lists_that_it_gives_here(project):
    store, recommender = Tracking().open(), api.fit(RATINGS, "most_popular", good_rating=4)
    served = load(store, register(store, store.connection.create_run("0", "run", {}), recommender, "m"))
    rows = [{"user": "new", "item": "j1", "rating": 4}, {"user": "u1"}]
    for request, n in ((rows, 2), (rows[1:], 1)):
        cells = infer_and_parse_data({"dataframe_records": request}, served.metadata.get_input_schema())
        lists = served.predict(cells, params={"n": n})
        assert lists.query("user == 'u1'")["item"].tolist() == ["j3"] and len(lists) == 2 * n - 1
        assert (
            lists.query("user == 'new'")["item"].tolist()
            == recommender.recommend(ratings={"j1": 4})["item"].tolist()[: 2 * n - 2]
        )
