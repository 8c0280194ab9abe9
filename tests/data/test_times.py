import io
from datetime import UTC, datetime

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jester_eval.common.errors import UserError
from jester_eval.data.frames import from_frame

# 5 January and 13 February 2024, at midnight in UTC.
DAYS = [1_704_412_800, 1_707_782_400]
FRAME = pd.DataFrame({"user": "a", "item": ["x", "y"], "rating": [1, 5], "date": pd.to_datetime(DAYS, unit="s")})


def dated(first, second, name="date"):
    return f'user,item,rating,{name}\na,x,1,"{first}"\n\na,y,5,"{second}"\nb,x,,\n'


@pytest.mark.parametrize(
    "written",
    [
        DAYS,
        [day * 1000 for day in DAYS],
        ("2024-01-05", "2024-02-13 00:00:00"),
        ("2024-01-05T01:00:00+01:00", "2024-02-13T00:00:00Z"),
        ("05/01/2024", "13/02/2024"),
        ("1/5/24 12:00 AM", "2/13/24 12:00 AM"),
        ("5.1.2024", "13.2.2024 00:00"),
        ("01 5, 2024", "02 13, 2024"),
        ("05-Jan-24", "13-Feb-24"),
        ("January 5, 2024", "13 Feb 2024"),
        ("2024/01/05", "2024/2/13"),
        (20240105, 20240213),
        (45296, 45335),
    ],
)
def test_times_as_people_write_them(load, written):
    ratings = load(dated(*written))
    assert ratings.times.tolist() == DAYS
    assert ratings.fingerprint == load("user,item,rating\na,x,1\na,y,5\n").fingerprint


@pytest.mark.parametrize(
    "text",
    [
        "user,item,rating,date,time\na,x,1,2024-01-05,10:30\na,y,5,2024-02-13,00:00:07\n",
        "Rating Time,user,item,rating,Rating Date\n10:30 AM,a,x,1,05/01/2024\n12:00:07 AM,a,y,5,13/02/2024\n",
        "a x 1 2024-01-05 10:30\na y 5 2024-02-13 0:00:07\nb x NA NA NA\n",
        "Date,Time,user,x,y\n20240105,10:30,a,1,\n20240213,00:00:07,b,,5\n",
    ],
)
def test_a_date_and_a_time_in_two_columns_give_one_time(load, text):
    assert load(text).times.tolist() == [DAYS[0] + 10.5 * 3600, DAYS[1] + 7]


def test_only_a_time_of_day_is_added_to_a_date(load):
    text = "user,item,rating,date,time\na,x,1,2024-01-05,1:30\na,y,5,2024-02-13,2:10\n"
    assert load(text.replace("time", "runtime")).times.tolist() == DAYS
    assert load(text.replace("05,", "05 00:01,")).times.tolist() == [DAYS[0] + 60, DAYS[1]]
    assert "'2024-02-13 late' on line 3" in load(text.replace("2:10", "late")).why_undated


def test_the_dates_of_other_formats(load):
    book = io.BytesIO()
    FRAME.to_excel(book, index=False)
    zoned = FRAME.assign(date=FRAME["date"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"))
    days = FRAME.assign(date=FRAME["date"].dt.date)
    for ratings in (load(book.getvalue()), load(zoned.to_parquet()), from_frame(FRAME), from_frame(days)):
        assert ratings.times.tolist() == DAYS


def test_r_keeps_its_dates_and_64_bit_ids(load, request):
    ratings = load(request.path.parent / "inputs" / "dated.rds")
    assert ratings.user_ids.tolist() == ["76561197960287930", "76561197960287931"]
    assert ratings.times.tolist() == DAYS
    assert load(request.path.parent / "inputs" / "dated.rds", time_column="moment").times.tolist() == DAYS


def test_a_fourth_column_without_a_header_is_the_time_if_it_holds_times(load):
    rows = "1::7::3::{}\n1::8::4::{}\n2::7::5::{}\n"
    assert load(rows.format(*DAYS, DAYS[0])).times.tolist() == [*DAYS, DAYS[0]]
    assert load(rows.format(101, 102, 103)).times is None


@pytest.mark.parametrize(
    ("text", "cause", "options"),
    [
        (dated("05/01/2024", "05/01/2024"), "data.day_first", {"day_first": True}),
        (dated("24-01-05", "24-02-13"), "data.time_format", {"time_format": "%y-%m-%d"}),
        (dated(19727, 19766, "time"), "data.time_format", {"time_format": "days"}),
        (dated(45296, 45335, "time"), "data.time_format=excel", {"time_format": "excel"}),
        (dated(*DAYS, "moment"), "data.time_column", {"time_column": "moment"}),
        (dated(DAYS[0], ""), "1 of 2 times are missing or unreadable; the first is '' on line 4", None),
        (dated(DAYS[0], 0), "the first is '0' on line 4", None),
        (dated("2024-01-05", "soon"), "the first is 'soon' on line 4", None),
        (dated("13/01/2024", "01/14/2024"), "day or the month", None),
        (dated("10:30", "11:45", "time"), "unreadable", None),
    ],
)
def test_unreadable_times_matter_only_when_needed(load, text, cause, options):
    ratings = load(text)
    assert len(ratings) == 2
    with pytest.raises(UserError, match=cause):
        ratings.require_times("split=time")
    assert options is None or load(text, **options).times[0] == DAYS[0]


def test_last_goes_by_rows_and_latest_by_times(load, refusal):
    text = dated(*DAYS) + f"a,y,2,{DAYS[0]}\n"
    assert "data.duplicates=latest" in refusal(text)
    kept = {how: load(text, duplicates=how) for how in ("last", "latest", "mean")}
    found = [(ratings.values[1], ratings.times[1]) for ratings in kept.values()]
    assert found == [(2, DAYS[0]), (5, DAYS[1]), (3.5, DAYS[1])]
    assert "needs times" in refusal("user,item,rating\na,x,1\na,x,2\n", duplicates="latest")


@given(
    st.lists(st.integers(200_000_000, 2_000_000_000), min_size=1, max_size=5),
    st.sampled_from(["%d/%m/%Y %H:%M:%S", "%m/%d/%y %I:%M:%S %p", "%d %B %Y %H:%M:%S", "%Y%m%d%H%M%S", "%c"]),
)
def test_written_times_read_back_the_same_or_not_at_all(seconds, pattern):
    written = [datetime.fromtimestamp(second, UTC).strftime(pattern) for second in seconds]
    ratings = from_frame(
        pd.DataFrame({"user": 1, "item": range(len(seconds)), "rating": 3, "date": written}), scale=(1, 5)
    )
    assert "data.day_first" in ratings.why_undated if ratings.times is None else ratings.times.tolist() == seconds


@pytest.mark.parametrize(
    "written",
    [
        "2024-01-05 02:00 GMT+2",
        "2024-01-05 02:00:00 UTC+02:00",
        "Jan 4, 2024 7:00 PM GMT-5",
        "2024-01-05 05:30 (GMT+5:30)",
        "2024-01-05 10:00 GMT+10",
        "Fri Jan 05 2024 01:00:00 GMT+0100 (Central European Standard Time)",
        "Fri, 05 Jan 2024 00:00:00 GMT",
    ],
)
def test_an_offset_from_gmt_is_ahead_when_positive(load, written):
    assert load(dated(written, "2024-02-13")).times.tolist() == DAYS


@pytest.mark.parametrize(
    ("names", "first", "second"),
    [
        ("year,month,day,hour,minute", "2024,1,5,1,30", "2024,2,13,0,0"),
        ("date_day,date_month,date_year,time", "5,Jan,24,01:30", "13,February,24,00:00"),
        ("date,month,year,hour", "5,1,2024,1.5", "13,2,2024,0"),
        ("timestamp", "202401050130", "202402130000"),
        ("timestamp,day,month,year", f"{DAYS[0] + 5400},5,1,2024", f"{DAYS[1]},13,2,2024"),
        ("year,month,day,date", "2024,1,5,2024-01-05 01:30", "2024,2,13,2024-02-13 00:00"),
    ],
)
def test_the_parts_of_a_date_are_joined_unless_a_column_has_it_whole(load, names, first, second):
    assert load(f"user,item,rating,{names}\na,x,1,{first}\na,y,5,{second}\n").times.tolist() == [
        DAYS[0] + 5400,
        DAYS[1],
    ]


def test_part_of_a_date_is_no_time_and_small_numbers_keep_their_order(load):
    assert load(dated(5, 13, "day")).times is None
    assert load("user,item,rating,day,month\na,x,1,5,2\nb,x,2,6,1\n", time_column="day").times is None
    assert load(dated("05.01", "13.02"), time_format="%d.%m").times is None
    assert load("user,item,rating,birth_day,birth_month,birth_year\na,x,1,5,1,1990\nb,x,2,6,1,1990\n").times is None
    ordered = load(dated(7, 3, "timestamp"))
    assert ordered.times.tolist() == [7, 3] and "holds no dates" in " ".join(ordered.notes)
    assert load(dated(45296, 0, "timestamp")).times is None
