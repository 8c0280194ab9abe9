import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jester_eval.common.errors import UserError
from jester_eval.data import File, Ratings
from jester_eval.splits import (
    AllBut,
    Bootstrap,
    Gauge,
    Given,
    Holdout,
    ItemFolds,
    RatingFolds,
    SplitFile,
    write_split,
)
from jester_eval.splits.split import GIVEN, TEST, TRAIN

AWKWARD = ["007", "7", "NA", "=1+1", "'=1+1", "-3", "@x", "a,b", "a;b;c;d", 'say "hi"', "two\nlines", "Zoë"]


def full(users, items):
    rows, columns = np.divmod(np.arange(len(users) * len(items)), len(items))
    return Ratings.from_codes(rows, columns, (rows + columns) % 5, users, items, (0, 4))


RATINGS = full(AWKWARD + [f"u{number}" for number in range(12)], AWKWARD[2:])
SMALL = Ratings.from_codes(np.array([0, 0, 1, 1, 2]), np.array([0, 1, 0, 1, 0]), np.ones(5), [*"abc"], [*"xy"], (0, 1))
SCHEMES = [
    Given(given=3),
    Given(given=2, max_given=5, reserve=0.25),
    Given(given=3, reserve=0.25, score_reserved=True),
    Holdout(given=0),
    Bootstrap(given=3),
    AllBut(),
    Gauge(items=["NA", "-3"]),
    RatingFolds(),
    ItemFolds(),
]


@pytest.mark.parametrize("name", ["folds.csv", "folds.csv.gz"])
@pytest.mark.parametrize("scheme", SCHEMES)
def test_an_exported_split_reads_back(tmp_path, scheme, name):
    split = scheme.split(RATINGS)
    write_split(split, tmp_path / name)
    assert SplitFile(path=tmp_path / name).split(RATINGS).fingerprint == split.fingerprint
    assert (tmp_path / name).read_bytes().startswith(b"\x1f\x8b" if name.endswith(".gz") else b"fold,user,item,role\n")


@given(st.sets(st.text("'=-a1 ,\t|\"", min_size=1, max_size=4).map(str.strip).filter(bool), min_size=2, max_size=6))
def test_any_ids_read_back(tmp_path_factory, ids):
    path = tmp_path_factory.getbasetemp() / "ids.csv"
    split = RatingFolds(folds=2).split(full(sorted(ids), sorted(ids)))
    write_split(split, path)
    assert SplitFile(path=path).split(split.ratings).fingerprint == split.fingerprint


def test_the_file_holds_no_formulas_and_no_needless_roles(tmp_path):
    write_split(Given(given=3).split(RATINGS), tmp_path / "folds.csv")
    with (tmp_path / "folds.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 24 * 10
    assert {row["role"] for row in rows} == {"given", "test"}
    assert not any(cell[0] in "=+-@" for row in rows for cell in row.values())


def test_unlisted_ratings_train_and_fold_numbers_are_kept(tmp_path):
    (tmp_path / "f.csv").write_text("My folds\n\nRole;Item;User;Fold\nTEST;x;b;10\n\ngiven;x;a;2\ntest;y;a;2\n")
    split = SplitFile(path=tmp_path / "f.csv").split(SMALL)
    assert split.fold_numbers == (2, 10)
    assert split.roles.tolist() == [[GIVEN, TEST, TRAIN, TRAIN, TRAIN], [TRAIN, TRAIN, TEST, TRAIN, TRAIN]]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0,z,x,test", "a user who is not in the data; the first is line 3"),
        ("0,b,z,test", "an item that is not in the data; the first is line 3"),
        ("0,c,y,test", "did not rate; the first is line 3"),
        ("0,a,x,given", "lists already; the first is line 3"),
        ("0,b,x,train", "unknown role; the first is line 3"),
        ("one,b,x,test", "no whole number; the first is line 3"),
        ("1,b,x,given", "Fold 1 .* no row with the role test"),
        ("0,a,y,test\n0,b,x,test\n0,b,y,test\n0,c,x,unused", "nothing to train on"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, cause):
    (tmp_path / "f.csv").write_text(f"fold,user,item,role\n0,a,x,test\n{row}\n")
    with pytest.raises(UserError, match=cause):
        SplitFile(path=tmp_path / "f.csv").split(SMALL)


def test_the_path_is_required():
    with pytest.raises(UserError, match=r"split\.path"):
        SplitFile()


@pytest.mark.parametrize("scheme", [Given(given=3), ItemFolds(), RatingFolds()])
def test_validation_imitates_the_protocol_of_the_file(tmp_path, scheme):
    write_split(scheme.split(RATINGS), tmp_path / "f.csv")
    file = SplitFile(path=tmp_path / "f.csv")
    fold = next(iter(file.split(RATINGS)))
    assert np.array_equal(file.validation_fold(fold, 1).roles, scheme.validation_fold(fold, 1).roles)


def test_the_reference_split(data_dir, reference_dir):
    ratings = File(path=data_dir / "Jester5k_2016.rda").load()
    split = SplitFile(path=reference_dir / "given15-split.csv.gz").split(ratings)
    assert split.fold_numbers == (0, 1, 2, 3)
    assert sum(len(fold.given) for fold in split) == 5000 * 15
    assert sum(len(fold.test) for fold in split) == 362_106 - 5000 * 15
