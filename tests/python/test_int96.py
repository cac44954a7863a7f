"""INT96 timestamps come out exactly, in any year, or are refused."""

from datetime import UTC, datetime

import pyarrow as pa
import pytest

import skipstone as ss
from support import DECODERS, cold, ids, measured, write

TIMES = [datetime(1, 1, 1), datetime(1969, 12, 31, 23, 59, 59, 999_999), None]
TIMES += [datetime(2024, 2, 29, 1, 2, 3, 4), datetime(9999, 12, 31, 23, 59, 59, 999_999)]
MICROS, NANOS = pa.timestamp("us"), pa.timestamp("ns")
FAR = pa.table({"id": range(5), "at": TIMES})
FINE = pa.table({"id": range(3), "at": pa.array([-1, None, 1_700_000_000_123_456_789], NANOS)})


def write_int96(path, data, store_schema=False, **options):
    options |= {"use_deprecated_int96_timestamps": True, "store_schema": store_schema}
    return write(path, data, **options)


def nested(times):
    required = pa.struct([pa.field("at", times.type, nullable=False)])
    in_struct = pa.StructArray.from_arrays(
        [times.fill_null(0)], type=required, mask=times.is_null()
    )
    offsets = range(len(times) + 1)
    return pa.table(
        {
            "flat": times,
            "struct": in_struct,
            "list": pa.ListArray.from_arrays(offsets, times),
            "structs": pa.ListArray.from_arrays(offsets, in_struct),
            "map": pa.MapArray.from_arrays(offsets, ["key"] * len(times), times),
        }
    )


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("store_schema", [False, True])
@pytest.mark.parametrize("dictionary", [False, True])
@pytest.mark.parametrize("data", [FAR, FINE], ids=["far", "fine"])
def test_values_at_any_depth(tmp_path, data, dictionary, store_schema, decoder):
    data = nested(data["at"].chunk(0))
    table = cold(write_int96(tmp_path / "f.parquet", data, store_schema, use_dictionary=dictionary))
    found = table.scan(ordered=True, decoder=decoder).to_arrow()
    found.validate(full=True)
    assert found.equals(data)
    assert table.take([2, 0], decoder=decoder).equals(data.take([2, 0]))
    assert table.scan('"struct".at IS NULL', decoder=decoder).count() == 1


def test_each_column_has_the_unit_that_it_needs(tmp_path):
    data = pa.table({"far": FAR["at"][:3], "fine": FINE["at"]})
    assert cold(write_int96(tmp_path / "f.parquet", data)).scan().to_arrow().equals(data)


@pytest.mark.parametrize("later", [FAR, FINE], ids=["far", "fine"])
@pytest.mark.parametrize("store_schema", [False, True])
def test_a_later_file_need_not_be_like_the_first(tmp_path, later, store_schema):
    write_int96(tmp_path / "a.parquet", {"id": [9], "at": pa.array([0], NANOS)}, store_schema)
    write_int96(tmp_path / "b.parquet", later)
    assert cold(tmp_path).scan(ordered=True).to_arrow()[1:].equals(later)


def test_a_unit_that_the_footer_tells_takes_no_sample(tmp_path):
    context = ss.Context()
    ss.open(write_int96(tmp_path / "f.parquet", FAR, store_schema=True), context=context)
    assert context.stats.pages_read == 0


@pytest.mark.parametrize("kind", ["zonemap", "bloom"])
def test_filters_and_indexes(tmp_path, kind):
    write_int96(tmp_path / "a.parquet", FAR[:4])
    write_int96(tmp_path / "b.parquet", FAR[4:])
    cold(tmp_path).create_index("at", kind=kind)
    table = cold(tmp_path)
    assert ids(table.scan("at < '1600-01-01'")) == [0]
    last = table.scan("at = '9999-12-31 23:59:59.999999'")
    assert ids(last) == [4]
    assert last.verify()


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize(
    ("data", "unit", "reason"),
    [(FAR[3:], NANOS, r"year \d+ .*\[us\]"), (FINE, MICROS, r"digits.*\[ns\]")],
)
def test_a_value_that_the_unit_cannot_hold_is_refused(tmp_path, data, unit, reason, decoder):
    path = write_int96(tmp_path / "f.parquet", data)
    with pytest.raises(ss.SchemaError, match=f'f.parquet.*"at".*{reason}'):
        cold(path, schema=pa.schema({"at": unit})).scan(decoder=decoder).to_arrow()


def test_a_schema_may_give_a_zone(tmp_path):
    schema = pa.schema({"at": pa.timestamp("us", "UTC")})
    table = cold(write_int96(tmp_path / "f.parquet", FAR), schema=schema)
    assert table.take([4])["at"].to_pylist() == [TIMES[4].replace(tzinfo=UTC)]


@pytest.mark.parametrize(("fits", "does_not"), [(FAR, FINE), (FINE, FAR)], ids=["us", "ns"])
def test_registered_files(tmp_path, fits, does_not):
    lake = ss.Lake(f"ducklake:sqlite:{tmp_path}/lake.db", create=True)
    table = lake.create_table("t", fits.schema)
    table.register_files(write_int96(tmp_path / "fits.parquet", fits))
    with pytest.raises(ss.SchemaError, match=r'"at".*INT96'):
        table.register_files(write_int96(tmp_path / "other.parquet", does_not))
    assert ids(table.scan("at > '2000-01-01'")) == ([3, 4] if fits is FAR else [2])
    table.compact(rewrite=True)
    assert table.scan(ordered=True).to_arrow().equals(fits)


BEYOND_NANOSECONDS = ["at > '2300-01-01'", "at < '2300-01-01'", "at >= '1500-01-01'"]
BEYOND_NANOSECONDS += ["at = '0001-01-01'", "at NOT IN ('0001-01-01', '0002-01-01')"]


@pytest.mark.parametrize("where", BEYOND_NANOSECONDS)
@pytest.mark.parametrize("int96", [True, False])
def test_the_range_of_nanoseconds_does_not_settle_a_filter(tmp_path, where, int96):
    path = (write_int96 if int96 else write)(tmp_path / "f.parquet", FAR.take([0, 3, 4]))
    table = cold(path, schema=pa.schema({"id": pa.int64(), "at": NANOS}))
    for run in (
        table.scan(where).count,
        table.scan(where, columns=["id"]).to_arrow,
        table.scan(where, columns=["id"], order_by="id", limit=1).to_arrow,
        table.scan(columns=["id"], order_by="at DESC", limit=1).to_arrow,
    ):
        with pytest.raises(ss.SchemaError, match=r'"at".*timestamp\[ns\]'):
            run()


@pytest.mark.parametrize("statistics", [True, False])
def test_plain_nanoseconds_are_not_read_for_a_year_beyond_them(tmp_path, statistics):
    table = cold(write(tmp_path / "f.parquet", FINE, write_statistics=statistics))
    rows, stats = measured(table.scan("at > '2300-01-01'"))
    assert (len(rows), stats.pages_read) == (0, 0)
