"""Raw logs, as shops and sites export them. The figures of the files in inputs/ come with those files."""

import json
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jester_eval import api
from jester_eval.common.errors import UserError
from jester_eval.data import File
from jester_eval.data.ids import IdIndex
from jester_eval.data.reading.named_columns import read_named_columns

INPUTS = Path(__file__).parent / "inputs"
CLICKS = {"feedback": "implicit"}


def counts(ratings):
    return ratings.n_users, ratings.n_items, len(ratings)


def notes(ratings):
    return " ".join(ratings.notes)


def histories(ratings):
    history = ratings.history
    spans = zip(ratings.user_ids, history.starts, history.starts[1:], strict=False)
    return {user: ratings.item_ids[history.items[start:end]].tolist() for user, start, end in spans}


def day(seconds):
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d}"


@pytest.mark.slow
def test_a_shops_export_needs_no_setting(load, write, data_dir):
    customers = write("CustomerID,age\n17850,41\n", "customers.csv")
    ratings = load(data_dir.parent / "events" / "online-retail.csv.gz", users=customers, **CLICKS)
    assert (*counts(ratings), len(ratings.events)) == (4_339, 3_665, 266_802, 397_924)
    assert "135,080 rows that have no user id" in notes(ratings) and "8,905 rows whose amount" in notes(ratings)
    assert "Ignored: InvoiceNo, Description, UnitPrice, Country." in notes(ratings)
    assert ratings.user_features.numbers["age"][IdIndex(ratings.user_ids).positions(["17850"])] == 41


def test_a_public_file_of_sequences(load, data_dir):
    ratings = load(data_dir.parent / "events" / "lastfm.txt", layout="sequences")
    assert (ratings.n_users, ratings.n_items, len(ratings.events)) == (1_090, 3_646, 52_551)


@pytest.mark.parametrize("name", ["label", "is_click", "target", "liked", "watched", "geklickt"])
def test_an_outcome_is_asked_about_and_each_remedy_works(load, refusal, offers, name):
    text = (INPUTS / "label_column.csv").read_text().replace("label", name)
    assert [len(load(text, **CLICKS, **offer)) for offer in offers(refusal(text, **CLICKS))] == [57, 240]
    assert len(load(text, **CLICKS, rating_column=name)) == 57


def test_kinds_of_event_are_shown_with_their_counts(load, refusal, offers):
    message = refusal(INPUTS / "event_type.csv", **CLICKS)
    assert "impression (183), click (57)" in message and "data.keep.event_type=[click]" in message
    assert [len(load(INPUTS / "event_type.csv", **CLICKS, **offer)) for offer in offers(message)] == [57, 240]


@pytest.mark.parametrize(
    "text",
    [
        "user,item,Art der Zeile\na,x,purchase\na,y,impression\nb,x,purchase\n",
        "user,item,event.type\na,x,Add to cart\na,y,removed\nb,x,Add to cart\n",
        "user,item,état (1)\na,x,TRUE\na,y,FALSE\nb,x,TRUE\nb,x,FALSE\n",
        "user,item,2nd click\na,x,1\na,y,\n\nb,x,1\n",
        "a,x,buy\na,y,impression\nb,x,buy\na,x,impression\n",
    ],
)
def test_the_offered_filter_works_under_any_name(load, refusal, offers, cells, text):
    assert cells(load(text, **CLICKS, **offers(refusal(text, **CLICKS))[0])) == {("a", "x"): 1, ("b", "x"): 1}


def test_columns_that_describe_a_user_an_item_or_a_device_are_only_named(load):
    text = "user,item,female,type,is_mobile,event\na,x,1,film,0,view\na,y,1,show,1,view\n\nb,x,0,film,1,view\n"
    ratings = load(text, **CLICKS)
    assert len(ratings) == 3 and "Ignored: female, type, is_mobile, event." in notes(ratings)


def test_an_answer_about_a_doubtful_column_does_not_let_non_clicks_in(refusal):
    text = "user,item,status,event\na,x,new,click\na,y,old,impression\nb,x,old,click\n"
    assert "column event looks like" in refusal(text, **CLICKS)
    assert "column event looks like" in refusal(text, **CLICKS, keep={"status": ["new", "old"]})


def test_a_users_sex_or_an_items_genre_is_not_taken_for_a_kind_of_event(load):
    text = "user,item,sex,genre,verified\na,x,F,Play,1\na,y,F,Novel,0\nb,x,M,Play,0\n"
    assert len(load(text, **CLICKS)) == 3


@pytest.mark.parametrize(
    ("name", "options", "pairs", "note"),
    [
        ("true_false.csv", {}, 57, "Skipped 183 rows whose amount is 0 or less"),
        ("true_false.csv", {"rating_column": 0}, 57, "Skipped 183 rows"),
        ("guest_orders.csv", {}, 120, "Skipped 30 rows that have no user id"),
        ("returns.csv", {}, 120, "Skipped 14 rows whose amount is 0 or less"),
        ("returns.csv", {"rating_column": 0}, 120, "Skipped 14 rows whose amount is 0 or less"),
        ("stray_cell.csv", {}, 120, "Ignored: column 4."),
    ],
)
def test_what_is_no_interaction_is_skipped_and_counted(load, name, options, pairs, note):
    ratings = load(INPUTS / name, **CLICKS, **options)
    assert len(ratings) == pairs and note in notes(ratings) and "rating " not in notes(ratings)
    assert pairs == 57 or counts(ratings) == (24, 16, 120)


def test_an_amount_that_may_be_money_is_not_summed_but_shows_the_returns(load, cells):
    assert cells(load("user,item,amount\na,x,9.5\na,y,-9.5\n", **CLICKS)) == {("a", "x"): 1}


def test_dates_are_not_taken_for_items_by_their_position(load, refusal):
    text = "1,2024-01-05,214536502,0\n1,2024-02-13,214536500,0\n2,2024-02-13,214536500,0\n"
    assert "Column 2" in refusal(text, **CLICKS)
    ratings = load(text, user_column=1, item_column=3, **CLICKS)
    assert counts(ratings) == (2, 2, 3) and day(ratings.times.min()) == "2024-01-05"


def test_a_rating_with_no_id_is_skipped_too(load, cells):
    for text in ("user,item,rating\na,x,1\n,x,3\nb,y,5\n", "user,x,y\na,1,\n,3,\nb,,5\n"):
        ratings = load(text)
        assert cells(ratings) == {("a", "x"): 1, ("b", "y"): 5} and "no user id" in notes(ratings)


@pytest.mark.parametrize("nobody", ["NA", "NULL", "nan", "(not set)", "0", "-1.0"])
def test_an_id_for_nobody_is_asked_about(load, refusal, offers, nobody):
    text = (INPUTS / "anonymous_na.csv").read_text().replace("NA", nobody)
    skipped, kept = (load(text, **CLICKS, **offer) for offer in offers(refusal(text, **CLICKS)))
    assert (skipped.n_users, len(skipped), kept.n_users) == (24, 120, 25)
    assert "Skipped 150 rows" in notes(skipped) and "looks like a missing" in refusal(text, **CLICKS, anonymous="N/A")


def test_the_item_0_stays_when_the_user_0_is_nobody(load, cells):
    assert cells(load("user,item\n0,1\n1,0\n", **CLICKS, anonymous=0)) == {("1", "0"): 1}


@given(st.lists(st.tuples(st.sampled_from(["a", "b", ""]), st.sampled_from("xy"), st.integers(-2, 3), st.booleans())))
def test_every_row_is_summed_or_skipped(cells, rows):
    rows = [("a", "x", 1, True), *rows]
    expected = Counter()
    for user, item, amount, paid in rows:
        if user and paid and amount > 0:
            expected[user, item] += amount
    frame = pd.DataFrame(rows, columns=["user", "item", "qty", "is paid"])
    assert cells(api.from_frame(frame, keep={"is paid": [1]}, **CLICKS)) == expected


def test_values_are_kept_as_text_and_never_run(write, refusal):
    path = write("user,item,rating,shop,year\na,x,1,007,2024.0\na,y,5,7,2024.0\na,z,2,007,2023.0\nb,x,3,007,2024.0\n")
    assert api.load("file", path=path, keep={"shop": ["007"], "Year": 2024}).values.tolist() == [1, 3]
    assert "007 (3), 7 (1)" in refusal(path, keep={"shop": ["shop > 0"]})
    assert "Did you mean 'shop'" in refusal(path, keep={"shops": ["7"]})
    assert "no row has: 8" in notes(api.load("file", path=path, keep={"shop": ["007", 8]}))
    assert "needs the long layout" in refusal("user,x,y\na,1,2\n", keep={"x": [1]})
    with pytest.raises(UserError, match="must list the values"):
        File(path=path, keep={"shop": lambda shop: True})


def test_letter_case_does_not_lose_a_row_and_what_is_skipped_is_shown(load):
    ratings = load("user,item,event\na,x,click\na,y,CLICK\nb,x,click.\n", keep={"event": ["click"]}, **CLICKS)
    assert len(ratings) == 2 and "not listed in data.keep: click. (1)" in notes(ratings)


def test_a_filter_is_typed_with_no_plus_and_replayed_from_a_saved_run(cli):
    log = pd.read_csv(INPUTS / "event_type.csv").rename(columns={"event_type": "Event type (é.g.)"})
    log.to_csv("log.csv", index=False)
    data = "data=file data.path=log.csv data.feedback=implicit 'data.keep.Event type (é.g.)=[click]'"
    cli(f"{data} model=most_popular split=last tracking=off hydra.run.dir=first")
    cli("--config-path first data.keep.user_id=[u1,u2,u3,u4,u5,u6,u7,u8,u9] tracking=off hydra.run.dir=second")
    kept = [json.loads(Path(out, "run.json").read_text())["config"]["data"]["keep"] for out in ("first", "second")]
    assert kept[0] == {"Event type (é.g.)": ["click"]} and list(kept[1]) == ["Event type (é.g.)", "user_id"]


def test_a_whole_number_finds_its_id_with_or_without_a_point(load, write):
    log = write("user,item\n17850.0,1\n17850.0,2\n12.0,1\n,2\n", "log.csv")
    users, items = write("customer,age\n12,30\n17850,41\n", "u.csv"), write("item,text\n1.0,tea\n2.0,jam\n", "i.csv")
    ratings = load(log, users=users, texts=items, test=write("user,item\n12,2.0\n", "test.csv"), **CLICKS)
    assert (ratings.user_ids.tolist(), counts(ratings)) == (["12.0", "17850.0"], (2, 2, 4))
    assert (ratings.user_features.numbers["age"].tolist(), ratings.texts) == ([30, 41], ("tea", "jam"))
    rows = read_named_columns(write("user,item\n17850,1\n12.0,1\n17.85,1\n"), None, "", ["user", "item"], [], [])
    assert rows.positions("user", ratings.user_ids).tolist() == [1, 0, -1]
    assert IdIndex(["1.0", "1", "007"]).positions(["1", "1.0", "7"]).tolist() == [1, 0, -1]


def test_a_user_is_asked_for_without_the_point(load):
    model = api.fit(load("user,item\n17850.0,1.0\n12.0,1.0\n12.0,2.0\n", **CLICKS), "most_popular")
    assert model.recommend(user="17850")["item"].tolist() == ["2.0"]


def test_sequences_are_named_by_the_refusal(load, refusal, offers):
    (offer,) = offers(refusal(INPUTS / "adjacency.txt", **CLICKS))
    ratings = load(INPUTS / "adjacency.txt", **CLICKS, **offer)
    assert (counts(ratings), ratings.has_clock) == ((24, 56, 145), False)
    assert histories(ratings)["3"] == ["48", "44", "10", "54"]
    ragged = "".join(f"u{n} {' '.join(map(str, range(n**2 % 5000)))}\n" for n in [1] * 200 + [*range(70)])
    assert offers(refusal(ragged, **CLICKS)) == [{"layout": "sequences"}]


@pytest.mark.parametrize(
    "text",
    [
        "a 3 1 3\nb 2\nc\n",
        "a  3 1 \r\n\r\nb 2\r\na 3\r\n",
        "a,3,1,3\nb,2,,\n",
        "user_id\titems\na\t3 1 3\nb\t2\n",
        "Exported 2024, by Zoë\n\nitems;shop;user\n3 1 3;north;a\n2;south;b\n",
        "# A user and their items\nuser item_1 item_2\na 3 1 3\nb 2\n",
        'user,items\na,"[3, 1, 3]"\nb,[2]\n',
        '{"user": "a", "items": [3, 1, 3]}\n{"user": "b", "items": [2]}\n',
        pd.DataFrame({"user": ["a", "b"], "items": [[3, 1, 3], [2]]}).to_parquet(),
    ],
    ids=range(9),
)
def test_sequences_keep_their_order_and_repeats(load, text):
    assert histories(load(text, layout="sequences")) == {"a": ["3", "1", "3"], "b": ["2"]}


@pytest.mark.parametrize(
    ("train", "test", "options"),
    [("a 3 1\nb 2\n", "a 0\n", {"layout": "sequences"}), ("b 2\na 3\na 1\n", "a 0\n", {"time_column": 0})],
)
def test_a_test_file_follows_its_training_file_in_order(load, write, train, test, options):
    ratings = load(train, test=write(test, "test.txt"), header=False, **CLICKS, **options)
    assert histories(ratings)["a"] == ["3", "1", "0"]


def test_the_order_of_the_rows_serves_for_times(load, offers):
    path = INPUTS / "ordered_no_times.txt"
    with pytest.raises(UserError) as caught:
        api.evaluate(load(path, **CLICKS), "most_popular", "last")
    (offer,) = offers(str(caught.value))
    ratings, rows = load(path, **CLICKS, **offer), pd.read_csv(path, sep=" ", names=["user", "item"])
    assert not ratings.has_clock and histories(ratings) == rows.groupby("user")["item"].agg(list).to_dict()


def test_a_date_in_three_columns_is_one_date(load):
    expected = sorted(pd.to_datetime(pd.read_csv(INPUTS / "ymd.tsv", sep="\t")[["year", "month", "day"]]))
    for options in ({}, {"time_column": "day"}, {"time_format": "seconds"}):
        times = load(INPUTS / "ymd.tsv", **CLICKS, **options).events.times
        assert [day(time) for time in sorted(times)] == [f"{date:%Y-%m-%d}" for date in expected]


def test_serial_days_are_dates(load):
    times = load(INPUTS / "serial_dates.csv", **CLICKS).events.times
    assert (day(times.min()), day(times.max())) == ("2024-03-02", "2024-04-19")  # The serial days 45353 and 45401.


def test_a_test_file_is_read_as_its_training_file_was(load, write, cells):
    assert load(INPUTS / "loo_train.tsv", test=INPUTS / "loo_test.tsv", **CLICKS).in_test_file.sum() == 24
    assert load(INPUTS / "loo_train.tsv", test=INPUTS / "loo_test.tsv").in_test_file.sum() == 24
    train = "item,user,rating,date\nx,a,1,13/02/2024\n"
    for header in ("item,user,rating,date\n", ""):
        ratings = load(train, test=write(header + "y,a,5,01/03/2024\n", "test.csv"))
        assert cells(ratings) == {("a", "x"): 1, ("a", "y"): 5} and day(ratings.times[1]) == "2024-03-01"


def test_non_clicks_in_the_test_file_alone_are_asked_about(load, refusal, write, offers, cells):
    pair = {"test": write("user,item,label\na,y,1\na,z,0\n", "test.csv"), **CLICKS}
    offer = offers(refusal("user,item\na,x\n", **pair))[0]
    assert cells(load("user,item\na,x\n", **pair, **offer)) == {("a", "x"): 1, ("a", "y"): 1}
