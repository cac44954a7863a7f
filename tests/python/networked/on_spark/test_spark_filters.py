"""Pushed filters against Spark's own answer on a copy in memory."""

import datetime as dt
import json
import math
import random
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest

from spark_frames import counted, ids, load, plan, setting
from support import TRAPS, write

CASES = json.loads((TRAPS / "cases.json").read_text())


def assert_agree(spark, frame, filters):
    tests = ", ".join(f"({text})" for text in filters)
    parts = (f"SELECT {n}, id FROM {{t}} WHERE {text}" for n, text in enumerate(filters))
    with setting(spark, "spark.sql.codegen.factoryMode", "NO_CODEGEN"):
        copy = frame.localCheckpoint().selectExpr("id", f"array({tests})").collect()
        found = spark.sql(" UNION ALL ".join(parts), t=frame).collect()
    for n, text in enumerate(filters):
        expected = sorted(id for id, holds in copy if holds[n])
        assert sorted(id for number, id in found if number == n) == expected, text


def understood(frame, text):
    from pyspark.errors import PySparkException

    try:
        return frame.filter(text) is not None
    except PySparkException:
        return False


def comparisons(frame, rng):
    """With values that the columns hold."""
    columns = [each for each in frame.dtypes if each[0] != "id" and "<" not in each[1]]
    texts = [f"hex(CAST(`{name}` AS STRING))" for name, _ in columns]
    found = frame.selectExpr("id", *texts).collect()
    for place, (name, kind) in enumerate(columns * (2 if len(columns) < 4 else 1)):
        text = rng.choice(found)[1 + place % len(columns)]
        value = "NULL" if text is None else f"CAST(CAST(X'{text}' AS STRING) AS {kind})"
        test = f"`{name}` {rng.choice(['=', '<=>', '<', '<=', '>', '>='])} {value}"
        yield f"NOT ({test})" if rng.random() < 0.4 else test


@pytest.mark.parametrize("name", sorted({case["table"] for case in CASES}))
def test_traps(spark, name):
    frame = load(spark, TRAPS / name, union_by_name=True)
    with setting(spark, "spark.sql.ansi.enabled", "false"):
        theirs = [c["where"] for c in CASES if c["table"] == name and understood(frame, c["where"])]
        assert_agree(spark, frame, [*theirs, *comparisons(frame, random.Random(name))])


def test_pushed_filters_keep_sparks_meaning(spark, tmp_path):
    long = Decimal("1" * 33 + ".01")
    columns = {
        "id": range(6),
        "f": pa.array([-0.0, 0.0, 0.1, math.inf, math.nan, None], pa.float32()),
        "ns": pa.array([-1001, -999, 0, 999, 1000, None], pa.timestamp("ns", "UTC")),
        "ms": pa.array([-1, 0, 1, 2, 1000, None], pa.timestamp("ms", "Asia/Tokyo")),
        "day": [dt.date(1582, 10, 10), *[dt.date(2026, 1, n) for n in range(1, 5)], None],
        "long": pa.array([long, 1, 2, 3, 4, None], pa.decimal128(38, 2)),
        "u": pa.array([2**64 - 1, 2**63, 0, 1, 2, None], pa.uint64()),
        "n": [0, 5, None, 3, 1, None],
        "m": [0, 4, None, None, 2, 7],
        "span": pa.array([1000, 2000, 3000, 3001, 4000, None], pa.duration("ms")),
        "key": pa.array([uuid.UUID(int=n << 125).bytes for n in range(6)], pa.uuid()),
        "s": [{"a.b": text} for text in ("a_", "ab", "A_", "É%", "", None)],
    }
    filters = [
        "f > 5",
        "f = 0",
        "f <= float('nan') AND NOT f <=> float(0.1)",
        f"f NOT IN ({', '.join(f'float({n})' for n in range(12))})",
        "ns = TIMESTAMP '1969-12-31 19:00:00'",
        "ms > TIMESTAMP '1969-12-31 19:00:00.0015'",
        "day = DATE '1582-10-10'",
        "year(day) = 2026 AND day(day) > 2",
        f"long = {long}",
        "u IN (18446744073709551615, 2, NULL)",
        "n NOT IN (5, NULL) OR n NOT IN (0, 1)",
        "n <=> m",
        "NOT n <=> m",
        "n > m OR n % 2 = 1",
        "n * 2 + 1 > 5",
        "span > INTERVAL 3 SECONDS",
        f"key > X'{'60' + '00' * 15}'",
        "NOT startswith(s.`a.b`, 'a_')",
        "s.`a.b` < CAST(X'ff' AS STRING)",
        "lower(s.`a.b`) IN ('a_', 'é%')",
        "s.`a.b` COLLATE UTF8_LCASE = 'a_'",
    ]
    frame = load(spark, write(tmp_path / "a.parquet", columns, row_group_size=1))
    assert_agree(spark, frame, filters)


@pytest.mark.parametrize(
    ("where", "exact"),
    [
        ("id IN (7, 8)", True),
        ("id <=> 7", True),
        ("NOT id < 39990", True),
        ("text LIKE 'event 1200%'", True),
        ("id + 1 = 8", False),
    ],
)
def test_each_kind_of_filter_skips(spark, events, where, exact):
    frame = load(spark, events).filter(where)
    with counted(spark) as read:
        assert ids(frame)
    assert read["pages_read"] <= 12
    assert ("Filter " not in plan(frame)) == exact
