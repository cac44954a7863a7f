"""Delta and Iceberg tables that other programs wrote, against the rows that their readers gave."""

import json
import re
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import skipstone as ss
from support import cold, shared

FORMATS = shared("formats")
# Its cases have the rows of DuckDB 1.5.5, which applies an equality delete to other partitions too:
# https://github.com/duckdb/duckdb-iceberg/pull/1240
CROSS_PARTITION = "public_equality_delete_cross_partition"
CASES = [
    case
    for case in json.loads((FORMATS / "cases.json").read_text())
    if case["format"] != "lance" and case["table"] != CROSS_PARTITION
]


def unpack(kind, name, folder):
    with tarfile.open(FORMATS / kind / f"{name}.tar.gz") as archive:
        archive.extractall(folder, filter="data")


def plain_rows(table, like):
    """Comparable whatever the order, the widths and the units."""
    assert table.schema.names == like.schema.names
    columns = [
        (c.combine_chunks().storage if isinstance(c.type, pa.BaseExtensionType) else c)
        for c in table.columns
    ]
    types = [getattr(kind, "storage_type", kind) for kind in like.schema.types]
    columns = [column.cast(kind) for column, kind in zip(columns, types, strict=True)]
    columns = [c.cast(pa.int64()) if pa.types.is_timestamp(c.type) else c for c in columns]
    return sorted(map(repr, zip(*(column.to_pylist() for column in columns), strict=True)))


def source_of(root, case):
    if case.get("path"):
        return root / case["path"]
    if case["format"] == "delta" or (root / "metadata/version-hint.text").exists():
        return root
    with pytest.raises(ss.ArgumentError, match="only its catalog knows") as refusal:
        ss.open(root)
    return re.search("the newest is (.*)", str(refusal.value))[1]


def check(source, case):
    table = cold(source, version=case["version"])
    assert table.format == case["format"]
    where, columns = case["where"], case["columns"]
    assert table.scan(where).count() == case["rows"]
    found = table.scan(where, columns=columns).to_arrow()
    found.validate(full=True)
    assert found.num_rows == case["rows"]
    assert table.scan(where, columns=columns, limit=7).to_arrow().num_rows == min(7, case["rows"])
    if case["rows"]:
        expected = pq.read_table(FORMATS / case["expected"])
        row_ids = table.scan(where, columns=["rowid"]).to_arrow()["rowid"]
        wanted = plain_rows(expected, expected)
        assert plain_rows(found, expected) == wanted
        assert plain_rows(table.take(row_ids[::-1], columns=columns), expected) == wanted


@pytest.mark.parametrize(("kind", "name"), sorted({(c["format"], c["table"]) for c in CASES}))
def test_cases(tmp_path, kind, name):
    unpack(kind, name, tmp_path)
    for case in (case for case in CASES if (case["format"], case["table"]) == (kind, name)):
        try:
            check(source_of(tmp_path / name, case), case)
        except (AssertionError, ss.Error) as error:
            refusal = case.get("refusal")
            if not (refusal and isinstance(error, ss.Error) and refusal in str(error)):
                error.add_note(f"in the case {case['name']}")
                raise


def test_an_equality_delete_stays_in_its_partition(tmp_path):
    """It deletes the key 100 from partition 0. Partition 1 has that key too."""
    unpack("iceberg", CROSS_PARTITION, tmp_path)
    table = cold(tmp_path / CROSS_PARTITION / "metadata/vfinal.metadata.json")
    assert sorted(table.scan().to_arrow()["val"].to_pylist()) == ["p0-k999", "p1-k100", "p1-k888"]
    assert table.scan("part >= 1").count() == 2
