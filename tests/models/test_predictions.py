from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jester_eval import api
from jester_eval.common import catalog
from jester_eval.common.errors import UserError
from jester_eval.models import Predictions
from jester_eval.splits import Given, Scheme, SplitFile
from tests.support import ROOT, SMALL, as_frame, random_ratings

RATINGS = random_ratings()
INPUTS = ROOT / "tests/data/inputs"


@pytest.fixture(scope="module")
def rows():
    return api.evaluate(RATINGS, "svd_ridge").predictions.drop(columns="fallback")


def score(tmp_path, rows, split="given15", **plan):
    rows.to_csv(tmp_path / "other.csv", index=False)
    return api.evaluate(RATINGS, Predictions(path=tmp_path / "other.csv"), split, **plan)


def test_a_tool_that_reads_the_exported_split_joins_the_leaderboard(cli):
    cli(f"split {SMALL} out=folds.csv")
    ratings, folds, answers = pd.read_csv("small.csv"), pd.read_csv("folds.csv"), []
    for _, listed in folds.groupby("fold"):
        train = ratings.merge(listed, how="left").query("role.isna()")
        test = listed.query("role == 'test'")
        answers.append(test.assign(prediction=test["item"].map(train.groupby("item")["rating"].mean())))
    pd.concat(answers).to_csv("theirs.csv", index=False)
    cli(f"-m {SMALL} model=item_mean,predictions,global_mean model.path=theirs.csv")
    cli("compare baseline=item_mean out=table.csv")
    table = pd.read_csv("table.csv", index_col="model")
    assert table["difference"]["predictions path=theirs.csv"] == pytest.approx(0, abs=1e-12)
    assert table["verdict"].to_dict().items() > {("item_mean", "baseline"), ("global_mean", "worse")}
    assert "overwrite" in cli("compare out=theirs.csv", status=1).err
    Path("theirs.csv").write_text(pd.concat(answers[1:]).to_csv(index=False))
    assert "already finished" not in cli(f"{SMALL} model=predictions model.path=theirs.csv").err


def test_missing_cells_are_gaps_and_the_fold_is_optional(tmp_path, rows):
    predictions = score(tmp_path, rows.drop(columns="fold")[100:].sample(frac=1, random_state=0)).predictions
    assert predictions["fallback"].tolist() == [True] * 100 + [False] * (len(rows) - 100)
    assert predictions["prediction"][100:].tolist() == pytest.approx(rows["prediction"][100:].tolist())


@pytest.mark.parametrize(
    ("change", "plan", "message"),
    [
        (lambda rows: rows.replace({"user": {"u1": "U1"}}), {}, "a user who is not in the data"),
        (lambda rows: rows.replace({"item": {"j1": "1"}}), {}, "an item that is not in the data"),
        (lambda rows: pd.concat([rows, rows[:1]]), {}, "a cell that an earlier row has"),
        (lambda rows: rows.assign(fold=rows["fold"] + 1), {}, "a fold that the split lacks"),
        (lambda rows: rows.drop(columns="fold"), {"split": "holdout"}, "needs a column named fold"),
        (lambda rows: rows[:0], {}, "holds no predictions"),
        (lambda _: as_frame(RATINGS).assign(prediction=1), {"top_n": [5], "good_rating": 1}, "would know the answers"),
        (lambda rows: rows, {"seed": 1}, "made for another"),
        (lambda rows: rows, {"top_n": [5], "good_rating": 1}, "would know the answers"),
    ],
)
def test_a_file_that_does_not_fit_gets_a_message(tmp_path, rows, change, plan, message):
    with pytest.raises(UserError, match=message):
        score(tmp_path, change(rows), **plan)


def test_a_score_for_every_cell_fits_any_split_so_the_split_must_be_named(tmp_path):
    cells = pd.merge(pd.DataFrame({"user": RATINGS.user_ids}), pd.DataFrame({"item": RATINGS.item_ids}), "cross")
    cells = cells.assign(prediction=cells["item"].str[1:].astype(int))
    for split in ("given15", "ratings"):
        with pytest.raises(UserError, match=r"could have been made for another split.*split=file"):
            score(tmp_path, cells, split)
    api.export_split(RATINGS, tmp_path / "folds.csv", "given15")
    lists = score(tmp_path, cells, SplitFile(path=tmp_path / "folds.csv"), top_n=[1], good_rating=1).lists
    assert lists["item"].mode()[0] == "j30"


def test_the_rows_of_a_split_that_revealed_more_are_refused(tmp_path):
    """They are all held out here too, but their tool knew two more ratings of each user."""
    with pytest.raises(UserError, match="lack a row for some held-out rating"):
        score(tmp_path, api.evaluate(RATINGS, "bias", Given(given=7)).predictions, Given(given=5))


def test_naming_a_split_does_not_admit_the_rows_of_another(tmp_path):
    api.export_split(RATINGS, tmp_path / "folds.csv", "ratings")
    others = api.evaluate(RATINGS, "bias", "ratings", seed=1).predictions
    with pytest.raises(UserError, match="are held out by this split, so it was made for another"):
        score(tmp_path, others, SplitFile(path=tmp_path / "folds.csv"))


def test_folds_of_ratings_are_proved_only_by_their_numbers(tmp_path):
    ours = api.evaluate(RATINGS, "bias", "ratings")
    assert score(tmp_path, ours.predictions, "ratings").metrics["rmse"] == pytest.approx(ours.metrics["rmse"])
    with pytest.raises(UserError, match="another split"):
        score(tmp_path, ours.predictions.drop(columns="fold"), "ratings")


@pytest.mark.parametrize(
    "disguised",
    [
        lambda rows: rows["rating"],
        lambda rows: 3 * rows["rating"] + 1 + np.random.default_rng(0).normal(0, 0.5, len(rows)),
        lambda rows: rows["rating"].where(rows.index % 5 == 0, rows["prediction"]),
    ],
)
def test_the_true_ratings_are_refused_even_with_the_split_named(tmp_path, rows, disguised):
    api.export_split(RATINGS, tmp_path / "folds.csv", "given15")
    with pytest.raises(UserError, match="repeat the held-out ratings"):
        score(tmp_path, rows.assign(prediction=disguised(rows)), SplitFile(path=tmp_path / "folds.csv"))


def test_honest_predictions_in_whole_stars_are_not_taken_for_the_true_ones(tmp_path):
    stars = replace(RATINGS, values=(RATINGS.values / 2.5 + 3).round().clip(1, 5), scale=(1, 5))
    rows = api.evaluate(stars, "gaussian").predictions.round()
    rows.to_csv(tmp_path / "stars.csv", index=False)
    error = api.evaluate(stars, Predictions(path=tmp_path / "stars.csv")).metrics["mae"]
    assert error == pytest.approx((rows["rating"] - rows["prediction"]).abs().mean())


@pytest.fixture(scope="module")
def log():
    """150 users choose 30 of 400 items each, mostly from one of eight shelves."""
    random, rows = np.random.default_rng(0), []
    for user in range(150):
        weights = np.where(np.arange(400) % 8 == user % 8, 20, 1) / (np.arange(400) + 40)
        rows += [
            (user, item, random.uniform(1e9, 1.1e9)) for item in random.choice(400, 30, False, weights / weights.sum())
        ]
    return api.from_frame(pd.DataFrame(rows, columns=["user", "item", "timestamp"]), feedback="implicit")


def score_lists(tmp_path, log, rows, split):
    rows.to_csv(tmp_path / "lists.csv", index=False)
    return api.evaluate(log, Predictions(path=tmp_path / "lists.csv", scores=True), split)


def planted_lists(log, split, positives, among_all_unseen=False):
    """For each user, some held-out items and random others, 50 in all."""
    random, rows = np.random.default_rng(0), []
    for number, fold in enumerate(catalog.create(Scheme, split).split(log)):
        test, barred = (
            fold.test.matrix().toarray() > 0,
            (fold.given if among_all_unseen else log).matrix().toarray() > 0,
        )
        for user in np.flatnonzero(test.any(axis=1)):
            chosen = random.permutation(np.flatnonzero(test[user]))[:positives]
            others = np.setdiff1d(np.flatnonzero(~barred[user] & fold.known_items), chosen)
            items = [*chosen, *random.permutation(others)[: 50 - len(chosen)]]
            scores = random.random(50)
            rows += [(number, log.user_ids[user], *cell) for cell in zip(log.item_ids[items], scores, strict=True)]
    return pd.DataFrame(rows, columns=["fold", "user", "item", "score"])


@pytest.mark.parametrize("split", ["last", "time", "ratings"])
@pytest.mark.parametrize(("positives", "among_all_unseen"), [(1, False), (1, True), (3, False), (30, False)])
def test_sampled_negatives_are_refused(tmp_path, log, split, positives, among_all_unseen):
    with pytest.raises(UserError, match="would know the answers"):
        score_lists(tmp_path, log, planted_lists(log, split, positives, among_all_unseen), split)


def test_scores_of_all_items_with_the_held_out_ones_first_are_refused(tmp_path, log):
    (fold,) = catalog.create(Scheme, "last").split(log)
    users, items = np.nonzero(fold.given.matrix().toarray() == 0)
    rows = {"user": log.user_ids[users], "item": log.item_ids[items], "score": fold.test.matrix()[users, items]}
    with pytest.raises(UserError, match="puts a held-out item first"):
        score_lists(tmp_path, log, pd.DataFrame(rows), "last")


@pytest.mark.parametrize("split", ["last", "time", "ratings"])
@pytest.mark.parametrize("length", [10, 50])
def test_honest_top_lists_prove_their_own_split_and_no_other(tmp_path, log, split, length):
    ours = api.evaluate(log, "item_knn", split, top_n=[length])
    rows = ours.lists[["fold", "user", "item"]].assign(score=-ours.lists["rank"])
    assert score_lists(tmp_path, log, rows, split).metrics["ndcg_at_10"] == ours.metrics["ndcg_at_10"]
    with pytest.raises(UserError, match="another split"):
        score_lists(
            tmp_path, log, rows.query("fold == 0").drop(columns="fold"), "last" if split != "last" else "ratings"
        )


@pytest.mark.parametrize("split", ["last", "time"])
def test_honest_lists_that_find_nearly_everything_on_easy_data_are_accepted(tmp_path, split):
    """Each user keeps to one shelf of 20 items, so the top 10 hold almost all that is held out."""
    random = np.random.default_rng(0)
    users, items = np.nonzero((np.arange(100)[:, None] % 5 == np.arange(100) % 5) & (random.random((100, 100)) < 0.7))
    frame = pd.DataFrame({"user": users, "item": items, "timestamp": random.uniform(1e9, 1.1e9, len(users))})
    easy = api.from_frame(frame, feedback="implicit")
    ours = api.evaluate(easy, "ease", split)
    rows = ours.lists[["user", "item"]].assign(score=-ours.lists["rank"])
    assert ours.metrics["recall_at_10"] > 0.9
    assert score_lists(tmp_path, easy, rows, split).metrics["ndcg_at_10"] == ours.metrics["ndcg_at_10"]
    with pytest.raises(UserError, match="would know the answers"):
        score_lists(tmp_path, easy, planted_lists(easy, split, 30), split)


@pytest.mark.parametrize(("name", "earlier"), [("time", {"test_share": 0.4}), ("last", {"held_out": 3})])
def test_lists_from_a_later_cut_are_refused(tmp_path, log, name, earlier):
    """Their tool was trained on part of what the earlier cut holds out."""
    lists = api.evaluate(log, "ease", name).lists
    with pytest.raises(UserError, match="none of the earliest held-out"):
        score_lists(tmp_path, log, lists[["user", "item", "score"]], {"name": name, **earlier})


def test_lists_for_the_users_of_another_split_are_refused(tmp_path):
    """With so few items each, the lists hold none that the other split trains on."""
    times = 1e9 + 1e5 * np.random.default_rng(0).permutation(300)
    frame = pd.DataFrame({"user": np.arange(300) // 3, "item": np.arange(300) % 60, "timestamp": times})
    sparse = api.from_frame(frame, feedback="implicit")
    (fold,) = catalog.create(Scheme, "time").split(sparse)
    has_history = fold.given.user_counts > 0

    def lists_for(users):
        return pd.DataFrame({"user": sparse.user_ids[users], "item": (3 * users + 3) % 60, "score": 1})

    assert "ndcg_at_10" in score_lists(tmp_path, sparse, lists_for(np.arange(100)), "time").metrics
    with pytest.raises(UserError, match="users whom this split does not test"):
        score_lists(tmp_path, sparse, lists_for(np.flatnonzero(~has_history | (np.arange(100) % 2 == 0))), "time")


def test_a_user_without_a_list_has_no_hits_and_the_table_counts_them():
    clicks = api.load("file", path=INPUTS / "clicks.csv", feedback="implicit")
    file = Predictions(path=INPUTS / "three_users_lists.csv", scores=True)
    board = api.compare(clicks, [file], "time", metric="ndcg_at_3")
    assert set(board.leader.lists["user"]) == {"u11", "u13", "u14"}
    hit_users = board.leader.lists.query("hit")["user"].nunique()
    assert board.leader.metrics["hit_rate_at_3"] == hit_users / 14
    assert "has no list for 11 of the 14 test users" in str(board)


def test_a_short_list_is_not_filled_up_at_random(tmp_path, log):
    rows = api.evaluate(log, "item_knn", "last", metric="ndcg_at_1").lists[["user", "item", "score"]]
    assert score_lists(tmp_path, log, rows, "last").lists["rank"].max() == 1


def test_a_file_has_no_intervals_and_cannot_recommend(tmp_path, rows):
    assert "low_80" not in score(tmp_path, rows, intervals=True).predictions
    with pytest.raises(UserError, match="holds predictions"):
        api.fit(RATINGS, Predictions(path=tmp_path / "other.csv"))


def test_another_tool_s_lists_score_as_they_would_here(tmp_path):
    ours = api.evaluate(RATINGS, "ease", good_rating=1)
    ours.lists[["fold", "user", "item", "score"]].to_csv(tmp_path / "lists.csv", index=False)
    theirs = api.evaluate(RATINGS, Predictions(path=tmp_path / "lists.csv", scores=True), good_rating=1)
    assert theirs.metrics["ndcg_at_10"] == ours.metrics["ndcg_at_10"] and "rmse" not in theirs.metrics
