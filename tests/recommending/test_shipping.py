"""Stock filters, baskets, reasons and similar items."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jester_eval import api
from jester_eval.common.errors import UserError
from jester_eval.models import Bias, Ranker
from tests.splits.test_events import log
from tests.support import random_log, random_ratings

CLICKS = api.from_frame(random_log(150, 260, 2500, drift=0.5), feedback="implicit")
RANKERS = ["most_popular", "trending", "buy_again", "ease", "item_knn", "implicit_als", "best_list"]


@pytest.fixture(scope="module", params=RANKERS)
def recommender(request):
    return api.fit(CLICKS, request.param)


def test_filtered_lists_stay_full_and_hold_only_what_is_allowed(recommender):
    rarest = CLICKS.item_ids[np.argsort(CLICKS.item_counts)[:60]].tolist()
    first = recommender.lists(n=5, only=rarest).query("rank == 1")
    pairs = list(zip(first["user"], first["item"], strict=True))
    lists = recommender.lists(n=5, only=rarest, exclude=[*rarest[:20], *pairs])
    assert len(lists) == 5 * CLICKS.n_users and set(lists["item"]) <= set(rarest[20:])
    seen = zip(CLICKS.user_ids[CLICKS.users], CLICKS.item_ids[CLICKS.items], strict=True)
    assert not {*pairs, *seen} & set(zip(lists["user"], lists["item"], strict=True))
    for user in ("u1", "u77"):
        alone = recommender.recommend(user, n=5, only=rarest, exclude=[*rarest[:20], *pairs])
        assert alone["item"].tolist() == lists.query("user == @user")["item"].tolist()


def test_a_basket_is_a_history_and_an_unknown_item_is_skipped(recommender, capsys):
    basket = recommender.recommend(history=["j3", "brand new", "j1"])
    assert basket.attrs["skipped"] == ["brand new"] and "'brand new'" in capsys.readouterr().err
    assert not {"j1", "j3"} & set(basket["item"])
    rows = recommender.lists_for(pd.DataFrame({"user": ["x", "y", "x", "x"], "item": ["j3", "j9", "brand new", "j1"]}))
    assert rows.query("user == 'x'")["item"].tolist() == basket["item"].tolist()
    assert rows.groupby("user")["skipped"].first().to_dict() == {"x": "brand new", "y": ""}


@pytest.mark.parametrize("name", ["ease", "item_knn", "implicit_als", "als", "item_cf_centered", "gaussian", "bayes"])
def test_because_is_the_item_without_which_the_score_is_lowest(name):
    fitted = api.fit(random_ratings(80, 20, 0.6), name, good_rating=0)
    history = {"j1": 8, "j4": 5, "j7": -6, "j9": 3}
    best = fitted.recommend(ratings=history, n=3, explain=True).set_index("item")
    without = {
        dropped: fitted.recommend(ratings={k: v for k, v in history.items() if k != dropped}, n=20).set_index("item")[
            "score"
        ][best.index]
        for dropped in history
    }
    falls = pd.DataFrame(without).rsub(best["score"], axis=0)
    assert (falls.max(axis=1) > 0).all() and best["because"].tolist() == falls.idxmax(axis=1).tolist()


@pytest.mark.parametrize("name", ["ease", "item_knn", "implicit_als", "best_list"])
def test_the_only_item_of_a_history_is_the_reason_for_its_neighbour(name):
    fitted = api.fit(log(**{f"u{n}": ["A1 B2", "C1 D2", "C1 D2"][n % 3] for n in range(300)}), name)
    assert fitted.recommend(history=["A"], n=1, explain=True)[["item", "because"]].to_numpy().tolist() == [["B", "A"]]


def test_reasons_in_bulk_equal_each_user_s_own_and_popularity_has_none():
    fitted = api.fit(CLICKS, "ease")
    bulk = fitted.lists(["u5", "u2", "u9"], 3, explain=True)
    for user, rows in bulk.groupby("user"):
        assert rows["because"].tolist() == fitted.recommend(user, n=3, explain=True)["because"].tolist()
    assert set(api.fit(CLICKS, "most_popular").recommend("u5", explain=True)["because"]) == {""}


def test_the_model_gets_a_basket_in_order_after_the_known_events():
    class Latest(Ranker):
        def query_scorer(self, query):
            Latest.order = query.given.item_ids[query.history.items_of(query.users[0])].tolist()
            return lambda users: np.zeros((len(users), query.given.n_items))

    api.fit(log(x="C1 A2", y="B3 D9"), Latest()).recommend("x", history=["D", "A", "B"])
    assert Latest.order == [*"CADAB"]


def test_the_moment_of_asking_does_not_depend_on_who_else_is_asked():
    class Decay(Bias):
        needs_times = True

        def predict_at_times(self, given, users, items, times):
            latest = np.array([given.times[given.users == user].max() for user in users])
            return 1 + (times - latest) / 86_400

    frame = pd.DataFrame(
        {"user": [*"aabb"], "item": [*"ABAC"], "rating": [1, 9, 2, 3], "time": pd.date_range("2024-01-01", periods=4)}
    )
    fitted, cells = api.fit(frame, Decay()), pd.DataFrame({"user": ["a", "b"], "item": ["C", "B"]})
    assert fitted.predict(cells)["prediction"].tolist() == [3, 1]
    assert fitted.predict(cells[:1])["prediction"][0] == fitted.recommend("a")["score"][0] == 3


def test_similar_items_by_hand():
    fitted = api.fit(log(p="A1 B1 C1", q="A1 B1", r="A1 D1", s="E1"), {"name": "item_knn", "shrinkage": 0})
    similar = fitted.similar("B")
    assert similar[["item", "rank", "similar_item"]].to_numpy().tolist() == [["B", 1, "A"], ["B", 2, "C"]]
    assert similar["score"].tolist() == pytest.approx([2 / 6**0.5, 1 / 2**0.5])
    assert fitted.similar("B", exclude=["A"])["similar_item"].tolist() == ["C"]


@pytest.mark.parametrize("name", ["ease", "rp3beta", "implicit_als", "best_list"])
def test_similar_items_of_all_equal_those_of_each(name):
    fitted = api.fit(CLICKS, name)
    everything = fitted.similar(n=4)
    assert (everything["item"] != everything["similar_item"]).all() and everything["item"].nunique() > 200
    for item in ("j1", "j30", "j200"):
        assert (
            everything.query("item == @item")["similar_item"].tolist()
            == fitted.similar(item, 4)["similar_item"].tolist()
        )


@given(st.sampled_from(["", "sku\n", "Stock list\n\nProduct ID\n", "whatever\n"]), st.sampled_from(["\n", "\r\n"]))
def test_a_file_of_items_with_or_without_a_header(tmp_path_factory, header, end):
    path = tmp_path_factory.mktemp("stock") / "stock.csv"
    path.write_bytes((header + "j2\n\nj250\nj7\nj999\n").replace("\n", end).encode())
    assert set(api.fit(CLICKS, "most_popular").recommend(only=path)["item"]) == {"j2", "j250", "j7"}


@pytest.mark.parametrize("text", ["user,item\nu1,{}\n", "u1;{}\n", "Product;Customer;why\n{};u1;returned\n"])
def test_a_file_of_pairs_bars_an_item_for_one_user_only(tmp_path, text):
    fitted = api.fit(CLICKS, "most_popular", repeats=True)
    top = fitted.recommend("u1")["item"][0]
    (tmp_path / "banned.csv").write_text(text.format(top))
    lists = fitted.lists(["u1", "u2"], 1, exclude=tmp_path / "banned.csv")
    assert (lists["item"] == top).tolist() == [False, True]


def test_a_file_that_bans_nothing_changes_no_list(tmp_path):
    (tmp_path / "banned.csv").write_text("user,item\n")
    fitted = api.fit(CLICKS, "most_popular")
    assert fitted.lists(exclude=tmp_path / "banned.csv").equals(fitted.lists())


@pytest.mark.parametrize(
    ("name", "ask", "message"),
    [
        ("most_popular", lambda fitted: fitted.similar("j1"), "no notion of similar items"),
        ("ease", lambda fitted: fitted.similar("j0"), "no item 'j0'"),
        ("ease", lambda fitted: fitted.lists(only=["nothing"]), "names no item"),
        ("ease", lambda fitted: fitted.lists(only=[]), "It is empty"),
        ("ease", lambda fitted: fitted.lists(only=[("u1", "j1")]), "pairs"),
        ("ease", lambda fitted: fitted.recommend(history=["j1"]), "with its rating"),
        ("surprise_baseline", lambda fitted: fitted.recommend("u1", explain=True), "cannot explain"),
    ],
)
def test_what_cannot_be_answered_gets_a_message(name, ask, message):
    with pytest.raises(UserError, match=message):
        ask(api.fit(random_ratings(20, 8, 0.5), name))


def test_a_saved_model_keeps_its_events_and_its_rule_for_repeats(tmp_path):
    api.save_model(api.fit(log(x="B1 C2 C3", y="A1 B1"), "buy_again", repeats=True), tmp_path)
    assert api.load_model(tmp_path).recommend("x", n=2)["item"].tolist() == ["C", "B"]


def test_lists_keep_the_request_s_order_when_each_new_user_needs_a_fit():
    rows = [(f"u{n % 6}", f"j{n % 7}", n % 5 + 1) for n in range(20)]
    fitted = api.fit(pd.DataFrame(rows, columns=["user", "item", "rating"]), "surprise_baseline")
    request = pd.DataFrame({"user": ["new", "u1", "blank"], "item": ["j1", None, None], "rating": [5, None, None]})
    lists = fitted.lists_for(request, n=2)
    assert lists["user"].tolist() == ["new", "new", "u1", "u1", "blank", "blank"]
    assert lists["rank"].tolist() == [1, 2] * 3
