"""The docs' examples work, and their links lead somewhere."""

import inspect
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from jester_eval import api
from jester_eval.cli.purposes import PURPOSES
from jester_eval.common import catalog
from jester_eval.data import File
from jester_eval.evaluation.plan import Plan
from jester_eval.recommending.recommender import Recommender
from tests.support import ROOT, random_log

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'(?ms)^```(sh|python|yaml)(?: title="([^"]+)")?\n(.*?)^```(?:\n\n```text\n(.*?)^```)?')
"""A block's language, the file that it stands for, its text, and the output that the page shows under it."""
RANKED_ROW = r"^ +1  .* \d+\.\d{3} \[\d+\.\d{3}, \d+\.\d{3}\]"
PRINTS = {
    "--help": r"^  recommend +list",
    "--cfg": r"^  rank: null",
    "inspect": r"^(ratings +[\d,]+ \(mean|interactions +[\d,]+, of)",
    "similar": r"^1 +\S+ +0\.\d",
    "recommend": r"^1 +\S+ +-?\d",
    "ask": r"^5\. j\d+",
    "report": "^Wrote",
    "check": r"passes (\d+) of \1 checks",
    "register": r"^Registered models:/\w+/1",
}


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, id=page.stem, marks=[] if page.stem == "README" else [pytest.mark.slow])
        for page in PAGES
        if BLOCK.search(page.read_text())
    ],
)
def test_examples_run(cli, page):
    Path("dated.csv").rename("ratings.csv")
    if page.stem == "README":  # Its reader has run on Jester in the same folder, and brings a log of their own.
        cli("model=global_mean")
        random_log().to_csv("orders.csv", index=False)
    for language, file, text, shown in BLOCK.findall(page.read_text()):
        if file:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(text)
        elif language == "python":
            check_python(text)
        else:
            for program, *arguments in (shlex.split(line, comments=True) for line in text.splitlines()):
                assert program == "jester-eval"
                printed = cli(shlex.join(arguments)).out
                check_command(arguments, printed)
            if "data=file" not in text:  # The pages' files are not the made-up ones that stand in for them here.
                assert not lines_not_printed(shown, printed), printed


def lines_not_printed(shown, printed):
    """A page may leave out lines and columns, so a shown line counts if a printed one has its words in that order."""

    def is_within(words, line):
        rest = iter(re.findall(r"[^\s:]+", line))
        return all(word in rest for word in words)

    return [
        line
        for line in filter(None, shown.splitlines())
        if not any(is_within(re.findall(r"[^\s:]+", line), each) for each in printed.splitlines())
    ]


def test_a_figure_that_was_not_printed_is_found():
    page = "```sh\njester-eval\n```\n\n```text\nbias 4.4 worse\n\nsvd 4.4\n4.6 svd\n```"
    ((*_, shown),) = BLOCK.findall(page)
    assert lines_not_printed(shown, "1 bias 4.4 0.02 worse\n2 svd 4.6 0.04 worse") == ["svd 4.4", "4.6 svd"]


def check_command(arguments, printed):
    out = next((argument.removeprefix("out=") for argument in arguments if argument.startswith("out=")), None)
    assert not out or Path(out).stat().st_size > 100
    expected = "^Wrote" if out and arguments[0] != "compare" else PRINTS.get(arguments[0], RANKED_ROW)
    assert re.search(expected, printed, re.MULTILINE) and not re.search(r"\bnan\b|FAILED", printed), printed


def check_python(code):
    """A comment after a print says what it prints."""
    printed = subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.PIPE, text=True).stdout
    expected = re.findall(r"^print\(.*\)  # (.*)", code, re.MULTILINE)
    assert expected and all(text in printed for text in expected) and not re.search(r"(?i)\bnan\b", printed), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


def code_spans(text):
    """The pieces of code on a page: what stands between backticks, and the lines of its blocks."""
    blocks = re.findall(r"^```.*?\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    prose = re.sub(r"^```.*?^```", "", text, flags=re.MULTILINE | re.DOTALL)
    return [*re.findall(r"`([^`]+)`", prose), *(line for block in blocks for line in block.splitlines())]


def undocumented(names, prefix, text):
    """A name counts if it is code by itself, or follows its prefix in code. The same word in a sentence does not."""
    spans = "\n".join(code_spans(text))
    forms = r"^{name}(=.*)?$|(?<![\w.]){prefix}{name}\b"
    return {name for name in names if not re.search(forms.format(name=name, prefix=prefix), spans, re.MULTILINE)}


def test_a_word_in_a_sentence_or_in_other_code_documents_nothing():
    page = "The best `svd` is `model=ease`, not `run=best`.\n```sh\njester-eval model=als split=bias\n```"
    assert undocumented(["best", "svd", "ease", "als", "bias"], "model=", page) == {"best", "bias"}


@pytest.mark.parametrize(("group", "page"), [("data", "data"), ("split", "splits"), ("model", "models")])
def test_every_config_is_documented(group, page):
    assert not undocumented(catalog.names(group), f"{group}=", (ROOT / f"docs/{page}.md").read_text())


def test_every_command_setting_and_study_is_documented():
    manual = "\n".join(page.read_text() for page in PAGES if page.name != "CHANGELOG.md")
    assert not undocumented(PURPOSES, "jester-eval ", manual)
    assert not undocumented(Plan.defaults(), r"(?=\w+[=.])", manual)
    assert not undocumented(File.defaults(), r"data\.", manual)
    assert not undocumented([path.stem for path in catalog.EXPERIMENTS_DIR.glob("*.yaml")], "experiment=", manual)


def test_the_readme_links_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert linked == {page.name for page in ROOT.glob("docs/*.md")}


def test_the_reference_of_the_api_has_every_name_and_argument():
    reference = (ROOT / "docs/python.md").read_text().partition("## Reference")[2]
    assert not {name for name in api.__all__ if not re.search(rf"`api\.{name}\b", reference)}
    calls = {f"api.{name}": getattr(api, name) for name in api.__all__}
    calls |= {name: member for name, member in vars(Recommender).items() if not name.startswith("_")}
    shown = dict(re.findall(r"^\| `([\w.]+)\((.*?)\)` \|", reference, re.MULTILINE))
    for name, function in calls.items():
        if inspect.isfunction(function):
            arguments = [each for each in inspect.signature(function).parameters if each != "self"]
            assert re.findall(r"\w+", shown[name]) == arguments, name
    assert not [setting for setting in Plan.defaults() if f"`{setting}`" not in reference]
