"""The package beside whichever pyarrow is installed.

scripts/check-install also runs this folder against installed wheels, with nothing but pytest and
the oldest or the newest pyarrow. So it uses neither the other tests' support nor newer pyarrow.
"""

import datetime as dt
import json
import pickle
import subprocess
import sys
import threading
import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import skipstone as ss

ROWS = pa.table(
    {
        "id": range(6),
        "text": ["a", "Bb", None, "", "é", "bob"],
        "kind": pa.array(list("xyxyzz")).dictionary_encode(),
        "price": [Decimal("1.25"), None, *[Decimal("-7.00")] * 4],
        "at": pa.array(
            [dt.datetime(2026, 1, day) for day in range(1, 7)], pa.timestamp("us", "UTC")
        ),
        "tags": [[1], [], None, [2, None], [3], [4, 5]],
        "point": [{"x": n, "inner": {"y": str(n)}} for n in range(6)],
    }
)


def python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("rows") / "rows.parquet"
    pq.write_table(ROWS.replace_schema_metadata({"who": "me"}), path, row_group_size=2)
    return path


@pytest.mark.parametrize(
    "imports",
    [
        "import skipstone, pyarrow.dataset, pyarrow.fs, sqlite3",
        "import sqlite3, pyarrow.dataset, pyarrow.fs, skipstone",
        "sys.setdlopenflags(os.RTLD_GLOBAL | os.RTLD_NOW)\n"
        "import sqlite3, pyarrow.dataset, pyarrow.fs, pyarrow.parquet, skipstone",
    ],
    ids=["ours first", "theirs first", "theirs global"],
)
def test_two_arrows_share_a_process(path, tmp_path, imports):
    code = f"""import os, sys\n{imports}
import pyarrow.compute as pc, pyarrow.parquet as pq
rows = skipstone.open(sys.argv[1]).scan(pc.field("id") > 1, order_by="id DESC").to_arrow()
lake = skipstone.Lake(sys.argv[2], create=True)
before = pyarrow.total_allocated_bytes()
found = lake.create_table("t", rows).scan("id < 5", ordered=True).to_arrow()
assert pyarrow.total_allocated_bytes() <= before
print(found["id"].to_pylist(), len(pq.read_table(sys.argv[1])))"""
    done = python("-c", code, path, f"ducklake:sqlite:{tmp_path}/lake.db")
    assert (done.stdout, done.stderr) == ("[4, 3, 2] 6\n", "")


def test_rows_cross_whole(path):
    table, wanted = ss.open(path), ROWS.to_pylist()
    scan = table.scan("id > 0", ordered=True)
    assert scan.to_arrow().to_pylist() == wanted[1:]
    assert pa.table(scan).to_pylist() == wanted[1:]
    assert [row for batch in scan.to_batches() for row in batch.to_pylist()] == wanted[1:]
    assert table.take([5, 0, 5]).to_pylist() == [wanted[5], wanted[0], wanted[5]]
    plain = ["id", "text", "price", "at"]
    assert table.take([2, 1], columns=plain) == ROWS.select(plain).take([2, 1])
    assert table.scan("id = 1", columns=plain).to_arrow() == ROWS.select(plain).slice(1, 1)
    assert table.scan(columns=[]).to_arrow().shape == (6, 0)
    assert table.take([]).schema.equals(table.schema, check_metadata=True)


def test_a_result_never_gets_the_schema_of_a_like_one(tmp_path):
    def taken(field, metadata=None):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.parquet"
        pq.write_table(pa.table([[[1]]], pa.schema([field], metadata)), path)
        table = ss.open(path)
        return table.take([0]).schema, table.schema

    plain = pa.field("a", pa.list_(pa.int64()))
    noted = pa.list_(pa.field("element", pa.int64(), metadata={"unit": "m"}))
    for found, wanted in [
        taken(plain),
        taken(plain.with_name("b")),
        taken(plain.with_metadata({"unit": "m"})),
        taken(plain.with_type(noted)),
        taken(plain, {"who": "me"}),
    ]:
        assert found.equals(wanted, check_metadata=True)


@pytest.mark.parametrize(
    "where",
    [
        pc.field("id").isin([1, 4]),
        pc.field("text").is_null(nan_is_null=True),
        pc.match_substring(pc.field("text"), "b", ignore_case=True),
        pc.field("id").cast(pa.float64()) / 2 > 1.25,
        pc.day(pc.field("at")) == 3,
        pc.field("point", "inner", "y") == "3",
        pc.round(pc.field("price"), 0) < Decimal(0),
    ],
    ids=str,
)
def test_an_expression_keeps_its_meaning(path, where):
    found = ss.open(path).scan(where, ordered=True).to_arrow()["id"].to_pylist()
    assert found == ROWS.filter(where)["id"].to_pylist() != []


def test_a_function_of_the_programs_own_is_refused_by_name(path):
    about = {"summary": "", "description": ""}
    pc.register_scalar_function(lambda _, x: x, "mine", about, {"x": pa.int64()}, pa.int64())
    with pytest.raises(ss.FilterError, match="mine"):
        ss.open(path).scan(pc.Expression._call("mine", [pc.field("id")]) > 1).count()


class Meters(pa.ExtensionType):
    def __init__(self):
        super().__init__(pa.int64(), "test.meters")

    def __arrow_ext_serialize__(self):
        return b""

    @classmethod
    def __arrow_ext_deserialize__(cls, storage, serialized):
        return cls()


def test_an_extension_type_of_the_programs_own_comes_back(tmp_path):
    column = Meters().wrap_array(pa.array([1, 2]))
    nested = pa.StructArray.from_arrays([column], ["inner"])
    pq.write_table(pa.table({"far": column, "nested": nested}), tmp_path / "t.parquet")
    table = ss.open(tmp_path / "t.parquet")
    assert table.take([1]).schema.field("far").type == pa.int64()
    pa.register_extension_type(Meters())
    try:
        for rows in (table.take([1]), table.scan("far = 2").to_arrow()):
            assert rows["far"].type == rows["nested"].type.field(0).type == Meters()
            assert rows.to_pylist() == [{"far": 2, "nested": {"inner": 2}}]
    finally:
        pa.unregister_extension_type("test.meters")


def test_a_stream_is_read_and_dropped_with_or_without_the_gil(path):
    scan, counts = pickle.loads(pickle.dumps(ss.open(path))).scan(), []

    def read():
        for _ in range(20):
            counts.append(pa.RecordBatchReader.from_stream(scan).read_all().num_rows)
            scan.__arrow_c_stream__()

    threads = [threading.Thread(target=read) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert counts == [6] * 80


def test_duckdb_gets_types_that_this_pyarrow_has(tmp_path):
    duckdb = pytest.importorskip("duckdb")
    prices = pa.array([Decimal("1.25"), Decimal("2.50")] * 500, pa.decimal128(15, 2))
    pq.write_table(pa.table({"price": prices, "kind": ["x", "y"] * 500}), tmp_path / "t.parquet")
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        relation = ss.open(tmp_path / "t.parquet").to_duckdb(connection)
        totals = relation.filter("price > 1").aggregate("kind, sum(price)").order("kind")
        assert totals.fetchall() == [("x", Decimal(625)), ("y", Decimal(1250))]


def test_a_uuid_is_a_parameter(tmp_path):
    keys = [uuid.UUID(int=7), uuid.UUID(int=8)]
    column = pa.uuid().wrap_array(pa.array([key.bytes for key in keys], pa.binary(16)))
    lake = ss.Lake(f"ducklake:sqlite:{tmp_path}/lake.db", create=True)
    table = lake.create_table("t", pa.table({"key": column}))
    assert table.scan("key = $k", params={"k": keys[1]}).to_arrow()["key"].to_pylist() == keys[1:]


def test_the_command_line_loads_and_prints(tmp_path):
    (tmp_path / "in.jsonl").write_text('{"id": 1, "any": [1]}\n{"id": 2, "any": true}\n')
    lake = f"ducklake:sqlite:{tmp_path}/lake.db"
    python("-m", "skipstone", "load", lake, "t", tmp_path / "in.jsonl")
    assert ss.Lake(lake).table("t").schema.field("any").type.extension_name == "arrow.json"
    printed = python("-m", "skipstone", "scan", lake, "t", "--format", "jsonl").stdout
    assert [json.loads(line)["id"] for line in printed.splitlines()] == [1, 2]
