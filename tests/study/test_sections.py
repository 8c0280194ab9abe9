"""Each study keeps its own runs, metric and finding, whatever else the store holds."""

import pytest

from jester_eval import api
from jester_eval.evaluation.metrics import MAE, NDCG
from jester_eval.report.findings import summary
from jester_eval.report.tables import entries_with_lists
from jester_eval.runs.sweep import Failure, Selection, SweepRecord
from jester_eval.study.leaderboards import leaderboards
from jester_eval.study.sections import sections
from tests.support import random_ratings

RATINGS = random_ratings()
LISTS = {"top_n": [10], "good_rating": 1}


@pytest.fixture(scope="module")
def runs():
    return {
        "ratings": [api.evaluate(RATINGS, model, **LISTS) for model in ("bias", "svd_ridge")],
        "tuned": [api.evaluate(RATINGS, "svd", tune={"rank": [1, 3]})],
        "lists": [api.evaluate(RATINGS, model, metric=NDCG.name, **LISTS) for model in ("ease", "most_popular")],
        "": [api.evaluate(RATINGS, "ease", **LISTS)],
    }


def store(*sweeps, failures=()):
    """A selection of sweeps, oldest first. Each is given as the name of its study and its runs."""
    records = [
        SweepRecord(
            str(n), f"jester-eval experiment={name}" if name else "jester-eval", name and f"{name}?", ended=True
        )
        for n, (name, _) in enumerate(sweeps)
    ]
    members = {record.id: own for record, (_, own) in zip(records, sweeps, strict=True)}
    results = list(dict.fromkeys(run for _, own in reversed(sweeps) for run in own))
    return Selection(results, list(failures), records, members, set(members))


def models(section):
    (board,) = section.boards
    return sorted(entry.label for entry in board.entries)


def test_each_study_has_its_own_question_metric_and_runs(runs):
    found = sections(store(*runs.items()))
    assert [(each.title, each.question, models(each)) for each in found] == [
        ("Study ratings, by RMSE", "ratings?", ["bias", "svd_ridge"]),
        ("Study tuned, by RMSE", "tuned?", ["svd tuned"]),
        ("Study lists, by nDCG@10", "lists?", ["ease", "most_popular"]),
        ("Runs outside a study, by nDCG@10", "", ["bias", "ease", "most_popular", "svd_ridge"]),
    ]


@pytest.mark.parametrize("name", ["ratings", "tuned", "lists"])
def test_no_other_run_changes_a_study_s_finding(runs, name):
    (alone,) = sections(store((name, runs[name])))
    for sweeps in (runs.items(), reversed(runs.items())):
        (among_others,) = (each for each in sections(store(*sweeps)) if each.study == name)
        assert summary(among_others.boards) == summary(alone.boards)


def test_a_later_list_model_does_not_hide_the_errors_of_earlier_runs(runs):
    by_error, by_lists = sections(store(("", runs["ratings"]), ("", runs[""])))
    assert (by_error.boards[0].metric.name, models(by_error)) == ("rmse", ["bias", "svd_ridge"])
    assert by_lists.boards[0].metric == NDCG


def test_a_chosen_metric_leaves_out_the_studies_that_lack_it(runs):
    assert [each.title for each in sections(store(*runs.items()), MAE)] == [
        "Study ratings, by MAE",
        "Study tuned, by MAE",
    ]
    with pytest.raises(api.UserError, match="None of these runs has MAE"):
        sections(store(("lists", runs["lists"])), MAE)


def test_a_failure_shows_only_in_its_own_study(runs):
    failure = Failure("als", "no luck", runs["tuned"][0].record.folds, ("1",))
    found = sections(store(*runs.items(), failures=[failure]))
    assert [list(each.boards[0].failed) for each in found] == [[], ["als"], [], []]


def test_a_leaderboard_shows_no_lists_that_another_leaderboard_ranks():
    """The rating model gives the same answers under both thresholds, but its lists are judged differently."""
    runs = [api.evaluate(RATINGS, "bias", metric=NDCG.name, good_rating=level) for level in (1, 4)]
    shown = [list(entries_with_lists(board)) for board in leaderboards(runs)]
    assert sorted(shown) == [["A hit is a rating of 1 or more."], ["A hit is a rating of 4 or more."]]
