"""Datasets that several releases of Lance wrote, against the rows that pylance read from them."""

import json
import tarfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import skipstone as ss
from support import cold, shared

FORMATS = shared("formats")
CASES = [c for c in json.loads((FORMATS / "cases.json").read_text()) if c["format"] == "lance"]


def rows_of(table, like):
    """Comparable whatever the order, the widths and the dictionaries."""
    assert table.schema.names == like.schema.names
    columns = [
        column if pa.types.is_nested(column.type) else column.cast(wanted.type)
        for column, wanted in zip(table.columns, like.columns, strict=True)
    ]
    as_text = [
        (c.cast(pa.int64()) if pa.types.is_temporal(c.type) and c.type.bit_width == 64 else c)
        for c in columns
    ]
    return sorted(map(repr, zip(*(column.to_pylist() for column in as_text), strict=True)))


def check(root, case):
    table = cold(root, version=case["version"])
    where, columns = case["where"], case["columns"]
    found = table.scan(where, columns=columns).to_arrow()
    found.validate(full=True)
    assert found.num_rows == table.scan(where).count() == case["rows"]
    assert table.scan(where, columns=columns, limit=7).to_arrow().num_rows == min(7, case["rows"])
    if case["rows"]:
        expected = pq.read_table(FORMATS / case["expected"])
        row_ids = table.scan(where, columns=["rowid"]).to_arrow()["rowid"]
        wanted = rows_of(expected, expected)
        assert rows_of(found, expected) == wanted
        assert rows_of(table.take(row_ids[::-1], columns=columns), expected) == wanted


@pytest.mark.parametrize("name", sorted({case["table"] for case in CASES}))
def test_cases(tmp_path, name):
    with tarfile.open(FORMATS / "lance" / f"{name}.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    for case in (case for case in CASES if case["table"] == name):
        try:
            check(tmp_path / name, case)
        except (AssertionError, ss.Error) as error:
            # Such a case may be read or refused, and must be refused if it has no rows to match.
            refusal = case.get("refusal")
            if not (refusal and isinstance(error, ss.Error) and refusal in str(error)):
                error.add_note(f"in the case {case['name']}")
                raise
