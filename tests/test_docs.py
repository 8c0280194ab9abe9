"""The docs' examples work, and their links lead somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from jester_eval.common import catalog
from tests.support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(sh|python|yaml)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.stem)
def test_examples_run(cli, page):
    Path("small.csv").rename("ratings.csv")
    for language, file, text in BLOCK.findall(page.read_text()):
        if file:
            Path(file).parent.mkdir(parents=True, exist_ok=True)
            Path(file).write_text(text)
        elif language == "python":
            assert run_python(text).strip()
        else:
            for program, *arguments in (shlex.split(line, comments=True) for line in text.splitlines()):
                assert program == "jester-eval" and cli(shlex.join(arguments)).out.strip()


def run_python(code):
    return subprocess.run([sys.executable, "-c", code], check=True, stdout=subprocess.PIPE).stdout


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
