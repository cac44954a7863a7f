"""What `scan` writes can be read back, and loads unchanged."""

import uuid
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import skipstone as ss
from support import assert_same, write

TEXTS = ["", " a ", '"', ',"",', "a;b|c\t", "\r", "\n\n", "\\", '\\"', "NULL", "007", "\0", "Total"]
FLOATS = [0.1, -0.0, 1e21, 1e-7, 2.0**24 + 2, float("nan"), float("-inf"), 3e38]
INSTANTS = [0, 1, -1, 2**58, -(2**58), 2**62, 2**63 - 1, 1 - 2**63]
LEAVES = [
    pa.array([True, False]),
    pa.array([-128, 127], pa.int8()),
    pa.array([-(2**63), 2**63 - 1]),
    pa.array([2**64 - 1], pa.uint64()),
    pa.array(FLOATS, pa.float32()),
    pa.array([*FLOATS, 5e-324, 1.7976931348623157e308]),
    pa.array([Decimal("-0." + "9" * 38), Decimal("1E-38")], pa.decimal128(38, 38)),
    pa.array([10**38 - 1], pa.decimal128(38, 0)),
    pa.array(TEXTS),
    pa.array([b"", b"\x00\xff", b"0x61"]),
    pa.array([uuid.UUID(int=7).bytes], pa.uuid()),
    pa.array(['{"a":1.10}', '"x"', '"12"', "12", '""'], pa.json_()),
    pa.array([0, -800_000, 3_000_000, 20_000_000, 2**31 - 1, 1 - 2**31], pa.date32()),
    pa.array([0, 86_399_999_999], pa.time64("us")),
    pa.array([0, 253402300799, -(10**11)], pa.timestamp("s")),
    pa.array([1, -1], pa.timestamp("ms")),
    pa.array(INSTANTS, pa.timestamp("us")),
    pa.array(INSTANTS, pa.timestamp("ns")),
    pa.array(INSTANTS, pa.timestamp("us", "UTC")),
]


def every_type():
    count = len(TEXTS) + 1
    columns = {"id": pa.arange(0, count)}
    ends = pa.array([0, 0, 2, *range(3, count + 1)], pa.int32())
    gaps = pa.array([row == 3 for row in range(count)])
    for number, leaf in enumerate(LEAVES):
        leaf = pa.concat_arrays([leaf, pa.nulls(count - len(leaf), leaf.type)])
        kept = pa.array([row == count - 1 for row in range(count)])
        columns[f"plain {number}"] = leaf
        columns[f"list {number}"] = pa.ListArray.from_arrays(ends, leaf, mask=kept)
        columns[f"struct {number}"] = pa.StructArray.from_arrays([leaf], ["x"], mask=gaps)
        columns[f"map {number}"] = pa.MapArray.from_arrays(ends, columns["id"], leaf, mask=kept)
    return pa.table(columns)


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "json", "jsonl", "parquet", "arrow", "arrows"])
def test_every_type_at_every_depth(cli, address, tmp_path, suffix):
    lake = ss.Lake(address, create=True)
    source = lake.create_table("a", every_type())
    lake.create_table("b", source.schema)
    assert cli("scan", address, "a", "--ordered", "-o", tmp_path / f"out.{suffix}").err == ""
    assert cli("load", address, "b", tmp_path / f"out.{suffix}").err == ""
    # As Arrow's bytes, since Python has no such years, and NaN is not equal to itself.
    a, b = (cli("scan", address, name, "--ordered", "-f", "arrows").data for name in "ab")
    assert a == b


@pytest.mark.parametrize("name", ["csv", "parquet", "jsonl"])
def test_the_spacing_of_a_document_and_its_null(cli, address, column, name):
    documents = ['{"a":  1.10}', "null", None]
    ss.Lake(address, create=True).create_table("t", {"j": pa.array(documents, pa.json_())})
    rows = cli("scan", address, "t", "--ordered", "-f", name).data
    assert cli("load", address, "t", stdin=rows).code == 0
    # In JSON a document is written as itself, and there is only one null.
    loaded = ['{"a":1.10}', None, None] if name == "jsonl" else documents
    assert column("j").to_pylist() == documents + loaded


@pytest.mark.parametrize("name", ["csv", "jsonl"])
@pytest.mark.parametrize("values", [[None, "a;b", "c;d", " ", None], ["1,5"], []])
def test_a_single_column(cli, address, column, name, values):
    lake = ss.Lake(address, create=True)
    lake.create_table("t", {" 1 ": pa.array(values, pa.string())})
    rows = cli("scan", address, "t", "--ordered", "-f", name).data
    assert cli("load", address, "t", stdin=rows or b"[]").code == 0
    assert column(" 1 ").to_pylist() == values * 2


@pytest.mark.parametrize("suffix", ["parquet", "arrow", "arrows", "csv", "jsonl"])
def test_files_that_differ_come_out_as_one_table(cli, address, column, tmp_path, suffix):
    towns = [f"town {number}" for number in range(200)]
    for part in range(2):
        town = pa.array(towns[part * 100 :][:100]).cast(pa.dictionary(pa.int8(), pa.string()))
        data = pa.table({"town": town, "n": [None if part else 1] * 100}, metadata={})
        data = data.set_column(1, pa.field("n", pa.int64(), bool(part)), data["n"].cast("int64"))
        data = data.append_column("late", pa.array(["x"] * 100)) if part else data
        write(tmp_path / f"in/{part}.parquet", data)
    out = tmp_path / f"out.{suffix}"
    assert cli("scan", tmp_path / "in", "--ordered", "-o", out).err == ""
    assert cli("load", address, "t", out).err == ""
    assert column("town").to_pylist() == towns
    assert column("n").to_pylist() == [1] * 100 + [None] * 100
    assert column("late").to_pylist() == [None] * 100 + ["x"] * 100
    if suffix == "parquet":
        assert pq.read_table(out)["town"].to_pylist() == towns


@pytest.mark.parametrize("options", [[], ["--register"]])
@pytest.mark.parametrize("names", [["."], ["0.parquet", "1.parquet"]])
def test_load_keeps_a_column_that_only_a_later_file_has(cli, address, tmp_path, names, options):
    required = pa.schema([pa.field("early", pa.int64(), nullable=False)])
    write(tmp_path / "in/0.parquet", pa.table({"early": [1]}, required))
    write(tmp_path / "in/1.parquet", {"late": ["x"]})
    assert cli("load", address, "t", *(tmp_path / "in" / n for n in names), *options).err == ""
    rows = ss.Lake(address).table("t").scan(ordered=True).to_arrow()
    assert_same(rows, pa.table({"early": [1, None], "late": [None, "x"]}))


def test_a_merge_does_not_erase_what_one_file_lacks(load, tmp_path):
    (tmp_path / "b.csv").write_text("k\n1\n")
    load("k,v\n1,a\n")
    assert "b.csv: it lacks" in load("k,v\n2,b\n", tmp_path / "b.csv", "--merge-on", "k").err


@pytest.mark.parametrize("name", ["table", "csv", "jsonl", "parquet", "arrow", "arrows"])
def test_a_file_without_columns(cli, tmp_path, name):
    result = cli("scan", write(tmp_path / "t.parquet", {}), "-f", name)
    assert (result.code, result.err) == (0, "")
    assert bool(result.data.strip()) == (name in ("parquet", "arrow", "arrows"))
