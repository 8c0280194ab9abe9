"""Every setting that a refusal offers is applied, and must then give the ratings that are listed for it."""

import pandas as pd
import pytest

from jester_eval.common.errors import UserError

CLICKS = {"feedback": "implicit"}
LONG = "user,item,rating\na,x,1\na,y,5\nb,x,2\n"


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("user,item\na,x\nb,x\n", {}, [[1, 1]]),
        ("user,item,rating\na,x,1\nb,x,1\n", {}, [[1, 1]]),
        (LONG + "a,x,3\n", {}, [[3, 5, 2], [2, 1, 1]]),
        (LONG + "b,y,?\n", {}, [[1, 5, 2]]),
        (LONG + "b,y,99\n", {"scale": [1, 5]}, [[1, 5, 2], [1, 5, 2]]),
        (LONG + "b,y,n.a. (?)\nc,y,999\n", {"missing": "n.a. (?)"}, [[1, 5, 2], None]),
        ("user,item,clicked\na,x,ja\na,y,nein\nb,x,nein\nb,y,nein\n", CLICKS, [[1], [1, 1, 1, 1]]),
        ("user,item,points\na,x,many\nb,x,few\n", {"rating_column": "points", **CLICKS}, [[1, 1]]),
        ("user,item,event\na,x,view\na,y,view\na,x,purchase\n", CLICKS, [[1], [2, 1]]),
        ("who,what\nann,tea\nbob,tea\nann,jam\n", CLICKS, [[1, 1, 1, 1], [1, 1, 1]]),
        ("user,items\na,3 1\nb,2 1 3\n", CLICKS, [[1] * 5, [1, 1]]),
        ("user,item,y\na,x,Y\na,y,N\nb,x,N\nb,y,Y\nb,z,Y\n", CLICKS, [[1] * 3, [1] * 5]),
        ("a,b,c\nu1,j1,1\nu1,j2,2\nu2,j1,3\n", {}, []),
        ("user,x,y,Average\na,1,5,3\nb,2,4,3\n", {}, [[1, 5, 2, 4], [3, 1, 5, 3, 2, 4]]),
    ],
)
def test_each_offered_setting_reads_the_file(load, refusal, offers, text, options, expected):
    for offer, values in zip(offers(refusal(text, **options)), expected, strict=True):
        if values is None:
            assert offer == {"scale": ["LOW", "HIGH"]}
        else:
            assert load(text, **options | offer).values.tolist() == values


def test_a_remedy_says_what_must_be_removed_for_it(refusal):
    assert "data.feedback=implicit, and remove data.scale" in refusal("user,item\na,x\n", scale=[1, 5])


def test_no_remedy_reads_a_proved_summary_as_ratings(load, refusal, request):
    path = request.path.parent / "inputs" / "two_summary_columns.csv"
    table = pd.read_csv(path)
    text = table.assign(Median=table["Median"][::-1].to_numpy()).to_csv(index=False)
    assert "summaries=keep" not in refusal(text) + " ".join(load(path).notes)


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("day", [28, 3], []),
        ("day", ["Monday", "Friday"], []),
        ("time", ["10:30", "09:15"], []),
        ("time", [45296, 45335], [[1_704_412_800, 1_707_782_400]]),
        ("time", [300, 700], [[300, 700]]),
        ("paid on", ["2024-01-05", "2024-02-13"], [[1_704_412_800, 1_707_782_400]]),
    ],
)
def test_each_remedy_for_missing_times_gives_whole_times(load, offers, name, cells, expected):
    text = "user,item,{}\na,x,{}\na,y,{}\n".format(name, *cells)
    with pytest.raises(UserError) as caught:
        load(text, **CLICKS).require_times("split=last")
    assert [load(text, **CLICKS, **offer).times.tolist() for offer in offers(str(caught.value))] == expected
