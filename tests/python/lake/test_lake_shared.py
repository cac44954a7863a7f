"""The lake in ../shared/lake, which DuckDB 1.5.2 wrote, and the answers stored beside it."""

import gzip
import json

import pyarrow.parquet as pq
import pytest

import skipstone as ss
from support import DECODERS, assert_same, assert_tuned, measured, shared

FOLDER = shared("lake")
CASES = json.loads((FOLDER / "cases.json").read_text())


def unpacked(folder):
    catalog = folder / "lake.ducklake"
    catalog.write_bytes(gzip.decompress((FOLDER / "lake.ducklake.gz").read_bytes()))
    return ss.Lake(f"ducklake:{catalog}", data_path=FOLDER / "data")


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return unpacked(tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="module", params=["plain", "indexed"])
def tables(request, tmp_path_factory):
    lake = unpacked(tmp_path_factory.mktemp("cases"))
    tables = {name: lake.table(name) for name in lake.tables()}
    if request.param == "indexed":
        for table in tables.values():
            table.create_index("rowid")
    return tables


@pytest.mark.parametrize("path", sorted((FOLDER / "expected").iterdir()), ids=lambda p: p.stem)
def test_every_snapshot(plain, path):
    name, snapshot = path.stem.split(".")
    table = plain.table(name, snapshot=int(snapshot))
    expected = pq.read_table(path)
    columns = ["rowid", "snapshot_id", *table.schema.names]
    for decoder in DECODERS:
        assert_same(
            table.scan(columns=columns, decoder=decoder).to_arrow().sort_by("rowid"), expected
        )
    assert_tuned(table)
    assert_same(table.take(expected["rowid"], columns=columns), expected)
    assert table.scan().count() == len(expected)


def test_every_case(tables):
    for case in CASES:
        table, where, expected = tables[case["table"]], case["where"], case["rowids"]
        scan = table.scan(where, columns=["rowid"])
        assert sorted(scan.to_arrow()["rowid"].to_pylist()) == expected, case
        assert scan.count() == len(expected), case
        assert scan.verify().ok, case
        limited = table.scan(where, columns=["rowid"], limit=5).to_arrow()["rowid"].to_pylist()
        assert len(set(limited) & set(expected)) == len(limited) == min(5, len(expected)), case


def test_appended_files_open_only_if_they_match(tables):
    for case in CASES:
        if case["table"] == "appended":
            scan = tables["appended"].scan(case["where"])
            scan.count()  # Without the index, the handle learns the row ids here.
            assert measured(scan)[1].data_files_opened == case["files_with_matches"], case
