import numpy as np
import pandas as pd
import pytest

from jester_eval.common.errors import UserError
from jester_eval.data import File

START = "Title\n\nuser,item,rating\na,x,1\n\na,y,5\n"


def test_repeats_are_located_and_merged(load, refusal, cells):
    text = START + "b,x,2\na,y,2\na,y,2\n"
    message = refusal(text)
    assert all(part in message for part in ("2 cells", "is 2 on line 8", "data.duplicates=last or mean"))
    assert [cells(load(text, duplicates=keep))["a", "y"] for keep in ("first", "last")] == [5, 2]
    assert cells(load(text, duplicates="mean")) == {("a", "x"): 1, ("a", "y"): 3, ("b", "x"): 2}


def test_values_outside_the_scale_are_located_dropped_or_clipped(load, refusal):
    text = START + "b,x,7\nb,y,0\n"
    message = refusal(text, scale=[1, 5])
    assert all(part in message for part in ("2 cells", "is 7 on line 7", "drop or clip"))
    dropped = load(text, scale=[1, 5], out_of_scale="drop")
    assert dropped.values.tolist() == [1, 5]
    assert "Dropped 2 ratings outside the scale 1 to 5." in dropped.notes
    assert load(text, scale=[1, 5], out_of_scale="clip").values.tolist() == [1, 5, 5, 1]


@pytest.mark.parametrize("cell", ["good", "inf", "1e999", "4/5", "1,250", "0x10"])
def test_non_numbers_are_located_or_dropped(load, refusal, cell):
    text = START + f'b,x,"{cell}"\n'
    message = refusal(text)
    assert all(part in message for part in ("1 cell", f"'{cell}' on line 7", "data.non_numbers=drop"))
    assert load(text, non_numbers="drop").values.tolist() == [1, 5]


def test_the_first_bad_cell_of_a_wide_table_is_the_topmost(refusal):
    assert "'top' on line 2" in refusal("user,a,b\nu1,1,top\nu2,low,2\n")


def test_lines_are_counted_past_cells_that_span_them(refusal):
    assert "on line 5" in refusal('user,item,rating,note\na,x,1,"one\ntwo\nthree"\na,y,bad,\n')


def test_99_is_never_clipped_into_a_rating(refusal):
    assert "data.missing=99" in refusal(START + "b,x,99\n", scale=[1, 5], out_of_scale="clip")


def test_99_is_a_rating_on_a_scale_that_holds_it(load):
    assert load(START + "b,x,99\n", scale=[0, 100]).values.max() == 99
    assert "values of 99 as ratings" in " ".join(load(START + "b,x,99\nb,y,90\n").notes)


def test_a_stray_value_does_not_stretch_the_inferred_scale(load, refusal):
    text = "user,item,rating\n" + "".join(f"u{n},x,{n % 5 + 1}\n" for n in range(30))
    assert "2 cells hold a value far beyond the others' 5; the first is 44" in refusal(text + "a,y,44\nb,y,22\n")
    assert load(text + "a,y,9\nb,y,17\nc,y,30\n").scale == (1, 30)


@pytest.mark.parametrize("summary", ["mean", "sum"])
def test_a_summary_row_and_column_are_left_out_under_any_name(load, summary):
    table = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (8, 6)) * 1.0, list("abcdefgh"), list("uvwxyz"))
    clean = load(table.to_csv(index_label="user"))
    table["Moyenne"] = table.agg(summary, axis=1).round(2)
    table.loc["Bilan"] = table.agg(summary).round(2)
    assert len(clean) == 48 and load(table.to_csv(index_label="user")).fingerprint == clean.fingerprint


def test_a_code_is_preferred_to_a_name_and_the_choice_is_reported(load):
    ratings = load("customer_id,product_name,sku,stars\na,Mug,01,1\na,Mug,02,5\n")
    assert ratings.item_ids.tolist() == ["01", "02"] and "customer_id, sku, stars" in ratings.notes[0]


def test_a_no_break_space_makes_no_new_item(load):
    assert load("user,item,rating\na,Toy Story,1\nb,Toy\xa0Story,5\n").item_ids.tolist() == ["Toy Story"]


def test_markers_may_be_words(load):
    assert len(load(START + "b,x,?\nb,y,-1.0\n", missing=["?", -1])) == 2


@pytest.mark.parametrize(("low", "high", "scale"), [(-9.95, 9.9, (-10, 10)), (0.5, 5, (0.5, 5)), (1, 5, (1, 5))])
def test_the_scale_is_inferred_and_reported(load, low, high, scale):
    ratings = load(f"user,item,rating\na,x,{low}\na,y,{high}\n")
    assert ratings.scale == scale
    assert f"scale {scale[0]} to {scale[1]} was inferred" in ratings.notes[-1]


def test_one_value_gives_no_scale(refusal):
    assert "Every rating" in refusal("user,item,rating\na,x,1\na,y,1\n")


@pytest.mark.parametrize(
    ("options", "setting"),
    [
        ({"path": None}, "data.path"),
        ({"scale": [5, 1]}, "data.scale"),
        ({"out_of_scale": "clip"}, "data.scale"),
        ({"encoding": "klingon"}, "data.encoding"),
        ({"delimiter": '"'}, "data.delimiter"),
    ],
)
def test_impossible_settings_are_refused_before_reading(options, setting):
    with pytest.raises(UserError, match=setting):
        File(**{"path": "absent.csv"} | options)
