"""Made-up files in the shapes of public ones that are easy to misread. The figures come with the files."""

import gzip
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jester_eval.common.errors import UserError
from jester_eval.data import File
from jester_eval.data.words import words

INPUTS = Path(__file__).parent / "inputs"
BARE = {"layout": "wide", "header": False, "user_column": 0}


def figures(ratings):
    return ratings.n_users, ratings.n_items, len(ratings), pytest.approx(ratings.values.mean(), rel=2e-3)


@pytest.fixture
def suggested(offers):
    """The first settings that a message offers."""
    return lambda message: offers(message)[0]


def long_text(counts):
    values = np.repeat(list(counts), list(counts.values()))
    return "user,item,rating\n" + "".join(f"u{n // 7},i{n % 7},{value:g}\n" for n, value in enumerate(values))


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("two_summary_columns.csv", {}, (30, 8, 197, 2.949)),
        ("small_values.csv", {}, (20, 8, 160, 0.0266)),
        ("late_first_column.csv", BARE, (300, 4, 1000, 2.929)),
        ("long_many_columns.csv", {"item_column": "ID_HOTEL"}, (30, 15, 129, 3.155)),
        ("reviews.jsonl", {}, (25, 12, 181, 3.718)),
        ("ratings.mtx", {}, (25, 12, 157, 3.197)),
        ("id_case.csv", {}, (31, 8, 163, 3.098)),
    ],
)
def test_files_are_read_whole(load, name, options, expected):
    assert figures(load(INPUTS / name, **options)) == expected


@pytest.mark.parametrize(
    ("name", "expected"), [("minus_one.csv", (40, 20, 334, 6.461)), ("mostly_zero.csv", (40, 20, 142, 6.535))]
)
def test_a_mark_for_not_rated_is_asked_about(load, suggested, refusal, name, expected):
    assert figures(load(INPUTS / name, **suggested(refusal(INPUTS / name)))) == expected


@pytest.mark.parametrize(
    ("name", "shown", "expected"),
    [
        ("item_first.csv", "users (8, such as 'B00ZZ00101')", (60, 8, 158, 3.551)),
        ("items_in_rows.csv", "users (8, such as 'Film A')", (12, 8, 67, 3.358)),
    ],
)
def test_what_was_taken_by_position_is_shown_with_the_swap(load, suggested, name, shown, expected):
    note = load(INPUTS / name).notes[0]
    assert shown in note
    assert figures(load(INPUTS / name, **suggested(note))) == expected


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("nominal.arff", "is ARFF"),
        ("per_movie.txt", "names the item of the rows below"),
        ("long_many_columns.csv", "Set data.item_column to a name or position."),
        ("late_first_column.csv", "data.user_column=0"),
    ],
)
def test_a_refusal_names_the_cause(refusal, name, cause):
    assert cause in refusal(INPUTS / name)


@pytest.mark.parametrize(
    ("content", "kind"),
    [('[{"user": 1}]', "JSON"), (b"SQLite format 3\0", "SQLite"), ("<?xml ?><a/>", "XML"), (b"\x80\x04\x95", "pickle")],
)
def test_an_unsupported_format_is_named(refusal, content, kind):
    assert re.search(f"{kind}.*not supported", refusal(content))


def test_what_is_left_out_or_odd_is_named(load):
    assert re.search("'Mean'.*'Median'", " ".join(load(INPUTS / "two_summary_columns.csv").notes))
    assert "letter case, such as 'QUIN' and 'Quin'" in " ".join(load(INPUTS / "id_case.csv").notes)
    assert load(INPUTS / "two_summary_columns.csv", summaries="keep").n_items == 10


def test_html_and_sentences_become_texts(load):
    text = load(INPUTS / "minus_one.csv", missing=-1, texts=INPUTS / "html_texts.csv").texts[0]
    assert words(text) == ["kettle", "number", "sings", "tea", "it", "says"]
    texts = load("user,item,rating\na,j1,1\na,j2,2\na,j3,3\n", texts=INPUTS / "sentences.txt").texts
    assert list(texts) == (INPUTS / "sentences.txt").read_text().splitlines()


STARS = {1: 5, 2: 10, 3: 25, 4: 35, 5: 20}


@pytest.mark.parametrize("marks", [{-1: 1}, {-2: 30}, {-9: 8}, {0: 40}, {9: 12}, {77: 50}, {-1: 9, 99: 9}])
def test_other_marks_are_asked_about(load, suggested, refusal, marks):
    text = long_text(STARS | marks)
    assert (
        sorted(load(text, **suggested(refusal(text))).values) == np.repeat(*zip(*STARS.items(), strict=True)).tolist()
    )


@pytest.mark.parametrize(
    "counts",
    [
        {0: 90, 1: 10},
        {-1: 30, 1: 70},
        {-1: 10, 0: 60, 1: 30},
        {0: 50, 1: 25, 2: 12, 3: 8, 4: 5},
        {0: 30, 1: 5, 2: 10, 3: 20, 4: 35},
        dict.fromkeys(range(11), 9),
        dict.fromkeys(range(-2, 3), 20),
    ],
)
def test_usual_scales_need_no_setting(load, counts):
    assert len(load(long_text(counts))) == sum(counts.values())


TRUE = {("a", "x"): 1, ("a", "y"): 5, ("b", "x"): 2, ("b", "z"): 4}
LONG = "user,item,rating\na,x,1\na,y,5\nb,x,2\nb,z,4\n"


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (LONG + "b,y,good\n", {}),
        (LONG + "b,y,999\n", {}),
        (LONG + "b,y,99\n", {"scale": [1, 5]}),
        (LONG + "b,y,7\n", {"scale": [1, 5]}),
        (LONG + "b,y,?\nc,y,-1\n", {"missing": "?"}),
        (LONG.replace("a,x,1", "a,x,3\na,x,1"), {}),
        ("movie,a,b\nx,1,2\ny,5,\nz,,4\n", {}),
        ("user,x,y,z,Average\na,1,5,,3\nb,2,,4,3\n", {}),
        ("user,x,y,z\na,1,5,\nb,2,N/A,4\nTotal,3,5,4\n", {}),
    ],
)
def test_the_offered_setting_gives_the_true_ratings(load, suggested, refusal, cells, text, options):
    assert cells(load(text, **options | suggested(refusal(text, **options)))) == TRUE


def test_a_typo_is_skipped_by_the_offered_settings(load, suggested, refusal):
    text = long_text(STARS | {44: 1})
    assert len(load(text, **suggested(refusal(text)))) == 95


def test_a_column_after_a_proved_summary_is_asked_about(load, suggested, refusal):
    table = pd.read_csv(INPUTS / "two_summary_columns.csv").rename(columns={"Mean": "Mittel", "Median": "Note"})
    text = table.assign(Note=table["Note"][::-1].to_numpy()).to_csv(index=False)
    assert figures(load(text, **suggested(refusal(text)))) == (30, 8, 197, 2.949)


def write_parts(frame, folder, suffix, write):
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    for number, part in enumerate((frame[:2], frame[:0], frame[2:])):
        write(part, folder / f"part-0000{number}-5f1c2d3e-aa10-c000{suffix}")
        (folder / f".part-0000{number}.crc").write_bytes(b"crc\0")


def test_a_folder_of_different_files_needs_one_named(write, refusal, tmp_path):
    write(LONG), write("item,text\nx,one\n", "movies.csv")
    assert refusal(tmp_path).endswith(f"{tmp_path}/ratings.csv")


IDS = st.integers(1, 12)


@given(st.dictionaries(st.tuples(IDS, IDS), st.integers(4, 10).map(lambda n: n / 2), min_size=3, max_size=30))
def test_every_form_reads_back_the_same_or_is_refused(tmp_path_factory, cells, rated):
    long = pd.DataFrame([(*cell, value) for cell, value in rated.items()], columns=["user_id", "business_id", "stars"])
    wide = long.pivot(index="user_id", columns="business_id", values="stars")
    folder, bare = tmp_path_factory.mktemp("forms"), long.to_csv(sep=" ", header=False, index=False)
    long.to_json(folder / "lines", orient="records", lines=True)
    (folder / "matrix").write_text(f"%%MatrixMarket matrix coordinate real general\n12 12 {len(long)}\n{bare}")
    (folder / "bare").write_bytes(gzip.compress(bare.replace(" ", "::").encode()))
    wide.T.to_csv(folder / "wide_items", sep=";", decimal=",", na_rep="N/A", encoding="utf-16")
    write_parts(long, folder / "text_parts", ".csv.gz", lambda part, path: part.to_csv(path, index=False))
    write_parts(long, folder / "parquet_parts", ".parquet", lambda part, path: part.to_parquet(path, index=False))
    for path in folder.iterdir():
        try:
            ratings = File(path=path, scale=(1, 5), layout="wide_items" if path.name == "wide_items" else "auto").load()
        except UserError as error:
            assert path.name in ("bare", "matrix") and "never repeats or never changes" in str(error)
        else:
            assert cells(ratings) == {(str(user), str(item)): value for (user, item), value in rated.items()}


def test_json_lines_may_mix_types_and_leave_fields_out(load, refusal, cells):
    text = (
        '{"user":1,"item":2,"stars":3}\n\n{"user":"1","item":3,"stars":"N/A"}\n{"item":3,"user":2,"stars":5,"x":[]}\n'
    )
    assert cells(load(text)) == {("1", "2"): 3, ("2", "3"): 5}
    assert "Line 5" in refusal(text + '{"user":')
