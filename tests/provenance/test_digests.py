import importlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from jester_eval.models import Bias, as_model
from jester_eval.provenance import (
    PACKAGE,
    code_digest,
    libraries,
    own_digest,
    own_part_changed,
    scored_model,
    stage_own_code,
)
from jester_eval.provenance.syntax import read_syntax

FILES = {
    "mine/__init__.py": "",
    "mine/model.py": """from typing import Any, Literal
from jester_eval.models import Bias

class Own(Bias):
    source: Any = None
    kind: Literal["mine"] = "mine"

    def fit(self, train):
        from .parts import helper
""",
    "mine/parts/helper.py": "import tabulate\nSHIFT = 1\n",
    "mine/unused.py": "",
    "mine/.env": "TOKEN=secret",
}

PATHS = "from pathlib import Path\nPaths = str | Path | dict[str, list[tuple[Path]]] | None\n"
DECLARED = {"mine/model.py": PATHS + FILES["mine/model.py"].replace("source: Any", "source: Paths")}


@pytest.fixture
def own(tmp_path, monkeypatch):
    """Writes files, and makes the model as a new process would."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] == "mine"]:
            del sys.modules[name]

    def make(files=None, **settings):
        for name, text in (files or {}).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        forget()
        importlib.invalidate_caches()
        return importlib.import_module("mine.model").Own(**settings)

    make(FILES)
    yield make
    forget()


def digests(model):
    return code_digest(model), own_digest(model)


@pytest.mark.parametrize(
    ("edit", "matters"),
    [
        ({"mine/parts/helper.py": '"""Helps."""\nimport tabulate\n\nSHIFT = (\n    1  # one\n)\n'}, False),
        ({"mine/unused.py": "X = 1"}, False),
        ({"mine/parts/helper.py": "import tabulate\nSHIFT = 1.0\n"}, True),
        ({"mine/__init__.py": "X = 1"}, True),
    ],
)
def test_only_an_edit_of_code_that_runs_counts(own, edit, matters):
    code, stored = digests(own())
    edited = own(edit)
    assert (code_digest(edited) != code) == matters
    assert own_part_changed(edited, {"own": stored}) == matters
    assert own_part_changed(as_model({"name": "hybrid", "members": [edited]}), {"own": stored}) == matters


@pytest.mark.parametrize("source", ["data/a.txt", Path("data/a.txt"), "data", {"deep": [("data",)]}])
def test_the_content_of_a_named_file_counts(own, source):
    first, same, other = (digests(own(DECLARED | {"data/a.txt": text}, source=source)) for text in "112")
    assert first == same
    assert first[0] != other[0] and first[1] != other[1]


def test_a_setting_that_is_not_declared_as_a_path_names_no_file(own):
    assert digests(own({"data/a.txt": "1"}, source="data")) == digests(own({"data/a.txt": "2"}, source="data"))


def test_a_run_of_release_0_2_is_checked_against_the_files_that_its_text_named(own, tmp_path, monkeypatch):
    stored = {"own": "6990f6c4e4d9deb5"}  # As that release computed it.
    model = own({"data/a.txt": "1"}, source="data/a.txt")
    assert scored_model(model.config(), stored, None).source == "data/a.txt"
    monkeypatch.chdir("mine")
    assert scored_model(model.config(), stored, str(tmp_path)).source == str(tmp_path / "data/a.txt")
    (tmp_path / "data/a.txt").write_text("2")
    assert scored_model(model.config(), stored, str(tmp_path)) is None


def test_text_that_names_no_input_is_only_text(own):
    plain = digests(own(DECLARED))
    for text in ("", "x" * 5000, "~nobody-at-all", "a\0b"):
        assert digests(own(source=text, name="mine")) == plain
    everything = own(source=".")
    assert code_digest(everything) != code_digest(everything)
    assert own_digest(everything) == plain[1]


def test_a_library_counts_for_the_code_that_imports_it(own, monkeypatch):
    models = [own(), as_model("surprise_svd"), Bias()]
    before = [digests(model) for model in models]
    installed = libraries._distributions
    upgraded = {"tabulate": {"tabulate": "99"}, "surprise": {"scikit-surprise": "99"}}
    monkeypatch.setattr(libraries, "_distributions", lambda name: upgraded.get(name) or installed(name))
    assert [code_digest(model) != code for model, (code, _) in zip(models, before, strict=True)] == [True, True, False]
    assert [own_digest(model) for model in models] == [stored for _, stored in before]


def test_code_that_the_files_do_not_show_is_never_reused(own):
    notebook = type("Own", (Bias,), {"__module__": "a_notebook"})()
    stale = own()
    code_digest(stale)
    Path("mine/model.py").write_text(FILES["mine/model.py"] + "X = 1\n")
    for model in (notebook, stale):
        assert code_digest(model) != code_digest(model)


def test_a_run_of_release_0_1_shows_whether_the_user_edited_the_model(own):
    stored = {"code": "c362b7a4cf8542ab"}  # As that release computed it for FILES.
    assert not own_part_changed(own(), stored)
    assert own_part_changed(own({"mine/parts/helper.py": "SHIFT = 2\n"}), stored)
    assert not own_part_changed(Bias(), {"code": "any"})


def test_the_stored_digest_keeps_its_value():
    """Runs hold it, so a change of the rule or of Python would refuse them all."""
    source = b"def f(a, *, b=None):\n    return f'{a!r:>{b}} \\u00e9', {**a, 1: u'x'}\nclass C: pass\n"
    assert read_syntax(source, "").digest[:16] == "16099591f98d99fe"
    source = b"import a.b as c\nfrom . import d\ntry:\n    e = {k: v for k, v in c}\nexcept (A, B):\n    pass\n"
    assert read_syntax(source, "").digest[:16] == "7ef7f6da7b53a36d"  # As Python 3.11 gave it.


def test_only_needed_code_is_staged(own, tmp_path):
    assert stage_own_code([own(), Bias()], tmp_path / "staged") == [tmp_path / "staged/mine"]
    staged = {path.relative_to("staged").as_posix() for path in Path("staged").rglob("*") if path.is_file()}
    assert staged == {"mine/__init__.py", "mine/model.py", "mine/parts/helper.py"}


EDIT_THE_PACKAGE = """
import json, pathlib
from jester_eval.models import as_model
from jester_eval.provenance import code

def digests():
    code._our_code.cache_clear()
    models = {"bias": "bias", "als": "als", "ubcf": "ubcf", "hybrid": {"name": "hybrid", "members": ["als"]}}
    return {name: code.code_digest(as_model(spec)) for name, spec in models.items()}

changed = {}
for name in json.loads(input()):
    before, file = digests(), pathlib.Path("jester_eval", name)
    file.write_text(file.read_text() + "# A comment.\\n")
    assert digests() == before
    file.write_text(file.read_text() + "EDITED = 1\\n")
    changed[name] = [model for model, digest in digests().items() if digest != before[model]]
print(json.dumps(changed))
"""


def test_an_edit_of_this_package_reruns_the_models_that_it_can_change(tmp_path):
    everything = ["bias", "als", "ubcf", "hybrid"]
    expected = {
        "models/factors/als.py": ["als", "hybrid"],
        "models/kernels/neighbours.py": ["ubcf"],
        "splits/file.py": everything,
        "evaluation/predictor.py": everything,
        "data/ratings.py": everything,
        "models/peers/eigentaste.py": [],
        "report/page.py": [],
    }
    shutil.copytree(PACKAGE, tmp_path / "jester_eval")
    shutil.copytree(PACKAGE.parent / "conf", tmp_path / "conf")
    command = [sys.executable, "-c", EDIT_THE_PACKAGE]
    output = subprocess.check_output(command, input=json.dumps(list(expected)), cwd=tmp_path, text=True)
    assert json.loads(output) == expected
