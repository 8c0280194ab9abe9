"""The report and the MLflow UI, in headless Chromium. SCREENSHOTS=DIR keeps what it sees."""

import json
import os
import shutil
import signal
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import SMALL, finish, free_port, start, stored_runs

expect.set_options(timeout=60_000)


@pytest.fixture
def page(request):
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page(viewport={"width": 1600, "height": 900})
        page.route(lambda url: url.startswith("http") and "//127.0.0.1:" not in url, lambda route: route.abort())
        yield page
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{request.node.name}.png", full_page=True)
        browser.close()


def test_report(cli, page):
    name = "<img src=x onerror=alert(1)>$a^$"
    Path("small.csv").rename(f"{name}.csv")
    data = f"data=file 'data.path={name}.csv' data.texts=texts.csv good_rating=1 top_n=[1,5]"
    cli(f"-m {data} model=svd model.rank=2,5 split.given=5,15")
    cli(f"-m {data} model=item_cf,content_svd,svd pictures=true")
    cli(f"{data} model=bias \"model.name='{name}'\"")
    cli("report out=page.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(Path("page.html").resolve().as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    text = page.inner_text("body")
    for expected in (
        f"{name}.csv, split given15", "Difference from the leader", "Accuracy against time", "Error against given",
        "Error against rank", "Error by user activity", "Error by item popularity", "Precision and recall", "ROC",
        "4-fold cross-validation over users", "model.rank=2,5", "numpy",
    ):  # fmt: skip
        assert expected in text
    assert name in page.locator(".ranking td").all_inner_texts()
    pictures = {path.name for path in Path("mlartifacts").rglob("*.png")}
    assert pictures == {
        "singular_values.png",
        "item_similarity.png",
        "held_out_ratings.png",
        "top_words_of_each_topic.png",
    }
    assert page.locator("img[alt=content_svd]").count() == 3


def test_ui(cli, page):
    cli(f"-m {SMALL} model=svd_ridge model.rank=1,4,2")
    cli(f"-m {SMALL} model=global_mean,bias")
    runs, port = stored_runs(), free_port()
    ranked = sorted(runs, key=lambda run: run.data.metrics["rmse"])
    process = start(f"ui port={port} browser=false")
    try:
        url = process.stdout.readline().split()[-1]
        family = psutil.Process(process.pid).children(recursive=True)
        listening = {c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"}
        assert listening == {"127.0.0.1"}
        assert "port=N" in cli(f"ui port={port}", status=1).err

        page.goto(url)
        expect(page.get_by_text("Group:")).to_have_count(2)
        expect(page.get_by_role("columnheader", name="rmse", exact=True).first).to_be_visible()
        links = page.locator(".ag-row a[href*='/runs/']")
        expect(links).to_have_count(5)
        shown = [link.inner_text() for link in sorted(links.all(), key=lambda link: link.bounding_box()["y"])]
        assert [name for name in shown if "svd" in name] == [
            r.info.run_name for r in ranked if "svd" in r.info.run_name
        ]
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/runs_table.png")

        ids, experiments = json.dumps([run.info.run_id for run in runs[:3]]), json.dumps([runs[0].info.experiment_id])
        page.goto(f"http://127.0.0.1:{port}/#/compare-runs?runs={ids}&experiments={experiments}")
        expect(page.get_by_text("Comparing 3 Runs")).to_be_visible()
        expect(page.locator(".parcoords .axis-title", has_text="model.rank")).to_be_visible()
    finally:
        process.send_signal(signal.SIGTERM)
        finish(process)
    assert not psutil.wait_procs(family, timeout=30)[1]
