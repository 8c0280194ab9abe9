"""The report and the MLflow UI, in headless Chromium. SCREENSHOTS=DIR keeps what it sees."""

import base64
import io
import json
import os
import re
import shutil
import signal
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright
from pypdf import PdfReader

from tests.support import SMALL, finish, free_port, start, stored_runs

A4_TEXT_PIXELS = 688
BROKEN_HEADER_WORDS = """[...document.querySelectorAll("th")].flatMap(header => [...header.childNodes])
    .filter(node => node.nodeType == Node.TEXT_NODE)
    .flatMap(node => [...node.data.matchAll(/[A-Za-z]+/g)].filter(word => {
        const range = new Range();
        range.setStart(node, word.index);
        range.setEnd(node, word.index + word[0].length);
        return range.getClientRects().length > 1;
    }).map(word => word[0]))"""
expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1600, "height": 900})
        page.route(lambda url: url.startswith("http") and "//127.0.0.1:" not in url, lambda route: route.abort())
        yield page
        browser.close()


def keep(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def label_pixels(page):
    """The size on the screen of each text in each plot."""
    for source, pixels in page.evaluate("[...document.images].map(image => [image.src, image.width])"):
        svg = base64.b64decode(source.partition(",")[2]).decode()
        points = float(re.search(r'width="([\d.]+)pt"', svg)[1])
        yield from (float(size) * pixels / points for size in re.findall(r"font(?:-size)?: ([\d.]+)px", svg))


@pytest.mark.slow
def test_report(cli, page):
    name = "<img src=x onerror=alert(1)>$a^$"
    Path("small.csv").rename(f"{name}.csv")
    Path("texts.csv").write_text(Path("texts.csv").read_text().replace("doctor", "доктор"))
    data = f"data=file 'data.path={name}.csv' data.texts=texts.csv good_rating=1 top_n=[1,5]"
    long_name = name + "_and_a_very_long_name_with_no_space" * 2
    cli(f"-m {data} model=svd model.rank=2 split.given=5 seed=0,1")
    cli(f"-m {data} model=svd model.rank=2,5")
    cli(f"{data} model=content_svd pictures=true")
    cli(f"{data} model=bias \"model.name='{long_name}'\"")
    cli("report out=page.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.set_viewport_size({"width": 1280, "height": 900})
    page.goto(Path("page.html").resolve().as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)") and fits(page)
    text = page.inner_text("body")
    for expected in (
        f"{name}.csv, split given15", "Difference from the leader", "Accuracy against time", "Error against given",
        "Error against rank", "By history", "RMSE by item popularity", "Precision and recall", "ROC",
        "4-fold cross-validation over users", "model.rank=2,5", "numpy", "content_svd: Singular values",
    ):  # fmt: skip
        assert expected in text
    assert long_name in page.locator(".ranking td").all_inner_texts() and "доктор" in page.inner_text(".words")
    page.locator("nav a").last.click()
    page.reload()
    expect(page.get_by_role("heading", name="To run it again")).to_be_in_viewport()
    keep(page, "report_at_1280")

    page.set_viewport_size({"width": 360, "height": 640})
    row = page.locator(".ranking tbody tr", has_text=long_name)
    row.scroll_into_view_if_needed()
    for column in ("model", "verdict", "p"):
        expect(row.locator(f"[data-column={column}]")).to_be_in_viewport(ratio=0.99)
    assert fits(page) and min(label_pixels(page)) >= 10
    keep(page, "report_on_a_phone")

    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_TEXT_PIXELS, "height": 1000})
    assert fits(page) and page.get_by_role("columnheader", name="verdict").first.is_visible()
    printed = page.pdf(format="A4", path=Path(os.environ.get("SCREENSHOTS", "."), "report.pdf"))
    sheets = [" ".join(sheet.extract_text().split()) for sheet in PdfReader(io.BytesIO(printed)).pages]
    words = " ".join(sheets)
    assert words.count("verdict") >= 2 and "<0.001" in words and "worse" in words
    for sheet in sheets:  # A caption is on the sheet of its table's header.
        assert sheet.count(", split given15 (") == sheet.count("vs leader")
        assert sheet.count("Lists of 5, tested") == sheet.count("catalogue coverage popularity")
    assert page.evaluate(BROKEN_HEADER_WORDS) == []


@pytest.mark.slow
def test_ui(cli, page):
    first = "model=svd_ridge model.rank=1,4,2"
    cli(f"-m {first} {SMALL}")
    cli(f"-m model=global_mean,svd_ridge model.rank=4 {SMALL}")
    runs, port = stored_runs(), free_port()
    ranked = [run.info.run_name for run in sorted(runs, key=lambda run: run.data.metrics["rmse"])]
    links = page.locator(".ag-row a[href*='/runs/']")

    def shows(names):
        expect(page.get_by_role("columnheader", name="rmse", exact=True).first).to_be_visible()
        expect(links).to_have_count(len(names))
        assert [link.inner_text() for link in sorted(links.all(), key=lambda link: link.bounding_box()["y"])] == names

    def choose_view(name):
        page.get_by_role("button", name="data.path=small.csv").click()
        page.get_by_role("menu").get_by_text(name).click()

    process = start(f"ui port={port} browser=false")
    try:
        url = process.stdout.readline().split()[-1]
        family = psutil.Process(process.pid).children(recursive=True)
        listening = {c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"}
        assert listening == {"127.0.0.1"}
        assert "port=N" in cli(f"ui port={port}", status=1).err

        page.goto(url)
        shows([ranked[0], ranked[-1]])
        keep(page, "runs_table")
        page.reload()
        choose_view(first)
        shows(ranked[:3])

        links.get_by_text(ranked[0]).click()
        expect(page.get_by_text("95% interval")).to_be_visible()
        keep(page, "run")
        page.go_back()
        choose_view("All runs")
        shows(ranked)

        ids, experiments = json.dumps([run.info.run_id for run in runs[:3]]), json.dumps([runs[0].info.experiment_id])
        page.goto(f"http://127.0.0.1:{port}/#/compare-runs?runs={ids}&experiments={experiments}")
        expect(page.get_by_text("Comparing 3 Runs")).to_be_visible()
        expect(page.locator(".parcoords .axis-title", has_text="model.rank")).to_be_visible()
    finally:
        process.send_signal(signal.SIGTERM)
        finish(process)
    assert not psutil.wait_procs(family, timeout=30)[1]
