"""What can be stored, what is refused, and the files that come of it."""

import datetime as dt
import math
import random
import uuid
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from our_lake import made_by_us, rows, stored

import skipstone as ss
import support

COLUMNS = {
    "boolean": pa.array([True, False, None]),
    "int8": pa.array([-128, 127, None], pa.int8()),
    "uint32": pa.array([0, 2**32 - 1, None], pa.uint32()),
    "int64": pa.array([-(2**63), 2**63 - 1, None]),
    "uint64": pa.array([1, 2**64 - 1, None], pa.uint64()),
    "float32": pa.array([0.1, -math.inf, None], pa.float32()),
    "float64": pa.array([1e100, math.nan, None]),
    "narrow": pa.array([Decimal("-0.05"), Decimal("12.50"), None], pa.decimal128(4, 2)),
    "wide": pa.array([Decimal(-(10**30)), Decimal("1.5"), None], pa.decimal128(38, 3)),
    "date": pa.array([-735_000, 20_000, None], pa.date32()),
    "time": pa.array([dt.time(0), dt.time(23, 59, 59, 120_000), None]),
    "seconds": pa.array([-1, 10**9, None], pa.timestamp("s")),
    "nanos": pa.array([-1, 10**18 + 1, None], pa.timestamp("ns")),
    "instant": pa.array([-1, 10**15, None], pa.timestamp("us", "UTC")),
    "text": pa.array(["", "it's\0 zü" * 99, None]),
    "accents": pa.array(["é" * 200, "ü" * 200, None]),
    "blob": pa.array([b"\0\xff", b"\xff" * 300, None]),
    "uuid": pa.array([uuid.UUID(int=1).bytes, uuid.UUID(int=2**127).bytes, None], pa.uuid()),
    "json": pa.array(["{}", "[1]", None], pa.json_()),
    "list": pa.array([[1, None], [], None], pa.list_(pa.field("element", pa.int64()))),
    "struct": pa.array([{"a": 1, "b": {"c": "x"}}, {"a": None, "b": None}, None]),
    "map": pa.array([[("k", 1), ("l", None)], [], None], pa.map_(pa.string(), pa.int64())),
}


def test_every_type_reads_back_in_both(shared_lake):
    data = pa.table(COLUMNS)
    table = made_by_us(shared_lake).create_table("t", data.slice(0, 1))
    assert table.append(data.slice(1)).row_ids == range(1, 3)
    assert table.take([0, 1, 2]).drop_columns("float64").equals(data.drop_columns("float64"))
    shared_lake.assert_reads()
    plain = shared_lake.copy("plain", "FROM t")
    assert table.scan("text > 'it''s'").count() == 1
    # DuckDB cannot prune by a constant that holds a NUL.
    for name in sorted(COLUMNS.keys() - {"list", "struct", "map", "text"}):
        # DuckDB answers the first from the table's statistics, and prunes the others by the files'.
        for query in (
            'SELECT min("{0}")::VARCHAR, max("{0}")::VARCHAR, count("{0}") FROM {1}',
            'SELECT count(*) FROM {1} WHERE "{0}" >= (SELECT max("{0}") FROM memory.plain)',
            'SELECT count(*) FROM {1} WHERE "{0}" <= (SELECT min("{0}") FROM memory.plain)',
        ):
            assert shared_lake.sql(query.format(name, "t")) == shared_lake.sql(
                query.format(name, plain)
            ), name
    table.update({"int8": "5", "float32": 0.3, "list": [7], "struct": {"a": 2}}, "rowid = 2")
    table.compact()
    shared_lake.assert_reads()
    assert rows(table, "rowid", "int8", "list")[2] == (2, 5, [7])


def test_duckdb_inlines_every_type_after_we_alter(any_lake):
    data = pa.table({name: COLUMNS[name] for name in COLUMNS if name not in ("text", "float64")})
    any_lake.sql("FROM l.snapshots()")
    any_lake.open().create_table("t", data.schema.append(pa.field("k", pa.int32())))
    any_lake.sql("INSERT INTO t (k) VALUES (1)")
    table = any_lake.table()
    table.rename_column("k", "key")
    any_lake.duckdb.register("given", data)
    any_lake.sql("INSERT INTO t BY NAME FROM given")
    assert stored(any_lake) == []
    assert any_lake.assert_reads().scan("key = 1").count() == 1


def test_bounds_that_are_unknown_stay_so(lake, ours):
    table = ours.create_table("t", {"s": ["é" * 200]})
    table.append({"s": ["a"]})
    lake.sql("INSERT INTO t VALUES ('b')")
    assert lake.values("SELECT count(*) FROM t WHERE s > 'c'") == [1]
    assert lake.values("SELECT rowid FROM t ORDER BY 1") == [0, 1, 2]


@pytest.mark.parametrize(
    ("given", "kind"),
    [
        (pa.array(["a", None, "b"]).dictionary_encode(), pa.string()),
        (pa.array(["a", None, "b" * 20], pa.string_view()), pa.string()),
        (pa.array(["a", None, "b"], pa.large_string()), pa.string()),
        (pa.array([b"ab", None, b"cd"], pa.binary(2)), pa.binary()),
        (pa.array([[1, 2], None, [3, 4]], pa.list_(pa.int8(), 2)), pa.list_(pa.int8(), 2)),
        (pa.array([[1], None, [2]], pa.large_list_view(pa.int8())), pa.list_(pa.int8())),
        (pa.RunEndEncodedArray.from_arrays([2, 3], [7, None]), pa.int64()),
        (pa.array([{"a": "x"}, None, {"a": None}]), pa.struct({"a": pa.string()})),
        (pa.array([0, None, 1000], pa.timestamp("ns", "Asia/Tokyo")), pa.timestamp("us", "UTC")),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
def test_other_forms_of_a_type(ours, given, kind):
    table = ours.create_table("t", {"x": given})
    table.append({"x": given.slice(1)})
    assert table.schema.types == [kind]
    assert table.take(range(5))["x"].to_pylist() == given.to_pylist() + given.to_pylist()[1:]


def test_data_frames(ours):
    table = ours.create_table("t", pd.DataFrame({"k": [1], "s": ["a"]}, index=[9]))
    table.append(pl.DataFrame({"S": ["b"], "k": [2]}, schema_overrides={"S": pl.Categorical}))
    table.append(pd.DataFrame({"k": [3.0], "s": ["c"]}).set_index("k"))
    assert rows(table) == [(0, 1, "a"), (1, 2, "b"), (2, 3, "c")]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"k": [1, 300]}, '"k".*300'),
        ({"k": [1.5]}, '"k".*1.5'),
        ({"k": ["1"]}, '"k": it is string'),
        ({"k": [1, None]}, '"k".*NOT NULL'),
        ({"f": [1.0]}, '"k".*NOT NULL'),
        ({"k": [1], "f": pa.array([0.1])}, '"f".*0.1 would change'),
        ({"k": [1], "s": pa.array([b"\xff"]).view(pa.string())}, '"s".*UTF8'),
        ({"k": [1], "ts": pa.array([1], pa.timestamp("ns"))}, '"ts".*would change'),
        ({"k": [1], "ts": pa.array([1], pa.timestamp("us", "UTC"))}, '"ts": it is'),
        ({"k": [1], "m": pa.array([[(1, 1), (1, 2)]], pa.map_(pa.int8(), pa.int8()))}, "twice"),
        ({"k": [1], "other": [1]}, "other"),
        ({"k": [1], "K": [1]}, "twice"),
    ],
)
def test_data_that_does_not_fit_is_refused(lake, ours, data, message):
    fields = {"f": pa.float32(), "s": pa.string(), "ts": pa.timestamp("us")}
    fields["m"] = pa.map_(pa.int8(), pa.int8())
    table = ours.create_table("t", pa.schema([pa.field("k", pa.int8(), False), *fields.items()]))
    with pytest.raises(ss.SchemaError, match=message):
        table.append(data)
    assert (lake.table().snapshot_id, stored(lake)) == (1, [])


def test_a_stream_that_fails_late_leaves_nothing(lake):
    def batches():
        yield from [pa.record_batch({"k": range(50_000)})] * 10
        assert stored(lake)
        raise KeyError("the source broke")

    reader = pa.RecordBatchReader.from_batches(pa.schema({"k": pa.int64()}), batches())
    ours = made_by_us(lake, memory="2MiB")
    with pytest.raises(KeyError, match="the source broke"):
        ours.create_table("t", reader)
    assert (ours.tables(), stored(lake)) == ([], [])


def test_layouts(ours):
    chance, count = random.Random(0), 60_000
    data = pa.table(
        {
            "id": range(count),
            "noise": [chance.random() for _ in range(count)],
            "kind": [f"kind {chance.randrange(50)}" for _ in range(count)],
            "url": [f"https://example.com/item/{chance.random()}" for _ in range(count)],
        }
    )
    lookup, compact = (ours.create_table(name, data, layout=name) for name in ("lookup", "compact"))
    for table in (lookup, compact):
        assert pq.read_table(table.files[0], page_checksum_verification=True).equals(data)
        assert pl.read_parquet(table.files[0]).equals(pl.DataFrame(data))
        assert table.info().notes == []
    assert compact.info().bytes < 0.8 * lookup.info().bytes
    group = pq.read_metadata(lookup.files[0]).row_group(0)
    chunks = [group.column(i) for i in range(4)]
    assert [chunk.has_dictionary_page for chunk in chunks] == [False, False, True, False]
    assert [chunk.compression == "SNAPPY" for chunk in chunks] == [False, False, False, True]
    assert all(chunk.has_column_index and chunk.has_offset_index for chunk in chunks)

    lookup.take([1])
    found, stats = support.measured(lookup.scan("id = 40000"))
    assert found.equals(data.slice(40_000, 1))
    assert stats.pages_read == 4
    assert stats.bytes_read < 32_000
    with open(lookup.files[0], "r+b") as file:
        file.seek(chunks[1].data_page_offset + 100)
        file.write(b"rot")
    with pytest.raises(ss.FileError, match="checksum"):
        lookup.take([1])


def test_recorded_bounds_are_exact(lake, ours):
    chance = random.Random(0)
    columns = {
        f"text{length}": [
            "x" * length + "".join(chance.choices("ab\x7fé", k=chance.randrange(4)))
            for _ in range(50)
        ]
        for length in (0, 6, 7, 8, 13, 16, 62, 64)
    }
    columns["early"] = [chance.choice("az") + "x" * 8 + chance.choice("az") for _ in range(50)]
    columns["wide"] = [chance.randrange(-(2**63), 2**63) for _ in range(50)]
    columns["narrow"] = pa.array([chance.randrange(-(2**31), 0) for _ in range(50)], pa.int32())
    columns["real"] = [1e9, *(-chance.random() for _ in range(48)), -0.0]
    data = pa.table(columns).slice(1)
    ours.create_table("t", data)
    recorded = lake.edit(
        "SELECT min_value, max_value FROM ducklake_file_column_stats ORDER BY column_id"
    )
    for values, bounds in zip(data.to_pydict().values(), recorded, strict=True):
        assert tuple(map(type(values[0]), bounds)) == (min(values), max(values))
