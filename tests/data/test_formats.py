import bz2
import gzip
import io
import lzma
import tracemalloc
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import rdata
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from jester_eval.common.errors import UserError
from jester_eval.data import File
from jester_eval.data.frames import from_frame
from jester_eval.data.reading import limits

TEXT = "user,item,rating\n7,x,1\n7,y,3.7\n8,x,5\n"
ROWS = [["user", "item", "rating"], [7, "x", 1], [7.0, "y", "3.7"], ["8", "x", 5]]
EXPECTED = {("7", "x"): 1, ("7", "y"): 3.7, ("8", "x"): 5}
FRAME = pd.DataFrame({"user": [7, 7, 8], "item": ["x", "y", "x"], "rating": [1, 3.7, 5]})
PIVOT = FRAME.pivot(index="user", columns="item", values="rating")


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def workbook(edit=None, **sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
        if edit:
            edit(sheet)
    return buffer.getvalue()


FILES = {
    "gzip": gzip.compress(TEXT.encode()),
    "bzip2": bz2.compress(TEXT.encode()),
    "xz": lzma.compress(TEXT.encode()),
    "zip": zipped({"d/r.csv": TEXT, "__MACOSX/d/._r.csv": "litter", "d/README.txt": "Read me"}),
    "excel": workbook(notes=[["About"], ["this"]], data=[["Title"], [], *ROWS]),
    "zipped excel": zipped({"r.xlsx": workbook(data=ROWS)}),
    "parquet": FRAME.to_parquet(),
    "narrow parquet": FRAME.astype({"rating": "float32", "item": "category", "user": float}).to_parquet(),
    "indexed parquet": FRAME.set_index(["user", "item"]).to_parquet(),
    "wide parquet": PIVOT.to_parquet(),
    "wide parquet with categories": PIVOT.set_axis(pd.CategoricalIndex(["x", "y"]), axis=1).to_parquet(),
    "wide parquet with a range": PIVOT.set_axis(pd.RangeIndex(7, 9)).to_parquet(),
}


@pytest.mark.parametrize("kind", FILES)
def test_formats_are_told_by_content(load, cells, kind):
    assert cells(load(FILES[kind])) == EXPECTED


@pytest.mark.parametrize("kind", ["gzip", "xz", "zip", "excel", "parquet"])
def test_a_truncated_file_gets_a_message(refusal, kind):
    assert "damaged" in refusal(FILES[kind][:-30])


def test_paths_that_are_no_files(refusal, tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.csv")
    assert "folder" in refusal(tmp_path)
    assert "not delimited text" in refusal(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")


def test_a_zip_of_several_files_needs_one_named(write, refusal, cells):
    path = write(zipped({"ml/movies.csv": "movieId,title\nx,Up\ny,Jaws\n", "ml/ratings.csv": TEXT}), "ml.zip")
    assert "ml.zip/ml/ratings.csv" in refusal(path)
    assert "Did you mean 'ml/ratings.csv'" in refusal(path / "ml/rating.csv")
    file = File(path=path / "ml/ratings.csv", texts=path / "ml/movies.csv")
    assert (cells(file.load()), file.load().texts, file.files()) == (EXPECTED, ("Up", "Jaws"), [path, path])


def test_a_workbook_of_several_tables_needs_one_named(load, refusal, cells):
    book = workbook(old=ROWS[:3], new=ROWS)
    assert "data.sheet" in refusal(book)
    assert "Did you mean 'new'" in refusal(book, sheet="neww")
    assert cells(load(book, sheet="new")) == EXPECTED


def test_an_error_in_a_sheet_is_no_missing_rating(refusal):
    book = workbook(lambda sheet: sheet.write_formula("C3", "=1/0", None, "#DIV/0!"), notes=[], data=ROWS)
    assert "'#DIV/0!' on row 3" in refusal(book)


def test_a_stray_far_cell_is_refused_before_the_sheet_is_read(refusal):
    assert "cells in a sheet" in refusal(workbook(lambda sheet: sheet.write("XFD1000000", 1), data=ROWS))


@pytest.mark.parametrize("pack", [gzip.compress, lambda content: zipped({"r.csv": content})])
def test_an_archive_that_swells_is_refused(refusal, monkeypatch, pack):
    monkeypatch.setattr(limits, "HARMLESS_BYTES", 100_000)
    assert "unpacks to more" in refusal(pack(b"1,1,1\n" * 200_000))


@pytest.mark.parametrize("content", [TEXT, FILES["parquet"]], ids=["text", "parquet"])
def test_too_many_rows_are_refused(refusal, monkeypatch, content):
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    assert "The limit is 2 rows" in refusal(content)


@pytest.mark.parametrize(("name", "encoding"), [("José", "cp1252"), ("棒踞狠德", "utf-8"), ("Zoë", "utf-32")])
def test_encodings(load, name, encoding):
    assert name in load((TEXT + f"{name},x,2\n").encode(encoding)).user_ids


def test_an_encoding_may_be_named(load):
    assert "Иван" in load((TEXT + "Иван,x,2\n").encode("cp1251"), encoding="cp1251").user_ids


def test_a_data_frame_saved_by_r(load, cells, tmp_path):
    frame = FRAME.astype({"user": "int32", "item": object})
    rdata.write_rda(tmp_path / "r.rda", {"ratings": frame})
    assert cells(load(tmp_path / "r.rda")) == EXPECTED


def test_recommenderlab_files_bring_their_texts(load, refusal, cells, recommenderlab_dir):
    movies = load(recommenderlab_dir / "MovieLense.rda")
    assert (movies.n_users, movies.n_items, len(movies), movies.scale) == (943, 1664, 99_392, (1, 5))
    assert cells(movies)["1", "Toy Story (1995)"] == 5
    assert "Toy Story (1995) Animation Children's Comedy" in movies.texts
    assert "data.feedback=implicit" in refusal(recommenderlab_dir / "MSWeb.rda")


@pytest.mark.parametrize(
    "frame",
    [
        FRAME,
        FRAME.set_axis([9, 4, 2]),
        FRAME.set_index("user"),
        FRAME.convert_dtypes(),
        FRAME.astype("category"),
        FRAME.assign(user=[7, "7", 8.0], tags=[[1], [], [2]]),
        PIVOT,
        PIVOT.rename_axis(None),
        PIVOT.rename_axis("who"),
        PIVOT.reset_index(),
        PIVOT.astype(pd.SparseDtype(float)),
        FRAME.pivot(index="user", columns="item"),
    ],
)
def test_frames(cells, frame):
    assert cells(from_frame(frame)) == EXPECTED


def test_frames_get_the_checks_of_files_and_are_left_as_they_were():
    frame = FRAME.copy()
    ratings = from_frame(frame, scale=(1, 4), out_of_scale="clip", texts={"y": "why"})
    assert (ratings.values.tolist(), ratings.texts) == ([1, 3.7, 4], ("", "why"))
    assert frame.equals(FRAME)
    with pytest.raises(UserError, match="is 5 on row 3"):
        from_frame(frame, scale=(1, 4))
    assert "Skipped 1 rows that have no user id." in from_frame(frame.assign(user=[7, None, 8])).notes
    with pytest.raises(UserError, match="no number"):
        from_frame(frame.assign(rating=[1.0, True, 3.0]))


# An id of delimiters alone could make a tiny file ambiguous, which is rightly refused.
IDS = st.text("07aNA é,;\"'", min_size=1, max_size=4).map(str.strip).filter(lambda text: text.strip(",; "))
RATINGS = st.dictionaries(st.tuples(IDS, IDS), st.integers(-1000, 1000).map(lambda n: n / 100), min_size=1, max_size=25)


@given(RATINGS, st.integers(0, 99))
def test_layout_format_and_order_do_not_change_the_fingerprint(tmp_path_factory, cells, rated, seed):
    long = pd.DataFrame([(*cell, value) for cell, value in rated.items()], columns=["user", "item", "rating"])
    shuffled = long.iloc[np.random.default_rng(seed).permutation(len(long))]
    wide = long.pivot(index="user", columns="item", values="rating").assign(unrated=np.nan)
    folder = tmp_path_factory.mktemp("forms")
    shuffled.to_csv(folder / "long.csv", index=False)
    shuffled.to_parquet(folder / "long.parquet")
    wide.to_csv(folder / "wide.csv.gz", sep="\t", decimal=",")
    wide.to_excel(folder / "wide.xlsx")
    ratings = from_frame(long, scale=(-10, 10))
    assert cells(ratings) == rated
    assert {File(path=path, scale=(-10, 10)).load().fingerprint for path in folder.iterdir()} == {ratings.fingerprint}


@given(st.lists(st.sampled_from([*',,,;\t "\n\n\r', "user", "item", "rating", "1", "2", "99", "3.5", "é", "NA"])))
def test_any_text_gives_ratings_or_one_line(tmp_path_factory, pieces):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_text("".join(pieces), encoding="utf-8")
    try:
        assert np.isfinite(File(path=path).load().values).all()
    except UserError as error:
        assert "\n" not in str(error)


def test_parquet_with_view_types(load, tmp_path, cells):
    texts = {"user": ["7", "7", "8"], "item": ["x", "y", "x"], "date": ["2024-01-05", None, None]}
    columns = {name: pa.array(values, pa.string_view()) for name, values in texts.items()}
    tags = pa.array([["a"], [], None], pa.list_(pa.string_view()))
    pq.write_table(pa.table(columns | {"rating": [1, 3.7, 5], "tags": tags}), tmp_path / "views.parquet")
    assert cells(load(tmp_path / "views.parquet")) == EXPECTED


def test_a_bomb_is_refused_in_little_memory(write, refusal):
    path = write(gzip.compress(bytes(10_000_000)) * 600)  # 6 GB of zeros, in 6 MB.
    tracemalloc.start()
    try:
        assert "unpacks to more" in refusal(path)
        assert tracemalloc.get_traced_memory()[1] < 150_000_000
    finally:
        tracemalloc.stop()


def test_a_table_that_shrinks_unusually_well_is_read_whole(load):
    rows = "user,item,rating,note\n" + "".join(f"u{n},x,{n % 5 + 1},{' ' * 10_000}\n" for n in range(1000))
    assert len(load(gzip.compress(rows.encode()))) == 1000
