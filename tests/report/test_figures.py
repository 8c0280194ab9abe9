import shutil
from collections import defaultdict
from pathlib import Path
from xml.etree import ElementTree

import pytest

from jester_eval import api
from jester_eval.report import drawing
from jester_eval.report.curves import given_plots
from tests.support import SMALL, random_ratings

RATINGS = random_ratings()


def lines(plot):
    """By the label in the legend, the points."""
    labels = [text.get_text() for text in plot.figure.legends[0].get_texts()]
    return {label: line.get_xydata().tolist() for label, line in zip(labels, plot.figure.axes[0].lines, strict=True)}


def ticks(plot):
    return [text.get_text() for text in plot.figure.axes[0].get_xticklabels()]


@pytest.fixture(scope="module")
def ranks():
    return {rank: api.evaluate(RATINGS, {"name": "svd", "rank": rank}) for rank in (1, 2, 3, 7, None)}


def test_given_shows_the_swept_models_and_names_the_rest(ranks):
    swept = {
        model: {given: api.evaluate(RATINGS, model, {"given": given}) for given in (5, 15)}
        for model in ("bias", "item_mean")
    }
    figures = api.figures(*ranks.values(), *(run for runs in swept.values() for run in runs.values()))
    (plot,) = (plot for plot in figures.values() if plot.title == "Error against given")
    assert lines(plot) == {
        model: [[n, run.metrics["rmse"]] for n, run in runs.items()] for model, runs in swept.items()
    }
    assert ticks(plot) == ["5", "15"] and plot.caption.count("svd rank=") == 5


@pytest.mark.parametrize(("seeds", "are_the_same"), [((0, 0), True), ((0, 1), False)])
def test_points_of_different_seeds_are_not_said_to_score_the_same_ratings(seeds, are_the_same):
    splits = [{"given": given, "max_given": 9} for given in (3, 9)]
    runs = [api.evaluate(RATINGS, "bias", split, seed=seed) for split, seed in zip(splits, seeds, strict=True)]
    ((_, plot),) = given_plots(api.results_table(*runs).boards, [])
    assert ("scores the same held-out ratings" in plot.caption) == are_the_same


def test_a_model_has_one_colour_in_every_plot(ranks):
    others = [api.evaluate(RATINGS, model, {"given": n}) for model in ("item_mean", "bias") for n in (1, 15)]
    colours = defaultdict(set)
    for plot in api.figures(ranks[1], ranks[3], *others).values():
        if not plot.title.startswith("Difference"):  # Its colours are the verdicts'.
            for label, line in zip(lines(plot), plot.figure.axes[0].lines, strict=True):
                colours[label.split()[0]].add(line.get_color())
    assert {model: len(each) for model, each in colours.items()} == {"svd": 1, "item_mean": 1, "bias": 1}
    assert len(set.union(*colours.values())) == 3


def test_questions_get_a_line_for_each_order():
    splits = [{"name": "ask", "order": order, "given": n} for order in ("popular", "random") for n in (2, 6)]
    plot = api.figures(*(api.evaluate(RATINGS, "bias", split) for split in splits))["error_against_given"]
    assert {label: [x for x, _ in points] for label, points in lines(plot).items()} == {
        "bias order=popular": [2, 6],
        "bias order=random": [2, 6],
    }


def test_a_parameter_has_a_tick_at_each_value_and_loses_no_run(ranks):
    aside = api.evaluate(RATINGS, {"name": "svd", "rank": 2, "share": 0.5})
    tuned = api.evaluate(RATINGS, "svd", tune={"rank": [1, 2]})
    plot = api.figures(*ranks.values(), aside, tuned)["error_against_rank"]
    assert sorted(ticks(plot)) == ["1", "2", "3", "7", "null"] and "svd tuned" in plot.caption
    assert [y for _, y in lines(plot)["svd share=0.8"]] == [run.metrics["rmse"] for run in ranks.values()]
    assert sum(map(len, lines(plot).values())) == 6


def test_a_crowded_plot_names_what_it_leaves_out(ranks, monkeypatch):
    monkeypatch.setattr(drawing, "MOST_LINES", 4)
    worst = max(ranks, key=lambda rank: ranks[rank].metrics["rmse"])
    assert f"no room for svd rank={worst or 'null'}" in api.figures(*ranks.values())["rmse_by_user_activity"].caption


def test_groups_show_their_sizes_and_errors():
    run = api.evaluate(RATINGS, "bias", "all_but")
    plot, rows = api.figures(run)["rmse_by_user_activity"], run.predictions
    history = rows["user"].map(dict(zip(RATINGS.user_ids, RATINGS.user_counts - 1, strict=True)))
    assert len(ticks(plot)) == 4
    for tick, (_, error) in zip(ticks(plot), lines(plot)["bias"], strict=True):
        span, size = tick.split("\n")
        group = rows[history.between(int(span.split()[0]), int(span.split()[-1]))]
        assert size == f"n={group['user'].nunique()}"
        assert error == pytest.approx(((group["rating"] - group["prediction"]) ** 2).mean() ** 0.5)


def test_list_curves_show_the_most_popular_items():
    plan = {"top_n": [1, 5], "good_rating": 1}
    popular = api.evaluate(RATINGS, "most_popular", **plan).metrics
    plot = api.figures(api.evaluate(RATINGS, "bias", **plan))["precision_and_recall"]
    assert lines(plot)["most_popular (baseline)"] == [
        [popular[f"recall_at_{n}"], popular[f"precision_at_{n}"]] for n in (1, 5)
    ]


def test_a_list_metric_has_its_baseline_in_the_results_and_against_each_setting():
    plan = {"metric": "ndcg_at_5", "good_rating": 1}
    popular = {n: api.evaluate(RATINGS, "most_popular", {"given": n}, **plan).metrics["ndcg_at_5"] for n in (5, 15)}
    models = [{"name": "svd", "rank": rank} for rank in (1, 3)]
    boards = [api.compare(RATINGS, models, {"given": given}, **plan) for given in popular]
    baseline = "most_popular (baseline)"
    (row,) = (row for row in api.results_table(*boards).tables()[0].rows if row[0] == baseline)
    assert [cell[:6] for cell in row[1:3]] == [f"{value:.4f}" for value in popular.values()]
    plots = {plot.title: plot for plot in api.figures(*boards).values()}
    assert lines(plots["nDCG@5 against given"])[baseline] == [[*point] for point in popular.items()]
    assert lines(plots["nDCG@5 against rank"])[baseline] == [[1, popular[15]], [3, popular[15]]]


def test_files_are_vector_and_overwrite_no_input(cli):
    cli(f"{SMALL} model=item_cf pictures=true")
    cli("report figures=out figure_format=svg")
    texts = [*ElementTree.parse("out/item_cf_item_similarity.svg").getroot().itertext()]
    assert texts.count("j1") == 2
    api.figures(api.evaluate(RATINGS, "bias"))["rmse_by_user_activity"].save("one.pdf")
    assert Path("one.pdf").read_bytes().startswith(b"%PDF")

    taken = Path(shutil.copy("texts.csv", "out/accuracy_against_time.svg"))
    cli(f"{SMALL} model=bias data.texts={taken}")
    assert "would overwrite" in cli("report figures=out figure_format=svg", status=1).err
    assert taken.read_text() == Path("texts.csv").read_text()
