"""The docs' examples work, and their links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from jester_eval.cli.purposes import PURPOSES
from jester_eval.common import catalog
from jester_eval.data import File
from jester_eval.evaluation.plan import Plan
from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(sh|python|yaml)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)
RANKED_ROW = r"^ +1  .* \d+\.\d{3} \[\d+\.\d{3}, \d+\.\d{3}\]"
PRINTS = {
    "--help": r"^  recommend +list",
    "--cfg": r"^  rank: null",
    "inspect": r"^ratings +[\d,]+ \(mean",
    "recommend": r"^1 +\S+ +-?\d",
    "ask": r"^5\. j\d+",
    "report": "^Wrote",
    "check": r"passes (\d+) of \1 checks",
    "register": r"^Registered models:/\w+/1",
}


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.stem)
def test_examples_run(cli, page):
    Path("dated.csv").rename("ratings.csv")
    for language, file, text in BLOCK.findall(page.read_text()):
        if file:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(text)
        elif language == "python":
            check_python(text)
        else:
            for program, *arguments in (shlex.split(line, comments=True) for line in text.splitlines()):
                assert program == "jester-eval"
                check_command(arguments, cli(shlex.join(arguments)).out)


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


@pytest.mark.parametrize(("group", "page"), [("data", "data"), ("split", "splits"), ("model", "models")])
def test_every_config_is_documented(group, page):
    words = re.findall(r"\w+", (ROOT / f"docs/{page}.md").read_text())
    assert set(catalog.names(group)) <= set(words)


def test_every_command_setting_and_study_is_documented():
    words = set(re.findall(r"\w+", " ".join(page.read_text() for page in PAGES)))
    assert {
        *PURPOSES,
        *Plan.defaults(),
        *File.defaults(),
        *(path.stem for path in catalog.EXPERIMENTS_DIR.glob("*.yaml")),
    } <= words
