"""Polars's functions in a filter: its own answer on a copy in memory, and what they skip."""

import datetime as dt
import math

import polars as pl
import pyarrow as pa
import pytest
from polars import col

from support import cold, write

X = col("x")
DAY = dt.datetime(2026, 3, 1)
SECOND_OF_DAY = 86_400
TIMES = [-(SECOND_OF_DAY * 10**6) - 1, -1, 0, 1, 1_772_323_200_000_000, 1_772_409_599_999_999]


def integers(kind):
    bits, signed = kind.bit_width, pa.types.is_signed_integer(kind)
    least, most = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)
    return pa.array([least, least + 1, least // 16, 0, 1, 3, 13, most // 2 + 1, most, None], kind)


OF_INTEGERS = [
    *(X + 1 < 5, 1 + X > 5, X - 2 > 0, 3 - X < 1, X * 2 < 5, X * 0 == 0, (X + 1) * 3 - 4 >= 2),
    *(X // 10 == 1, X // 10 < 0, X % 10 == 3, X % 10 > 5, X % 0 == 0, X // 0 == 0),
    *((X + 1).is_in([0, 1, 4]), X.cast(pl.Float64) > 2.5, X.fill_null(3) == 3, X.eq_missing(3)),
    *(X.ne_missing(3), (X + 1).is_null(), X.is_in([3, None]), X / 2 > 1, col("id") < X),
]
OF_TEXT = [
    *(X.str.contains("b"), X.str.contains(".", literal=True), X.str.contains("^a.$|ß")),
    *(X.str.contains(r"\w"), X.str.contains(r"\d"), X.str.contains("b$"), X.str.contains("")),
    *(X.str.starts_with("a%"), X.str.ends_with("b"), X.str.len_chars() == 1),
    *(X.str.len_bytes() == 2, X.str.to_uppercase() == "SS", X.str.to_lowercase() == "ab"),
    *(X.str.to_lowercase().str.ends_with("ς"), X.str.head(1) == "a", X.str.head(-1) == "a"),
    *(
        X.str.slice(1, 1) == "b",
        X.str.slice(-1, 1) == "b",
        X.str.slice(1) == "",
        X.str.head(0) == "",
    ),
]
OF_DAYS = [
    *(X.dt.year() > 1969, X.dt.year() + 1 == 2263, X.dt.quarter() == 4, X.dt.month() == 3),
    *(X.dt.day() == 31, X.dt.weekday() == 7, X.dt.ordinal_day() == 365),
    *(X.cast(pl.Date) == dt.date(1969, 12, 31), X.cast(pl.Date) >= DAY.date()),
    X.dt.truncate("1mo").dt.day() == 1,
]
OF_TIMES = [
    *OF_DAYS,
    *(X.dt.hour() == 23, X.dt.minute() == 0, X.dt.second() == 59, X.dt.date() == DAY.date()),
    *(X.dt.truncate(period).dt.year() == 1969 for period in ("1y", "1d", "1h", "1m", "1s", "2d")),
]
CASES = {
    **{str(t): (integers(t), OF_INTEGERS) for t in (pa.int8(), pa.int32(), pa.int64())},
    **{str(t): (integers(t), OF_INTEGERS) for t in (pa.uint8(), pa.uint64())},
    "double": (
        pa.array([-math.inf, -0.0, 0.0, 0.1, 1e308, math.inf, math.nan, None]),
        [X * 10 > 1, X * 0 == 0, X + 0.2 == 0.3, 1 - X < 0, (X - X).is_nan(), X / 10 == 0.01],
    ),
    "text": (pa.array(["", "a", "AB", "ab", "a%", "a.", "ab\n", "ß", "ΑΣ", "٣", None]), OF_TEXT),
    "date": (pa.array([-1, 0, 20_513, 20_514, None], pa.date32()), [*OF_DAYS, X > DAY]),
    "us": (pa.array([*TIMES, None], pa.timestamp("us")), OF_TIMES),
    "ns": (pa.array([*TIMES, 2**63 - 1], pa.timestamp("ns")), OF_TIMES),
    "utc": (pa.array(TIMES, pa.timestamp("us", "UTC")), OF_TIMES),
    "tokyo": (pa.array(TIMES, pa.timestamp("us", "Asia/Tokyo")), OF_TIMES),
    "list": (
        pa.array([[], [None], [3], [1, None], [1, 3, None], None]),
        [X.list.contains(3), pl.lit(3).is_in(X), X.list.contains(None), X.list.len() > 1],
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_function_keeps_the_rows_that_polars_does(tmp_path, case):
    values, predicates = CASES[case]
    rows = pa.table({"id": range(len(values)), "x": values})
    ours = cold(write(tmp_path / "a.parquet", rows, row_group_size=1)).to_polars()
    for predicate in (each for one in predicates for each in (one, ~one)):
        expected = pl.DataFrame(rows).lazy().filter(predicate).collect()["id"].to_list()
        assert ours.filter(predicate).collect()["id"].to_list() == expected, predicate


@pytest.mark.parametrize(
    ("values", "predicate"),
    [
        ([1, 5], X + 1 > 4),
        ([1, 5], 10 - X * 2 < 1),
        (pa.array([1, 5], pa.int8()), X * 20 == 100),
        ([1, 15], X // 10 == 1),
        ([1.0, 5.0], X * 2 > 9),
        ([1, 5], X.cast(pl.Float64) > 2.5),
        (["a", "bc"], X.str.head(1) == "b"),
        ([DAY, DAY.replace(year=2027)], X.dt.year() + 1 > 2027),
        ([DAY, DAY.replace(day=2)], X.dt.date() == dt.date(2026, 3, 2)),
        ([DAY, DAY.replace(hour=2, minute=5)], X.dt.truncate("1h") == DAY.replace(hour=2)),
        ([DAY.date(), dt.date(2026, 3, 2)], DAY.replace(hour=3) < X),
    ],
    ids=str,
)
def test_a_monotone_function_skips(tmp_path, values, predicate):
    table = cold(write(tmp_path / "a.parquet", {"x": values}, row_group_size=1))
    assert table.to_polars().filter(predicate).collect().equals(pl.DataFrame({"x": values})[1])
    assert table.context.stats.pages_read == 1


@pytest.mark.parametrize(
    ("values", "predicate"),
    [
        ([1, 13], X % 10 == 3),
        (["a", "bcd"], X.str.contains("c")),
        (["a", "bcd"], X.str.contains("z|c.$")),
        (["a", "bcd"], X.str.len_chars() > 1),
        (["a", "BCD"], X.str.to_lowercase() == "bcd"),
        ([DAY, DAY.replace(hour=2)], X.dt.hour() == 2),
        ([DAY, DAY.replace(day=2)], X.dt.weekday() == 1),
        ([DAY, DAY.replace(day=2)], X.dt.ordinal_day() == 61),
        ([[1], [2, 3]], X.list.contains(3)),
        ([[1], [2, 3]], X.list.len() == 2),
    ],
    ids=str,
)
def test_other_columns_are_read_only_where_a_function_matches(tmp_path, values, predicate):
    rows = {"x": values, **{f"other{n}": [0, 1] for n in range(4)}}
    table = cold(write(tmp_path / "a.parquet", rows, row_group_size=1))
    assert table.to_polars().filter(predicate).collect().equals(pl.DataFrame(rows)[1])
    assert table.context.stats.pages_read <= 2 + 4
