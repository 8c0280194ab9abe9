from pathlib import Path

import pandas as pd
import pytest

from jester_eval import api
from jester_eval.common.errors import UserError
from jester_eval.models import Predictions
from tests.support import SMALL, as_frame, random_ratings

RATINGS = random_ratings()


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


def test_a_score_for_every_item_makes_lists(tmp_path):
    cells = pd.merge(pd.DataFrame({"user": RATINGS.user_ids}), pd.DataFrame({"item": RATINGS.item_ids}), "cross")
    lists = score(tmp_path, cells.assign(prediction=cells["item"].str[1:].astype(int)), top_n=[1], good_rating=1).lists
    assert lists["item"].mode()[0] == "j30"


def test_a_file_has_no_intervals_and_cannot_recommend(tmp_path, rows):
    assert "low_80" not in score(tmp_path, rows, intervals=True).predictions
    with pytest.raises(UserError, match="holds predictions"):
        api.fit(RATINGS, Predictions(path=tmp_path / "other.csv"))


def test_another_tool_s_lists_score_as_they_would_here(tmp_path):
    ours = api.evaluate(RATINGS, "ease", good_rating=1)
    ours.lists[["fold", "user", "item", "score"]].to_csv(tmp_path / "lists.csv", index=False)
    theirs = api.evaluate(RATINGS, Predictions(path=tmp_path / "lists.csv", scores=True), good_rating=1)
    assert theirs.metrics["ndcg_at_10"] == ours.metrics["ndcg_at_10"] and "rmse" not in theirs.metrics
