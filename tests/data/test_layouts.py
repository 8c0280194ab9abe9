import io
import zipfile

import pytest
from python_calamine import CalamineWorkbook

EXPECTED = {("u1", "j1"): 1.5, ("u1", "j2"): 0, ("u2", "j2"): -3, ("u2", "j3"): 4.25, ("u3", "j1"): 2}
ROWS = "u1,j1,1.5\nu1,j2,0\nu2,j2,-3\nu2,j3,4.25\nu3,j1,2\n"
LONG = "user,item,rating\n" + ROWS
WIDE = "user,j1,j2,j3\nu1,1.5,0,\nu2,,-3,4.25\nu3,2,,\n"
JESTER = "2,1.5,0,99\n2,99,-3,4.25\n1,2,99,99\n"


def numbered(text, corner="", start=0):
    header, *rows = text.splitlines()
    return "\n".join([f"{corner},{header}", *(f"{number},{row}" for number, row in enumerate(rows, start))])


SAVED_AS = {
    "clean": str,
    "semicolons": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "tabs and decimal commas": lambda text: text.replace(",", "\t").replace(".", ","),
    "colons": lambda text: text.replace(",", "::"),
    "bars": lambda text: text.replace(",", "|"),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "old mac": lambda text: text.replace("\n", "\r"),
    "titles": lambda text: "Survey results\nExported 2024, by Zoë\n\n" + text,
    "separator hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n,,\n  \n"),
    "padded": lambda text: text.replace(",", " , "),
    "padded quotes": lambda text: '"' + text.strip().replace(",", '", "').replace("\n", '"\n"') + '"',
    "trailing delimiter": lambda text: text.replace("\n", ",\n"),
    "margin": lambda text: "," + text.strip().replace("\n", "\n,"),
    "typographic minus": lambda text: text.replace("-", "\N{MINUS SIGN}"),
}


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("text", [LONG, ROWS, WIDE, JESTER], ids=["long", "bare", "wide", "jester"])
def test_ordinary_variations_give_the_same_ratings(load, cells, text, form):
    assert cells(load(SAVED_AS[form](text))) == EXPECTED


@pytest.mark.parametrize(
    "text",
    [
        "User ID,movieId,RATING\n" + ROWS,
        "user_id:token,item_id:token,rating:float\n" + ROWS,
        "rating,joke,note,user\n1.5,j1,a,u1\n0,j2,,u1\n-3,j2,,u2\n4.25,j3,b c,u2\n2,j1,,u3\n,j2,,u3",
        ROWS.replace("\n", ",881250949\n"),
        ROWS.replace("\n", ",2024-01-05\n"),
        LONG.replace(",", " "),
        "My ratings of jokes\n" + LONG.replace(",", "   "),
        ROWS.replace(",", " ").replace(".", ","),
        numbered(LONG),
        numbered(LONG, "Unnamed: 0"),
        numbered(LONG, start=1)[1:].replace(",", " "),
        numbered(WIDE),
        WIDE.replace("user", ""),
        WIDE.replace("user", "Student"),
        "user,j1,j2,j3\nu1,1.5,0\nu2,NA,-3,4.25\nu3,2\n",
        '"j1" "j2" "j3"\n"u1" 1.5 0 NA\n"u2" NA -3 4.25\n"u3" 2 NA NA\n',
        "user,j1,j2,j3,Remarks\nu1,1.5,0,,ok\nu2,,-3,4.25,ok\nu3,2,,,late\n",
        "Timestamp,user,j1,j2,j3\n1700000000,u1,1.5,0,\n1700000001,u2,,-3,4.25\n1700000002,u3,2,,\n",
        "count,j1,j2,j3\n" + JESTER,
        "0,1,2,3\n" + JESTER,
        "V1,V2,V3,V4\n" + JESTER,
        numbered("0,1,2,3\n" + JESTER),
        "user,count,j1,j2,j3\nu1,2,1.5,0,99\nu2,2,99,-3,4.25\nu3,1,2,99,99\n",
    ],
)
def test_layouts_are_found_without_settings(load, cells, text):
    assert cells(load(text)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause", "options"),
    [
        ("a,b,c\n" + ROWS, "data.user_column", {"user_column": "a", "item_column": "B", "rating_column": 3}),
        ("a,b,c\n" + ROWS, "Cannot tell the layout", {"layout": "long"}),
        ("user,item,funniness\n" + ROWS, "no rating column", {"rating_column": "funniness"}),
        ("user,thing,points\n" + ROWS, "a second row on line 3", {"item_column": "thing", "rating_column": "points"}),
        ("0,1,2\n" + ROWS, "could be a header", {"header": True, "layout": "long"}),
        (ROWS.replace("j1,", "j1,881250949,").replace("j2,", "j2,881250949,").replace("j3,", "j3,881250949,"),
         "data.rating_column", {"rating_column": 4}),
        ("j1,j2,j3\n1.5,0,\n,-3,4.25\n2,,\n", "data.user_column=0", {"user_column": 0}),
        (WIDE.split("\n", 1)[1], "data.layout=wide", {"layout": "wide", "header": False}),
        ("1.5,0,\n,-3,4.25\n2,,\n", "data.layout=wide", {"user_column": 0, "header": False}),
        (WIDE + "u3,,,\n", "'u3' has a second row on line 5", {"layout": "wide"}),
        (LONG + "u3,j3,99\n", "data.missing=99", {"missing": 99}),
        ("user,j1,j2,j3\nu1,1.5,0,99\nu2,99,-3,4.25\nu3,2,99,99\n", "data.missing=99", {"missing": 99}),
        (LONG.replace(",", "~"), "data.delimiter", {"delimiter": "~"}),
    ],
)  # fmt: skip
def test_an_ambiguous_file_is_refused_and_a_setting_resolves_it(load, refusal, cells, text, cause, options):
    assert cause in refusal(text)
    assert cells(load(text, **options)) == EXPECTED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "nothing in"),
        ("user,item,rating\n", "no ratings"),
        ("user,item\nu1,j1\n", "2 of the 3 columns"),
        ("item,rating\nj1,3\n", "2 of the 3 columns"),
        ("user,item,rating\nu1,j1,3,5\nu1,j2,2,5\nu2,j1,4,0\n", "line 2"),
        ("u1,j1,3,5\nu1,j2,2,5\nu2,j1,4,0\n", "decimals"),
        (LONG + "u4,3\n", "line 7"),
        ("user,j1,,j3\nu1,1,2,3\nu2,3,2,1\n", "no item id"),
        ("user,item,rating,rating\nu1,j1,1,2\n", "could both hold the rating"),
        ('user,item,rating,note\nu1,j1,1,"so\nu1,j2,2,ok\nu2,j1,3,"very" good\nu2,j2,4,\n', "quote on line 2"),
        ('user,item,rating\nu1,"j1,1\nu1,j2",2\nu2,j1,3\n', "stray quote"),
        (WIDE + "Total,3.5,-3,4.25\n", "summary"),
        (WIDE.replace("user", "movie"), "movie"),
        (",who,what,points\n0,1,10,4\n1,1,11,5\n2,2,10,3\n", "Cannot tell the layout"),
        ("0,7,10,4\n1,7,11,5\n2,8,10,3\n".replace(",", "\t"), "row numbers"),
        ("5,3,4,1,2\n4,2,4,1,1\n5,1,3,5,4\n", "Cannot tell the layout"),
        ("user,a,b,c\nu1,5,0,0\nu2,0,0,3\nu3,0,4,0\n", "data.missing=0"),
    ],
)
def test_what_cannot_be_read_gets_its_cause(refusal, text, cause):
    assert cause in refusal(text)


def test_a_wide_table_may_have_three_columns_and_numeric_items(load, cells):
    assert cells(load("user,10,20\n1,4,5\n2,3,\n")) == {("1", "10"): 4, ("1", "20"): 5, ("2", "10"): 3}


def test_users_under_an_unusual_name_after_row_numbers_are_no_item(load, refusal):
    text = numbered("Student,a,b,c,d,e,f\n" + "".join(f"{user},1,2,3,4,5,{user % 4 + 1}\n" for user in range(5, 17)))
    assert "data.user_column=2" in refusal(text)
    ratings = load(text, layout="wide", user_column=2)
    assert (ratings.user_ids[0], ratings.item_ids.tolist(), len(ratings)) == ("5", list("abcdef"), 72)


def test_a_padded_cell_in_quotes_may_hold_the_delimiter(load, cells):
    text = 'user, item, rating\na, "Heat, The", 1\nb,"say, ""hi""",2\n'
    assert cells(load(text)) == {("a", "Heat, The"): 1, ("b", 'say, "hi"'): 2}


def test_ids_stay_as_typed(load):
    ratings = load("user,item,rating\n007,1.0,1\n7,1,2\nNA,null,3\n")
    assert (set(ratings.user_ids), set(ratings.item_ids)) == ({"007", "7", "NA"}, {"1.0", "1", "null"})


def test_formula_guards_are_removed_only_where_every_such_id_has_one(load):
    assert set(load("user,'=a,b\n'-1,1,2\n''-1,2,3\n").user_ids) == {"-1", "'-1"}
    assert set(load("user,'=a,b\n'-1,1,2\n''-1,2,3\n").item_ids) == {"=a", "b"}
    assert set(load("user,a,b\n-1,1,2\n'-1,2,3\n").user_ids) == {"-1", "'-1"}


def test_a_jester_row_that_disagrees_with_its_count_is_reported(load):
    assert "line 7, with 1 and not 3" in " ".join(load(JESTER * 2 + "3,1.5\n").notes)


def test_a_short_first_row_of_ratings_is_no_title(load, cells):
    assert cells(load("Title\nann,5,,\nbob,1,2,3\n", layout="wide", header=False))["ann", "j1"] == 5
    assert ("ann", "up") in cells(load("ann,up,4\n" + "".join(f"bob,j{n},3,good,web\n" for n in range(6))))


@pytest.mark.slow
def test_a_jester_sheet_saved_as_csv_needs_no_setting(load, data_dir):
    with zipfile.ZipFile(data_dir / "jester_dataset_1_3.zip") as archive:
        book = CalamineWorkbook.from_filelike(io.BytesIO(archive.read("jester-data-3.xls")))
    rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    text = "\n".join(",".join(f"{cell:g}" for cell in row) for row in rows)
    ratings = load(text, texts=data_dir / "jester_dataset_1_joke_texts.zip")
    assert (ratings.n_users, ratings.n_items, len(ratings), ratings.scale) == (24_938, 100, 616_912, (-10, 10))
