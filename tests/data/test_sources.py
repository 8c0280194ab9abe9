"""Train and test pairs, minimum counts, implicit feedback and the cache of large files."""

import os
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jester_eval.common.errors import UserError
from jester_eval.data import File, Jester5k
from jester_eval.data import cache as caching
from jester_eval.data.frames import from_frame
from jester_eval.data.ratings import _sort

TRAIN = "user,item,rating\nb,x,2\na,x,1\n"


def test_a_pair_is_one_data_set_with_a_mask(load, write):
    ratings = load(TRAIN, test=write("rating;item;user\n5;y;a\n3;x;c\n", "test.csv"))
    assert (ratings.values.tolist(), ratings.in_test_file.tolist()) == ([1, 5, 2, 3], [False, True, False, True])
    frame = pd.DataFrame({"user": "a", "item": ["y", "x"], "rating": [4, 2]})
    assert from_frame(frame[:1], test=frame[1:]).in_test_file.tolist() == [True, False]


def test_a_rating_in_both_files_is_never_merged(load, refusal, write):
    test = write("user,item,rating\nb,y,3\na,x,5\n", "test.csv")
    message = refusal(TRAIN, test=test, duplicates="mean")
    assert f"line 3 of {test}" in message and "data.overlap=keep_train" in message
    kept = (load(TRAIN, test=test, overlap=side) for side in ("keep_train", "keep_test"))
    assert [(ratings.values[0], ratings.in_test_file[0]) for ratings in kept] == [(1, False), (5, True)]


@pytest.mark.parametrize(
    ("train", "test", "size"),
    [
        ("ml-100k/u1.base", "ml-100k/u1.test", 100_000),
        ("douban/train.csv.gz", "douban/test.csv.gz", 136_891),
        ("filmtrust/train.csv.gz", "filmtrust/test.csv.gz", 35_494),
    ],
)
def test_public_pairs_need_no_setting(load, sparse_dir, train, test, size):
    ratings = load(sparse_dir / train, test=sparse_dir / test)
    assert (len(ratings), ratings.in_test_file.sum()) == (size, len(load(sparse_dir / test)))
    assert (ratings.times is not None) == train.startswith("ml")


@given(st.sets(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1), st.integers(1, 3), st.integers(1, 3))
def test_minimums_leave_the_largest_set_in_which_both_hold(cells, pairs, per_user, per_item):
    frame = pd.DataFrame(
        [(*pair, 2 + pair[1], 10**9 + pair[1]) for pair in pairs], columns=["user", "item", "rating", "time"]
    )
    for _ in range(12):
        users, items = Counter(user for user, _ in pairs), Counter(item for _, item in pairs)
        pairs = {(user, item) for user, item in pairs if users[user] >= per_user and items[item] >= per_item}
    settings = {"scale": (0, 9), "min_user_ratings": per_user, "min_item_ratings": per_item}
    if not pairs:
        with pytest.raises(UserError, match="no rating is left"):
            from_frame(frame, **settings)
        return
    ratings = from_frame(frame, **settings, texts={item: f"text {item}" for item in range(6)})
    assert cells(ratings) == {(str(user), str(item)): 2 + item for user, item in pairs}
    assert (ratings.n_users, ratings.n_items) == (len(users), len(items))
    assert ratings.texts == tuple(f"text {item}" for item in ratings.item_ids)
    assert (ratings.times - 10**9 == ratings.values - 2).all()


def test_minimums_are_reported(load):
    note = load(TRAIN + "a,y,3\nb,y,4\nc,y,5\nc,z,5\n", min_user_ratings=2, min_item_ratings=2).notes[-1]
    assert "removed 1 users, 1 items and 2 ratings" in note


@pytest.mark.parametrize(
    "text",
    [
        "user,item\na,x\na,y\n\na,x\nb,x\n",
        "a,x\na,y\na,x\nb,x\n",
        "userID\tartistID\tplays\na\tx\t2\na\ty\t1\nb\tx\t1\nb\ty\t0\n",
        "user,item,rating\na,x,1\na,y,5\na,x,1\nb,x,1\n",
        "a x 1\na y 1\na x 1\nb x 1\n",
        "user,x,y\na,2,1\nb,1,0\n",
    ],
)
def test_interactions_are_counted_and_all_liked(load, cells, text):
    ratings = load(text, feedback="implicit")
    assert cells(ratings) == {("a", "x"): 2, ("a", "y"): 1, ("b", "x"): 1}
    assert (ratings.implicit, ratings.good_rating) == (True, 1)


@pytest.mark.parametrize("header", ["", "user,item,timestamp\n"])
def test_an_interaction_keeps_its_first_time(load, header):
    ratings = load(header + "a,x,1700000009\na,x,1700000001\nb,x,1700000005\n", feedback="implicit")
    assert (ratings.values.tolist(), ratings.times.tolist()) == ([2, 1], [1_700_000_001, 1_700_000_005])


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("user,item\na,x\na,y\n", {}),
        ("user,item,date\na,x,2024-01-05\n", {}),
        ("user,item,rating\na,x,1\na,y,1\n", {"scale": [0, 1]}),
    ],
)
def test_clicks_are_not_taken_for_ratings(refusal, text, options):
    assert "data.feedback=implicit" in refusal(text, **options)


def test_recommenderlabs_binary_matrix_and_named_data_as_interactions(load, recommenderlab_dir):
    visits = load(recommenderlab_dir / "MSWeb.rda", feedback="implicit")
    assert (visits.n_users, visits.n_items, len(visits)) == (32_710, 285, 98_653)
    jokes = Jester5k(feedback="implicit").load()
    assert (jokes.implicit, set(jokes.values), jokes.good_rating) == (True, {1}, 1)


def test_data_is_named_by_its_config_or_else_its_file(load):
    assert [load(TRAIN, name=name).name for name in ("shop", "file", "")] == ["shop", "ratings.csv", "ratings.csv"]


def test_a_large_file_is_parsed_once_and_never_stale(write, cache, monkeypatch):
    monkeypatch.setattr(caching, "LARGE_BYTES", 1)
    monkeypatch.setattr(caching, "MOST_ENTRIES", 2)
    path = write(TRAIN)
    first, before = File(path=path).load(), path.stat()
    with monkeypatch.context() as patch:
        patch.setattr(File, "_parse", None)
        again = File(path=path, good_rating=2).load()
    assert (again.fingerprint, again.notes, again.good_rating) == (first.fingerprint, first.notes, 2)
    os.utime(write(TRAIN.replace("2", "4")), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert File(path=path).load().values.tolist() == [1, 4]
    assert File(path=path, scale=(1, 3), out_of_scale="clip").load().values.tolist() == [1, 3]
    assert len(list(cache.iterdir())) == 2


@pytest.mark.parametrize("largest", [9, 2**62])
def test_keys_of_any_size_are_sorted_with_their_positions(largest):
    keys = np.array([largest, 0, 5, 3])
    assert (_sort(keys).tolist(), keys.tolist()) == ([1, 3, 2, 0], [0, 3, 5, largest])


def test_interactions_under_unusual_names_are_asked_about(load, refusal):
    text = "who,what\nann,tea\nbob,tea\nann,jam\n"
    assert "data.header=true data.layout=long" in refusal(text, feedback="implicit")
    assert len(load(text, feedback="implicit", header=True, layout="long")) == 3
    frame = pd.DataFrame({"who": [1, 1, 2], "what": [3, 4, 3]})
    with pytest.raises(UserError, match="Cannot tell the layout"):
        from_frame(frame, feedback="implicit")
    assert len(from_frame(frame, feedback="implicit", user_column="who", item_column="what")) == 3
