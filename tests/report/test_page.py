"""What the report says must be true of its runs."""

import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from mlflow import MlflowClient

from jester_eval import api
from jester_eval.report import page
from jester_eval.report.figures import BoardFigures, Figures
from jester_eval.report.methods import methods
from jester_eval.tracking import Tracking
from tests.support import SMALL, as_frame, random_ratings, stored_runs, write_own_model

RATINGS = random_ratings()
BROKEN_FIT = "    def fit(self, train):\n        raise RuntimeError('no luck')\n"


@pytest.fixture
def report(cli, monkeypatch):
    """The page without its plots, which take most of the time."""
    monkeypatch.setattr(Figures, "of", lambda self, board: BoardFigures([]))

    def write(arguments="report"):
        cli(arguments)
        return BeautifulSoup(Path("report.html").read_text(), "html.parser")

    return write


def cells(soup):
    return [each.text for each in soup.select("caption, td:not([data-column=seconds])")]


@pytest.fixture
def replay(cli, report, monkeypatch, empty_store, tmp_path_factory):
    """The page that a page's own commands make in another folder."""

    def run(soup):
        folder = tmp_path_factory.mktemp("again")
        for file in ("small.csv", empty_store):
            shutil.copy(file, folder)
        *commands, last = (each.text.removeprefix("jester-eval ") for each in soup.select("#again pre"))
        with monkeypatch.context() as patch:
            patch.chdir(folder)
            for command in commands:
                cli(command)
            return report(last)

    return run


@pytest.mark.slow
def test_the_commands_give_the_tables_after_reuse_and_confirmation(cli, report, replay):
    cli(f"-m {SMALL} model=svd,global_mean model.rank=2 'tune.svd.share=[0.5,0.9]' split.reserve=0.2")
    cli(f"-m {SMALL} model=global_mean,bias split.reserve=0.2 tracking.experiment=jester-eval")
    latest = report("report sweep=latest baseline=global_mean metric=mae")
    assert "svd" not in latest.text and cells(replay(latest)) == cells(latest)

    cli(f"confirm run={stored_runs()[0].info.run_id}")
    whole = report()
    assert len(whole.select(".ranking")) == 2 and cells(replay(whole)) == cells(whole)
    (confirmation,) = (section.text for section in whole.select("section[id^=board]") if "one fit" in section.text)
    assert not any(untrue in confirmation for untrue in ("4-fold", "folds=4", "Holm", "paired"))


def test_runs_with_no_command_of_their_own_are_repeated_from_their_configs(cli, report, replay):
    cli(f"-m {SMALL} model=bias,item_mean,global_mean split=all_but top_n=[3] good_rating=1")
    MlflowClient(f"sqlite:///{Path('mlflow.db').resolve()}").delete_run(stored_runs()[0].info.run_id)
    soup = report()
    assert "These repeat item_mean" in soup.text and soup.select_one("#again").text.count("--config-path") == 2
    assert cells(replay(soup)) == cells(soup)
    api.evaluate(RATINGS, "svd", tracking=Tracking())
    assert "No command makes svd" in report().text


def test_one_relative_path_from_two_folders(cli, report, replay, project, monkeypatch):
    for month, seed in (("jan", 1), ("feb", 2)):
        Path(month).mkdir()
        as_frame(random_ratings(seed=seed)).to_csv(f"{month}/r.csv", index=False)
        with monkeypatch.context() as patch:
            patch.chdir(month)
            cli(f"data=file data.path=r.csv model=bias {shlex.quote(f'tracking.uri=sqlite:///{project}/mlflow.db')}")
    soup = report()
    assert [each.text for each in soup.select("section[id^=board] h3")] == ["feb/r.csv", "jan/r.csv"]
    assert cells(replay(soup)) == cells(soup)


def test_a_store_with_several_studies_and_a_later_run(cli, report):
    for study, models in (("tuned", "bias,svd_ridge"), ("lists", "ease,popular")):
        cli(f"experiment={study} {SMALL} model={models} good_rating=1 trials=2 split.folds=2")
    cli(f"{SMALL} model=ease good_rating=1 split.folds=2")
    soup, printed = report(), cli("compare").out
    tuned, lists, later = (section.text for section in soup.select("section[id^=study]"))
    assert "each is tuned" in tuned and "svd_ridge tuned leads by RMSE" in tuned and " ease" not in tuned
    assert "best top ten" in lists and "by nDCG@10" in lists and "RMSE" not in lists
    assert "Runs outside a study" in later and "?" not in later
    for shown in soup.select("section[id^=study] > :is(h2, .question, .finding)"):
        assert shown.text in printed and (shown.text in soup.nav.text or "beside the other" in shown.text)


def test_a_file_that_changed_gets_a_command_for_each_version(cli, report):
    cli(f"{SMALL} model=bias")
    whole = pd.read_csv("small.csv")
    whole.head(2500).to_csv("small.csv", index=False)
    cli(f"{SMALL} model=bias")
    soup = report()
    first, _, second, _ = (each.text for each in soup.select("#again :is(pre, .note)")[:4])
    assert f"version with {len(whole):,} ratings" in first and "version with 2,500 ratings" in second
    assert len(soup.select(".ranking")) == soup.select_one("#again").text.count("model=bias") == 2


def test_failed_left_out_and_unfinished_are_named(cli, report, project, monkeypatch):
    write_own_model(project / "own", "broken", BROKEN_FIT)
    cli(f"-m {SMALL} --config-dir own model=bias,broken", status=1)
    cli(f"experiment=cold_items {SMALL} hydra.sweeper.params.model='\"bias,content_svd\"'")
    monkeypatch.setattr("jester_eval.study.study.Study.end", lambda self: None)
    cli(f"{SMALL} model=item_mean")
    soup = report()
    missing = soup.select_one("#missing").text
    assert "failed: RuntimeError: no luck" in missing and "content_svd is left out" in missing
    assert missing.count("did not end") == 1 and "model=item_mean" in missing
    assert "Do the texts help" in soup.nav.text
    assert [row.select_one("[data-column=model]").text for row in soup.select("tr:-soup-contains(failed)")] == [
        "broken"
    ]

    write_own_model(project / "own", "broken", "    pass\n")
    cli(f"{SMALL} --config-dir own model=broken")
    assert "no luck" not in report().text


def test_lists_stand_side_by_side_with_titles(cli, report):
    clicks = "data=file data.path=small.csv data.texts=texts.csv data.feedback=implicit data.rating_column=0"
    cli(f"-m {clicks} model=ease,most_popular hydra.sweep.dir=out")
    soup = report()
    assert "RMSE" not in soup.text and len(soup.select(".user")) == 3
    lists = pd.read_parquet("out/0/lists.parquet")
    for user in soup.select(".user"):
        shown = next(each for each in user.select(".lists div") if each.b.text == "ease")
        rows = lists[(lists["user"] == user.h5.text.split()[1].rstrip(",")) & (lists["rank"] <= 5)]
        assert [each.text for each in shown.select("li")] == [row.text + " ✓" * row.hit for row in rows.itertuples()]


def test_methods_count_a_rating_once_and_name_the_budget():
    board = api.compare(RATINGS, ["bias", "svd"], "bootstrap", tune={"svd": {"rank": [1, 2, 3]}}, metric="mae")
    held_out = board.leader.predictions
    text = methods(board)
    assert (
        f"{len(held_out.drop_duplicates(['user', 'item'])):,} distinct" in text and f"{len(held_out):,} in all" in text
    )
    assert "svd tuned took the best by MAE of all 3 points of rank=[1,2,3]" in text
    assert "counted once in each repeat" in board.title


def test_methods_name_side_information_and_the_resampled_unit(project):
    data = api.load("file", path="small.csv", texts="texts.csv")
    text = methods(api.compare(data, ["bias", "content_svd"], "items"))
    assert "content_svd also used item texts" in text and "over the test items" in text


def test_only_html_goes_under_the_pages_name(cli):
    cli(f"{SMALL} model=bias")
    assert "print that from a browser" in cli("report out=x.pdf", status=1).err and not Path("x.pdf").exists()


def test_many_leaderboards_say_which_have_no_plots(cli, report, monkeypatch):
    monkeypatch.setattr(page, "_MOST_PLOTTED_BOARDS", 1)
    cli(f"-m {SMALL} model=bias split.folds=2,3")
    assert report().text.count("only the largest have plots") == 1
