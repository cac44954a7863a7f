"""Writers cut and round the statistics in a Delta log. No row is lost, yet files are skipped."""

import json
from datetime import UTC, date, datetime
from decimal import Decimal

import deltalake
import pyarrow as pa
import pytest

from delta_logs import DeltaLog, field
from support import cold

NAN = float("nan")
NOON = datetime(2024, 1, 1, 12, 0, 0, 123_456, UTC)
OLD = datetime(1900, 1, 1, 0, 0, 21, 500, UTC)
LONG = "a" * 32


def opened_for(root, where):
    """How many rows match, and how many files that opens. Not skipping gives the same rows."""
    table = cold(root)
    found = table.scan(where).count()
    opened = table.context.stats.data_files_opened
    assert table.scan(where).to_arrow().num_rows == found
    assert table.scan(where, skip=False).count() == found
    return found, opened


# A type, the values, their bounds as JSON, a filter that one of them passes, and one to skip by.
TRAPS = {
    "a timestamp's maximum is cut": (
        "timestamp",
        [NOON],
        ['"2024-01-01T12:00:00.123Z"'] * 2,
        "x > '2024-01-01 12:00:00.1234Z'",
        "x > '2024-01-01 12:00:00.125Z'",
    ),
    "an old offset lacks its seconds": (
        "timestamp",
        [OLD],
        ['"1900-01-01T00:09:42.000+00:09"'] * 2,
        "x < '1900-01-01 00:00:30Z'",
        "x < '1899-12-31 00:00:00Z'",
    ),
    "NaN is the maximum": ("double", [1.0, NAN, 5.0], ["1.0", '"NaN"'], "x = 5", "x < 1"),
    "NaN is left out": ("double", [1.0, NAN], ["1.0", "1.0"], "x > 2", "x < 1"),
    "NaN has no quotes": ("double", [1.0, NAN], ["1.0", "NaN"], "x = 1", "x < 1"),
    "a decimal is a double": (
        "decimal(38,18)",
        [Decimal("0.100000000000000001")],
        ["0.1", "0.1"],
        "x > 0.1",
        "x > 0.1000001",
    ),
    "a decimal has an exponent": (
        "decimal(38,0)",
        [Decimal(10**30 - 1)],
        ["1e30", "1e30"],
        f"x < {10**30}",
        f"x < {10**29}",
    ),
    "a maximum is a prefix": (
        "string",
        [LONG + "z"],
        [f'"{LONG}"'] * 2,
        f"x > '{LONG}'",
        "x > 'b'",
    ),
    "equal bounds are no constant": (
        "string",
        [LONG, LONG + "z"],
        [f'"{LONG}"'] * 2,
        f"x = '{LONG}'",
        "x < 'a'",
    ),
    "a maximum is missing": ("string", ["b", "z"], ['"b"', "null"], "x = 'z'", "x < 'b'"),
    "a maximum is high only in UTF-16": (
        "string",
        ["a\U0001f600"],
        ['"a"', r'"a\ufffd"'],
        "x = 'a\U0001f600'",
        "x > 'c'",
    ),
    "a surrogate pair is cut": (
        "string",
        ["a\U0001f600"],
        [r'"a\ud83d"'] * 2,
        "x = 'a\U0001f600'",
        "x > 'c'",
    ),
}
# The same, with the type that the file was written with in front.
WIDENED = {
    "float": (pa.float32(), "double", [99.9], ["99.9"] * 2, "x > 99.9 AND x < 100", "x < 99.8"),
    "integer": (pa.int32(), "decimal(12,2)", [7], ["7"] * 2, "x = 7", "x > 7"),
    "date": (
        pa.date32(),
        "timestamp_ntz",
        [date(2024, 1, 2)],
        ['"2024-01-02"'] * 2,
        "x = '2024-01-02 00:00:00'",
        "x > '2024-01-02 01:00:00'",
    ),
}


def check_bounds(log, values, bounds, passes, skips):
    low, high = bounds
    stats = f'{{"minValues":{{"x":{low}}},"maxValues":{{"x":{high}}},"nullCount":{{"x":0}}'
    log.commit(log.file({"x": values}, f'{stats}, "numRecords": {len(values)}}}'))
    assert opened_for(log.root, passes)[0] == 1
    assert opened_for(log.root, skips) == (0, 0)


@pytest.mark.parametrize("trap", TRAPS)
def test_inexact_bounds(tmp_path, trap):
    kind, *case = TRAPS[trap]
    check_bounds(DeltaLog(tmp_path / "t", {"x": kind}), *case)


@pytest.mark.parametrize("old", WIDENED)
def test_bounds_from_before_a_widening(tmp_path, old):
    stored, kind, values, *case = WIDENED[old]
    column = field("x", kind, typeChanges=[{"fromType": old, "toType": kind}])
    log = DeltaLog(tmp_path / "t", [column], features=["typeWidening", "timestampNtz"])
    check_bounds(log, pa.array(values, stored), *case)


@pytest.mark.parametrize(
    "values",
    [
        pa.array([Decimal(10**30 + 1), Decimal(10**30 + 3)], pa.decimal128(38, 0)),
        pa.array([Decimal(-(10**30) - 1), Decimal(2**53 + 1)], pa.decimal128(38, 0)),
        pa.array([Decimal("1234567890123.123457"), Decimal("0.000001")], pa.decimal128(38, 6)),
        pa.array([Decimal("0." + "9" * 30), Decimal("0." + "3" * 30)], pa.decimal128(30, 30)),
        pa.array([NOON, OLD]),
        pa.array(["\U0010ffff" * 70, "é" * 70]),
        pa.array([0.1, float("inf"), NAN], pa.float32()),
        pa.array([b"\xff\0", b"\1"]),
    ],
    ids=lambda values: str(values.type),
)
def test_the_bounds_that_deltalake_writes(tmp_path, values):
    deltalake.write_deltalake(tmp_path, pa.table({"x": values}))
    for _ in ("in a commit", "in a checkpoint"):
        for value in values:
            assert cold(tmp_path).scan("x = $v", params={"v": value}).count() == 1
        deltalake.DeltaTable(tmp_path).create_checkpoint()


def test_counts_under_a_deletion_vector_include_deleted_rows(tmp_path):
    log = DeltaLog(tmp_path / "t", {"x": "long"}, features=["deletionVectors"])
    stats = {"minValues": {"x": 1}, "maxValues": {"x": 9}, "nullCount": {"x": 2}}
    added = log.file({"x": [None, None, 1, 9]}, stats | {"tightBounds": False})
    log.commit(*log.with_vectors([(added, [0, 3])]))  # As many are left as there were nulls.
    assert opened_for(log.root, "true") == (2, 0)
    assert opened_for(log.root, "x IS NULL")[0] == 1
    assert opened_for(log.root, "x IS NOT NULL")[0] == 1
    assert cold(log.root).scan().aggregate({"top": "max(x)"}).to_pylist() == [{"top": 1}]


def test_the_null_count_of_a_list_is_ignored(tmp_path):
    listed = {"type": "array", "elementType": "long", "containsNull": True}
    log = DeltaLog(tmp_path / "t", {"x": listed})
    values = pa.array([[], [None]], pa.list_(pa.int64()))
    log.commit(log.file({"x": values}, {"nullCount": {"x": 2}}))
    assert opened_for(log.root, "x IS NOT NULL")[0] == 2


@pytest.mark.parametrize("stats", [None, "", "{", '{"minValues":7}', '{"maxValues":{"x":"a"}}'])
def test_missing_or_faulty_statistics_prove_nothing(tmp_path, stats):
    log = DeltaLog(tmp_path / "t", {"x": "long"})
    log.commit(log.file({"x": [5]}, stats))
    assert opened_for(log.root, "x = 5") == (1, 1)


def test_statistics_on_struct_fields_that_a_checkpoint_has_only_as_a_struct(tmp_path):
    log = DeltaLog(tmp_path / "t", {"s": {"type": "struct", "fields": [field("x", "long")]}})
    bounds = pa.struct({"s": pa.struct({"x": pa.int32()})})
    parsed = {"numRecords": pa.int64(), "minValues": bounds, "maxValues": bounds}
    adds = []
    for x in range(4):
        stats = {"numRecords": 1, "minValues": {"s": {"x": x}}, "maxValues": {"s": {"x": x}}}
        given = {"stats": json.dumps(stats)} if x == 1 else {"stats_parsed": stats}
        adds.append(log.file({"s": [{"x": x}]}, **given))
    log.checkpoint(adds, stats_parsed=pa.struct(parsed))
    log.commit({"remove": {"path": adds[0]["add"]["path"]}})
    assert opened_for(log.root, "true") == (3, 0)
    for x in range(1, 4):
        assert opened_for(log.root, f"s.x = {x}") == (1, 1)
