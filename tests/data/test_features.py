import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from jester_eval.data import File, Jester5k, MovieLens100k
from jester_eval.data.frames import from_frame

RATINGS = "user,item,rating\na,1,1\na,2,2\nb,3,3\n"
MOVIES = """movieId,title,genres,imdbId,link,avg_rating
2,"Heat, The (2013)",Action|Comedy,2404463,https://example.org/2,3.5
1,Up (2009),(no genres listed),1049413,https://example.org/1,4.0
9,Unrated (1999),Drama,133093,https://example.org/9,2.0
"""


def test_columns_are_typed_matched_and_reported(write):
    file = File(path=write(RATINGS), items=write(MOVIES, "movies.csv"))
    ratings = file.load()
    features = ratings.item_features
    assert ratings.texts == ("Up (2009)", "Heat, The (2013)", "")
    assert features.categories == {"genres": ((), ("Action", "Comedy"), ())}
    np.testing.assert_equal(features.numbers, {"year": np.array([2009, 2013, np.nan])})
    assert "left out: imdbId (codes that seldom repeat), link (addresses), avg_rating (made from" in ratings.notes[-2]
    assert "1 of 3 items have no row" in ratings.notes[-1]
    assert [path.name for path in file.files()] == ["ratings.csv", "movies.csv"]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (("$1,234.50", "$7"), [1234.5, 7]),
        (("1.234,5", "7,25"), [1234.5, 7.25]),
        (("90 min", "N/A"), [90, np.nan]),
        (("01-Jan-1995", "3/14/2001"), [1995, 2001]),
    ],
)
def test_numbers_as_people_write_them(load, write, written, expected):
    users = write('Members\n\nwho,fact\na,"{}"\nb,"{}"\n'.format(*written), "users.csv")
    np.testing.assert_equal(load(RATINGS, users=users).user_features.numbers["fact"], expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("user,age\nx,30\n", "like 'x'"),
        ("user,age\na,30\na,31\n", "second, different row on line 3"),
        ("user,zip\na,02139\nb,94043\n", "no column of numbers"),
        (",who,age\na,b,30\nb,a,40\n", "could both hold the ids"),
        ("user,town\na,Rome, Italy\nb,Oslo\n", "line 2"),
    ],
)
def test_features_that_do_not_fit_are_refused(refusal, write, text, cause):
    assert cause in refusal(RATINGS, users=write(text, "users.csv"))


def test_a_stray_cell_or_another_letter_case_changes_no_columns_type(load, write):
    rows = "".join(f"{n},{n * n % 7}.5,Home\n" for n in range(3, 8))
    features = load(
        RATINGS, items=write(f"item,price,room\n1,ask us,Kitchen\n2,4,KITCHEN\n{rows}", "i.csv")
    ).item_features
    np.testing.assert_equal(features.numbers["price"], [np.nan, 4, 2.5])
    assert features.categories == {"room": (("Kitchen",), ("Kitchen",), ("Home",))}


def test_frames_and_named_data_take_features(write):
    ratings = pd.DataFrame({"user": [1, 1, 2], "item": ["x", "y", "x"], "rating": [1, 2, 3]})
    users = pd.DataFrame({"age": [30, 20]}, index=[2, 1])
    items = pd.DataFrame({"item": ["y", "x"], "tags": [["red", "big"], []]})
    loaded = from_frame(ratings, users=users, items=items, name="shop", good_rating=2)
    assert loaded.user_features.numbers["age"].tolist() == [20, 30]
    assert loaded.item_features.categories == {"tags": ((), ("red", "big"))}
    assert (loaded.name, loaded.good_rating) == ("shop", 2)
    assert Jester5k(items=write("joke,length\nj2,12\n")).load().item_features.numbers["length"][1] == 12


def test_movielens_own_files(load, sparse_dir):
    folder = sparse_dir / "ml-100k"
    ratings = load(folder / "u1.test", users=folder / "u.user", items=folder / "u.item")
    users, items = ratings.user_features, ratings.item_features
    assert (list(users.numbers), users.numbers["age"][0]) == (["age"], 24)
    assert {name: column[0] for name, column in users.categories.items()} == {
        "gender": ("M",),
        "occupation": ("technician",),
    }
    assert (ratings.texts[0], items.numbers["release date"][0]) == ("Toy Story (1995)", 1995)
    assert [name for name, column in items.numbers.items() if column[0] == 1] == ["Animation", "Children's", "Comedy"]


def test_ml100k_has_times_and_features_beside_its_texts(sparse_dir, tmp_path):
    ratings = MovieLens100k().parse(Path(shutil.make_archive(tmp_path / "ml", "zip", sparse_dir, "ml-100k")))
    assert (ratings.times[0], ratings.user_features.numbers["age"][0]) == (874_965_758, 24)
    assert ratings.item_features.numbers["release date"][0] == 1995
    assert ratings.texts[0] == "Toy Story (1995) Animation Children's Comedy"
