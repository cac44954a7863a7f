"""A value is stored as it was given, or the write is refused."""

import datetime
import json
import math
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import skipstone as ss

WIDE = pa.decimal128(38, 18)
NANOS = pd.Timestamp("2020-01-01 01:02:03.123456789")
DAY = datetime.date(2020, 1, 1)
NOON = datetime.datetime(2020, 1, 1, 12)
EAST = datetime.timezone(datetime.timedelta(hours=2))


@pytest.fixture
def table_of(tmp_path):
    lake = ss.Lake(f"ducklake:sqlite:{tmp_path}/lake.db", create=True)
    return lambda kind: lake.create_table("t", {"id": [0], "a": pa.nulls(1, kind)})


def stored(table):
    return table.scan("a IS NOT NULL").to_arrow()["a"].to_pylist()


@pytest.mark.parametrize("verb", ["append", "merge", "update"])
@pytest.mark.parametrize(
    ("kind", "given", "expected"),
    [
        (WIDE, 19.99, Decimal("19.99")),
        (WIDE, -1e-18, Decimal("-1e-18")),
        (pa.decimal128(38, 0), 2.0**100, Decimal(2**100)),
        (pa.list_(WIDE), [0.1, None], [Decimal("0.1"), None]),
        (pa.timestamp("ns"), NANOS, NANOS),
        (pa.list_(pa.timestamp("ns")), [NOON, None, NANOS], [NOON, None, NANOS]),
        (pa.struct({"n": pa.int64(), "t": pa.timestamp("ns")}), *[{"n": 1, "t": NANOS}] * 2),
        *[(pa.json_(), text, text) for text in ["null", ' {"a": [1e999, "\\u0000é"]} ', "-0.5"]],
    ],
)
def test_a_value_is_stored_as_given(table_of, verb, kind, given, expected):
    table = table_of(kind)
    write(table, verb, given)
    assert stored(table) == [expected]


def write(table, verb, value):
    if verb == "update":
        table.update({"a": value}, "true")
    elif verb == "merge":
        table.merge({"id": [0], "a": [value]}, on="id")
    else:
        table.append({"id": [1], "a": [value]})


@pytest.mark.parametrize("verb", ["append", "merge", "update"])
@pytest.mark.parametrize(
    ("kind", "given", "reason"),
    [
        *[(WIDE, number, "would change") for number in [1e-19, 1e20, math.nan, math.inf]],
        *[(pa.float32(), number, "would change") for number in [1e300, 1e-60, 2.0**24 + 1]],
        (pa.timestamp("us"), NANOS, "would change"),
        (pa.time64("us"), datetime.time(12, tzinfo=EAST), "time zone"),
        (pa.list_(pa.timestamp("us")), [DAY, NOON], "mix dates and datetimes"),
        (pa.list_(pa.timestamp("us")), [NOON, 7], "mix datetimes and int"),
        (pa.list_(pa.timestamp("us")), [NOON, NOON.replace(tzinfo=EAST)], "with a zone"),
        *[(pa.json_(), text, "not JSON") for text in ["", "x", "{'a': 1}", "[1,]", "1 2", "1\0"]],
        (pa.json_(), json.dumps(math.nan), "not JSON"),
        (pa.struct({"doc": pa.json_()}), {"doc": "{"}, "not JSON"),
        (pa.list_(pa.json_()), ["1", "{"], "not JSON"),
    ],
)
def test_a_value_that_would_change_is_refused(table_of, verb, kind, given, reason):
    table = table_of(kind)
    with pytest.raises(ss.SchemaError, match=f'column "a".*{reason}'):
        write(table, verb, given)
    table.refresh()
    assert stored(table) == []


@pytest.mark.parametrize("given", ["FR", b"FR", {0: "F", 1: "R"}, 7, DAY])
def test_one_value_in_a_dict_is_not_split_into_rows(ours, given):
    table = ours.create_table("t", {"a": ["F"]})
    for write in (
        table.append,
        table.overwrite,
        lambda data: table.merge(data, on="a", when_matched="delete"),
        lambda data: ours.create_table("u", data),
    ):
        with pytest.raises(ss.SchemaError, match='column "a" must be a list of values'):
            write({"a": given})
    assert (ours.tables(), stored(ours["t"])) == (["t"], ["F"])


@pytest.mark.parametrize("value", [b"a\0b", "a\0b"])
def test_numpy_texts_are_not_cut_at_a_nul(ours, value):
    one = np.array([value])
    table = ours.create_table("t", {"a": one, "list": [[value[:1]]]})
    table.update({"list": one}, "true")
    table.add_column("computed", value=lambda batch: one, type=table.schema.field("a").type)
    found = table.scan("a IN $values", params={"values": one}).to_arrow()
    assert found.to_pylist() == [{"a": value, "list": [value], "computed": value}]


@pytest.mark.parametrize("index", [pd.DatetimeIndex([NOON]), ["a"], [0.5], [[0], ["a"]]])
def test_values_in_an_index_without_a_name_are_not_dropped(ours, index):
    frame = pd.DataFrame({"a": [1]}, index=index)
    with pytest.raises(ss.SchemaError, match="rename_axis"):
        ours.create_table("t", frame)
    table = ours.create_table("t", frame.iloc[:0])
    table.append(frame.reset_index(drop=True))
    assert stored(table) == [1]


@pytest.mark.parametrize("unit", ["10s", "250ms", "5m", "h"])
def test_numpy_times_keep_their_unit(ours, unit):
    assert stored(ours.create_table("t", {"a": np.array([NOON], f"datetime64[{unit}]")})) == [NOON]


@pytest.mark.parametrize("loose", [iter, lambda values: dict(enumerate(values)).values()])
def test_objects_outside_a_list_are_checked_too(ours, loose):
    assert stored(ours.create_table("t", {"a": loose([NANOS])})) == [NANOS]
    with pytest.raises(ss.SchemaError, match="mix dates and datetimes"):
        ours.create_table("u", {"a": loose([DAY, NOON])})


def test_periods_and_objects_are_not_stored_as_numbers(ours):
    objects = pl.DataFrame({"a": pl.Series([object()], dtype=pl.Object)})
    for data in (objects, objects.lazy(), objects.to_dict(), [objects]):
        with pytest.raises(ss.SchemaError, match="holds Python objects"):
            ours.create_table("t", data)
    with pytest.raises(ss.SchemaError, match="holds periods"):
        ours.create_table("t", pd.DataFrame({"a": pd.period_range("2020-01", periods=1)}))


@pytest.mark.parametrize(
    ("values", "kind", "reason"),
    [
        (pl.Series([object()], dtype=pl.Object), pa.binary(), "holds Python objects"),
        (pd.Series(pd.period_range("2020-01", periods=1)), pa.int64(), "holds periods"),
    ],
)
def test_a_function_cannot_store_periods_or_objects(ours, values, kind, reason):
    table = ours.create_table("t", {"k": [1]})
    with pytest.raises(ss.SchemaError, match=reason):
        table.add_column("a", kind, value=lambda batch: values)
    assert ours["t"].columns == ["k"]


def test_text_that_arrow_calls_json_is_checked_too(tmp_path):
    lake = ss.Lake(f"ducklake:sqlite:{tmp_path}/lake.db", create=True)
    with pytest.raises(ss.SchemaError, match="'oops' is not JSON"):
        lake.create_table("t", {"a": pa.array(["{}", None, "oops"], pa.json_())})
    assert lake.tables() == []


def test_a_float32_goes_into_a_decimal_by_its_own_digits(table_of):
    table = table_of(WIDE)
    table.append({"a": pa.array([19.99], pa.float32())})
    assert stored(table) == [Decimal("19.99")]


def test_a_frame_of_objects_keeps_its_nanoseconds(table_of):
    table = table_of(pa.timestamp("ns"))
    table.append(pd.DataFrame({"a": pd.Series([NOON, pd.NaT, NANOS, math.nan], dtype=object)}))
    assert stored(table) == [NOON, NANOS]


@pytest.mark.parametrize(
    ("kind", "text", "reason"),
    [
        (pa.timestamp("us"), "2025-03-04 12:00:00+02:00", "offset"),
        (pa.date32(), "2025-03-04 02:00:00+02", "offset"),
        (pa.time64("us"), "12:00:00-05", "offset"),
        (pa.time64("us"), "12:00:00.1234567+00", "finer"),
        (pa.timestamp("ns"), "2025-03-04 12:00:00.1234567891", "finer"),
    ],
)
def test_text_that_says_more_than_its_column_holds_is_refused(table_of, kind, text, reason):
    with pytest.raises(ss.SchemaError, match=reason):
        table_of(kind).update({"a": text}, "true")


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (pa.timestamp("us", "UTC"), "2025-03-04 12:00:00+02:00"),
        (pa.timestamp("us"), "2025-03-04T12:00:00Z"),
        (pa.timestamp("ns"), "2025-03-04 12:00:00.123456789000"),
        (pa.float32(), "0.1"),
    ],
)
def test_text_that_was_set_finds_its_row(table_of, kind, text):
    table = table_of(kind)
    table.update({"a": text}, "true")
    assert table.scan("a = $text", params={"text": text}).count() == 1


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        (pa.date32(), "2020-01-01", DAY),
        (pa.time64("us"), "12:00:00", NOON.time()),
        (pa.timestamp("us"), "2020-01-01T12:00:00", NOON),
        (pa.timestamp("us", "UTC"), "2020-01-01T12:00:00+02:00", NOON.replace(tzinfo=EAST)),
        (pa.timestamp("us", "UTC"), "2020-01-01 12:00:00", NOON.replace(tzinfo=datetime.UTC)),
        (pa.list_(pa.date32()), ["2020-01-01", None], [DAY, None]),
        (pa.timestamp("us"), "2020-01-01T12:00:00+02:00", None),
        (pa.timestamp("us"), "2020-01-01T12:00:00.123456789", None),
        (pa.date32(), "2020-01-01T12:00:00", None),
        (pa.date32(), "soon", None),
    ],
)
def test_every_write_reads_a_time_from_text_alike(ours, kind, text, value):
    table = ours.create_table("t", pa.schema({"k": pa.int64(), "x": kind}))
    table.append({"k": [1, 2]})
    for write in (
        lambda: table.update({"x": text}, "k = 1"),
        lambda: table.merge([{"k": 2, "x": text}], on="k"),
        lambda: table.append([{"k": 3, "x": text}, {"k": 4}]),
    ):
        if value is None:
            with pytest.raises(ss.SchemaError, match='column "x"'):
                write()
        else:
            write()
    found = table.to_arrow().sort_by("k")["x"].to_pylist()
    assert found == ([None, None] if value is None else [value, value, value, None])
