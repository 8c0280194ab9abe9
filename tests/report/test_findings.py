"""No table, plot or finding names a winner that a simple baseline beats, and each heading says what was asked."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from jester_eval import api
from jester_eval.data import File
from jester_eval.models import Bias
from jester_eval.report import export
from jester_eval.report.findings import finding, summary
from jester_eval.report.methods import methods
from jester_eval.report.tables import list_tables
from jester_eval.runs.sweep import Failure
from jester_eval.study.leaderboards import leaderboards
from jester_eval.study.sections import Section
from tests.support import as_frame, random_ratings

RATINGS = random_ratings()
MODELS = [{"name": "ease", "penalty": penalty} for penalty in (5, 500)]
WEEK = {"name": "time", "start": "2024-02-26", "period": "7d"}


@pytest.fixture(scope="module")
def shop():
    """Old items sell for seven weeks, and then three new ones take over. Only `trending` sees that."""
    rng = np.random.default_rng(0)
    days = rng.uniform(0, 63, 1500)
    items = np.where(days < 53, rng.integers(12, size=1500), rng.integers(12, 15, size=1500))
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
    frame = pd.DataFrame({"user": rng.integers(400, size=1500), "item": items, "date": dates})
    return api.from_frame(frame, feedback="implicit")


@pytest.fixture(scope="module")
def beaten(shop):
    return api.compare(shop, MODELS, WEEK, metric="ndcg_at_3")


def test_an_unrun_baseline_is_scored_and_tested_as_if_it_had_run(shop, beaten):
    run = api.compare(shop, [*MODELS, "most_popular", "trending"], WEEK, metric="ndcg_at_3").standings
    held = beaten.standings.assign(model=beaten.standings["model"].str.removesuffix(" (baseline)"))
    columns = ["ndcg_at_3", "ndcg_at_3_ci_low", "difference", "difference_ci_high", "p_value", "verdict"]
    pd.testing.assert_frame_equal(*(each.set_index("model").sort_index()[columns] for each in (held, run)))
    assert sorted(beaten.frame["model"]) == ["ease penalty=5", "ease penalty=500"] and "ease" in beaten.leader.label


def test_no_model_is_called_the_winner_where_a_baseline_is_ahead(beaten):
    assert set(beaten.frame["verdict"]) == {"worse"}
    assert str(beaten).startswith("No model beats the simple baselines. trending (baseline) leads by nDCG@3")
    (table,) = api.results_table(beaten).tables()
    assert [table.rows[row][0] for row, _ in table.best] == ["trending (baseline)"]
    assert summary([beaten, beaten]).startswith("No model clearly beats the simple baselines in any leaderboard.")


def test_a_lead_over_a_baseline_must_be_clear():
    twin = api.compare(RATINGS, [Bias(name="twin", user_damping=Bias().user_damping * 1.01), "bias"])
    assert finding(twin).startswith("No model clearly beats the simple baselines. twin ")
    assert finding(api.compare(RATINGS, ["svd_ridge", "bias"])).startswith("svd_ridge leads by RMSE")
    # For lists, bias is a model like any other.
    assert "No model" not in finding(api.compare(RATINGS, ["bias", "svd"], "items", metric="ndcg_at_5", good_rating=1))


def test_every_table_and_plot_of_lists_shows_the_baselines_that_apply(shop):
    board = api.compare(shop, MODELS, WEEK, metric="ndcg_at_3", repeats=True)
    baselines = {f"{name} (baseline)" for name in ("most_popular", "trending", "buy_again")}
    assert baselines < {row[0] for row in list_tables(board)[0].rows}
    assert baselines < set(pd.read_csv(io.StringIO(export.as_csv([Section([board])])))["model"])
    for plot in api.figures(board).values():
        texts = [*plot.figure.legends[0].get_texts(), *plot.figure.axes[0].get_yticklabels()]
        assert baselines < {text.get_text() for text in texts}, plot.title


@pytest.mark.parametrize(
    ("split", "repeats", "expected"),
    [
        (WEEK, False, ["start=2024-02-26, period=7d", "the future of all users, first purchases only"]),
        (WEEK, True, ["the future of all users, repeats allowed"]),
        ("last", True, ["each user's next item, repeats allowed"]),
        ("ratings", False, ["a split that ignores time, first purchases only"]),
    ],
)
def test_each_heading_says_which_question_it_answers(shop, split, repeats, expected):
    board = api.compare(shop, ["most_popular"], split, repeats=repeats)
    captions = [board.title, list_tables(board)[0].caption, api.results_table(board).tables()[0].caption]
    assert all(text in board.title for text in expected) and all(expected[-1] in each for each in captions)


def test_a_failed_model_is_in_each_table_and_export():
    boards = [api.compare(RATINGS, models, {"given": n}) for n, models in ((5, ["bias"]), (9, ["bias", "svd"]))]
    failure = Failure("svd given=5", "no luck", boards[0].leader.record.folds)
    boards = leaderboards([run for board in boards for run in board.results], failures=[failure])
    assert {row[0]: row[1] for row in api.ResultsTable(boards).tables()[0].rows}["svd"] == "failed"
    rows = pd.read_csv(io.StringIO(export.as_csv([Section(boards)], [failure])), dtype=str).set_index("verdict")
    assert rows.loc["failed", ["model", "heading", "cause"]].tolist() == ["svd", "frame given=5", "no luck"]
    assert set(rows["rank"].dropna()) == {"1", "2"}
    for text in (export.as_markdown([Section(boards)], [failure]), export.as_latex([Section(boards)], [failure])):
        assert "no luck" in text and any("svd" in line and "failed" in line for line in text.splitlines())


def test_the_footnote_names_what_each_column_was_tested_against():
    jan = api.compare(replace(RATINGS, name="jan"), ["bias", "global_mean"])
    feb = api.compare(replace(random_ratings(seed=1), name="feb"), ["item_mean", "global_mean"])
    notes = " ".join(api.results_table(jan, feb, baseline="bias").tables()[0].notes)
    assert "the leader of its column (in feb) or the baseline, bias (in jan)" in notes


def test_data_is_named_by_what_sets_it_apart(tmp_path):
    path = tmp_path / "r.csv"
    frame = as_frame(RATINGS).assign(shop=np.where(np.arange(len(RATINGS)) % 9, "web", "store"))
    frame.to_csv(path, index=False)

    def run(**settings):
        return api.evaluate(File(name="file", path=str(path), **settings), "bias", "ratings")

    runs = [run(), run(min_user_ratings=24), run(keep={"shop": ["web"]})]
    frame.head(2000).to_csv(path, index=False)
    boards = {board.data_name: board for board in leaderboards([*runs, run()])}
    assert boards.keys() == {
        f"r.csv ({len(RATINGS):,} ratings)",
        "r.csv (2,000 ratings)",
        "r.csv min_user_ratings=24",
        "r.csv keep.shop=[web]",
    }
    assert "Users with fewer than 24 ratings were left out." in methods(boards["r.csv min_user_ratings=24"])
    assert "Only the rows whose shop is web were kept." in methods(boards["r.csv keep.shop=[web]"])
