"""One winner, and the same answers from the command line, the Python API and a served model."""

import shlex
import sys
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.pyfunc.scoring_server import infer_and_parse_data

from jester_eval import api
from tests.support import SMALL, random_log, write_own_model

SHOP = "data=file data.path=shop.csv data.feedback=implicit"


@pytest.fixture
def shop(project):
    frame = random_log(drift=0.3).replace({"item": r"^j"}, {"item": "p"}, regex=True)
    frame.to_csv("shop.csv", index=False)
    return frame


def served_model(uri):
    mlflow.set_tracking_uri("sqlite:///" + str(Path("mlflow.db").resolve()))
    try:
        model = mlflow.pyfunc.load_model(uri)
    finally:
        mlflow.set_tracking_uri(None)

    def ask(rows, **params):
        answer = model.predict(
            infer_and_parse_data({"dataframe_records": rows}, model.metadata.get_input_schema()), params
        )
        assert set(answer) <= set(model.metadata.get_output_schema().input_names())
        return answer

    return ask


def test_all_three_interfaces_give_the_same_answers(cli, shop):
    stock = [f"p{n}" for n in range(1, 20)]
    Path("stock.csv").write_text("\n".join(["item", *stock]))
    Path("banned.csv").write_text("user,item\nu1,p5\nu1,p6\n")
    Path("titles.csv").write_text("item,title\n" + "".join(f"p{n},=Product number {n} of ours\n" for n in range(1, 26)))
    cli(f"{SHOP} data.items=titles.csv model=ease repeats=true")
    cli("recommend run=best out=lists.csv only=stock.csv exclude=banned.csv explain=true users=u1,u2")
    cli("recommend run=best out=basket.csv history=p3,new,p1 exclude=p2,p4")
    cli("similar run=best out=similar.csv item=p1 only=stock.csv")
    lists, basket, similar = (
        pd.read_csv(f"{name}.csv", keep_default_na=False) for name in ("lists", "basket", "similar")
    )
    assert (lists["title"] == "'=Product number " + lists["item"].str[1:] + " of ours").all()
    assert set(lists.query("user == 'u1'")["item"]) & set(shop.query("user == 'u1'")["item"])  # Repeats carry over.

    run = api.best_run()
    fitted, ask = api.refit(run), served_model(api.register(run, "shop"))
    barred = [{"user": "u1", "item": item, "exclude": True} for item in ("p5", "p6")]
    history = [{"user": "new user", "item": item} for item in ("p3", "new", "p1")]
    for written, from_python, served in (
        (
            lists,
            fitted.lists(["u1", "u2"], only="stock.csv", exclude="banned.csv", explain=True),
            ask([*barred, {"user": "u2"}], n=10, only=stock, explain=True),
        ),
        (
            basket,
            fitted.recommend(history=["p3", "new", "p1"], exclude=["p2", "p4"]),
            ask(history, n=10, exclude=["p2", "p4"]),
        ),
        (similar, fitted.similar("p1", only=stock), ask([{"item": "p1"}], similar=True, only=stock)),
    ):
        for answer in (from_python, served):
            shared = answer.columns.intersection(written.columns)
            pd.testing.assert_frame_equal(answer[shared], written[shared], check_dtype=False)
    assert set(ask(history, n=1)["skipped"]) == {"new"}


def test_register_ships_the_run_that_recommend_uses(cli):
    cli(f"-m {SMALL} model=item_mean,bias,gaussian top_n=[5] good_rating=1")
    using = [
        next(line for line in cli(command).err.splitlines() if "nDCG@5" in line)
        for command in ("recommend run=best user=u1", "register")
    ]
    assert using[0] == using[1]


def test_best_never_crosses_data_sets(cli, shop):
    nightly = "recommend run=best refit=true out=night.csv data=file data.path={}"
    cli(f"{SMALL} model=bias")
    assert (
        "No finished run was made on that data" in cli(nightly.format("shop.csv data.feedback=implicit"), status=1).err
    )
    cli(f"{SHOP} model=trending")
    cli(f"{SMALL} model=item_mean")
    for name in ("shop.csv", "tomorrow.csv"):
        pd.concat([shop, shop[:1].assign(item="p99")]).to_csv(name, index=False)
        assert "Using trending" in cli(nightly.format(name)).err
    question = cli("recommend run=best user=u1", status=1).err
    assert "data=file data.path=small.csv" in question and "data=file data.path=shop.csv" in question
    assert "Using bias" in cli("recommend run=best user=u1 data=file data.path=small.csv").err
    assert "Using item_mean" in cli("recommend run=best user=u1 sweep=latest").err
    assert api.best_run(api.from_frame(shop, feedback="implicit")).label == "trending"
    with pytest.raises(api.UserError, match="2 data sets"):
        api.best_run()


def test_an_own_winner_names_the_command_that_works(cli, project, monkeypatch):
    write_own_model(project / "my models", "mine", "    pass\n")
    path = [*sys.path]
    cli(f"{SMALL} --config-dir 'my models' model=mine")
    monkeypatch.setattr(sys, "path", path)
    del sys.modules["mine"]
    offered = cli("recommend run=best user=u1", status=1).err.partition("Run: ")[2]
    assert "Using mine" in cli(shlex.join(shlex.split(offered)[1:])).err


def test_a_leaderboard_s_winner_is_refitted_with_its_tuned_values_and_its_task(shop):
    clicks = api.from_frame(shop, feedback="implicit", min_item_ratings=3)
    board = api.compare(clicks, ["ease"], {"name": "time", "period": "7d"}, tune={"penalty": [7]}, repeats=True)
    fitted = api.refit(board, clicks)
    assert fitted.predictor.model.penalty == 7
    assert (fitted.ratings.task.period, fitted.ratings.task.repeats) == (7 * 86_400, True)
    with pytest.raises(api.UserError, match="Pass it as data"):
        api.refit(board)


def test_a_run_with_minimums_under_a_cut_by_time_needs_no_refit(cli, shop):
    cli(f"{SHOP} data.min_item_ratings=12 model=most_popular")
    assert "than it was scored on" not in cli("recommend run=best user=u1").err


def test_best_tells_a_newer_export_from_other_data_with_the_same_ids(cli):
    def export(seed, rows, name):
        rng = np.random.default_rng(seed)
        users, items = (rng.permutation(size)[rng.geometric(3 / size, 4000) % size] for size in (150, 60))
        pd.DataFrame({"user": users, "item": items})[:rows].to_csv(name, index=False)
        return f"data=file data.path={name} data.feedback=implicit"

    cli(f"{export(0, 3000, 'may.csv')} model=most_popular split=ratings")
    nightly = "recommend run=best refit=true out=night.csv "
    assert "Using most_popular" in cli(nightly + export(0, 4000, "june.csv")).err
    assert "No finished run was made on that data" in cli(nightly + export(1, 4000, "other.csv"), status=1).err


def test_a_frame_is_refitted_as_the_run_s_data_was_read():
    rows = [(f"u{n % 9}", f"j{n % 7}", n % 5 + 1) for n in range(40)] + [("u1", "rare", 5)]
    frame = pd.DataFrame(rows, columns=["user", "item", "rating"])
    run = api.evaluate(api.from_frame(frame, feedback="implicit", min_item_ratings=2), "most_popular", "ratings")
    fitted_on = api.refit(run, frame).ratings
    assert fitted_on.implicit and "rare" not in fitted_on.item_ids


def test_a_run_is_registered_only_in_its_own_store(shop):
    run = api.evaluate(api.from_frame(shop, feedback="implicit"), "most_popular", "last")
    run.run_id = "0" * 32
    with pytest.raises(api.UserError, match="Pass its store as tracking"):
        api.register(run, "shop", shop)


def test_a_missing_file_of_banned_items_is_not_taken_for_an_id(cli):
    Path("rules").mkdir()
    assert "There is no file" in cli(f"recommend {SMALL} user=u1 exclude=rules/banned", status=1).err


def test_a_newer_file_is_read_by_the_run_s_columns_if_it_has_them(cli, shop):
    log = shop.assign(family=shop["item"].str.replace("p", "f"))
    log.to_csv("may.csv", index=False)
    log[1:].to_csv("june.csv", index=False)
    log.drop(columns="item").rename(columns={"family": "item"}).to_csv("july.csv", index=False)
    cli("data=file data.path=may.csv data.feedback=implicit data.item_column=family model=most_popular")
    for name in ("june.csv", "july.csv"):
        cli(f"recommend run=best refit=true data=file data.path={name} out=night.csv")
        assert pd.read_csv("night.csv")["item"].str.startswith("f").all()


def test_best_keeps_apart_two_frames_and_two_readings_of_one_file(cli, shop):
    clicks, ratings = api.from_frame(shop, feedback="implicit"), pd.read_csv("small.csv")
    api.evaluate(api.from_frame(shop[:-40], feedback="implicit"), "item_knn", "last", tracking="sqlite:///mlflow.db")
    api.evaluate(api.from_frame(shop[:-20], feedback="implicit"), "ease", "last", tracking="sqlite:///mlflow.db")
    api.evaluate(ratings, "bias", tracking="sqlite:///mlflow.db")
    assert api.best_run(clicks).label == "ease"  # The latest sweep on an earlier export.

    cli("data=file data.path=dated.csv data.feedback=implicit model=most_popular")
    cli("data=file data.path=dated.csv model=item_mean")
    nightly = "recommend run=best refit=true out=night.csv data=file data.path=dated.csv data.feedback=implicit"
    assert "Using most_popular" in cli(nightly).err


def test_runs_on_the_named_file_come_before_those_on_equal_ratings(cli):
    pd.read_csv("dated.csv").iloc[:, :3].to_csv("undated.csv", index=False)
    cli("data=file data.path=undated.csv model=item_mean split=ratings")
    cli("data=file data.path=dated.csv model=bias split=time")
    assert "Using item_mean" in cli("recommend run=best data=file data.path=undated.csv user=u1").err
