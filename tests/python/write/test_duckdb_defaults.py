"""A column that an append leaves out gets what DuckDB would give it."""

import datetime as dt
import uuid

import pytest

import skipstone as ss

CONSTANT = [
    "BOOLEAN DEFAULT false",
    "BOOLEAN DEFAULT true",
    "BOOLEAN DEFAULT 'Yes'",
    "BOOLEAN DEFAULT 2::BOOLEAN",
    "INT DEFAULT true",
    "INT DEFAULT -2.5",
    "INT DEFAULT ' +7 '",
    "INT DEFAULT 2.5::DOUBLE",
    "INT DEFAULT NULL::INT",
    "BIGINT DEFAULT 60 * 60 * 24 - 1",
    "BIGINT DEFAULT -(1 + 2)",
    "UBIGINT DEFAULT 18446744073709551615::UBIGINT",
    "DOUBLE DEFAULT 1 / 3",
    "DOUBLE DEFAULT 'nan'::DOUBLE",
    "DOUBLE DEFAULT 0.1::FLOAT",
    "DOUBLE DEFAULT 0.1 + 0.2",
    "FLOAT DEFAULT 1e-3 * 2",
    "DECIMAL(5,1) DEFAULT 1.25",
    "DECIMAL(5,2) DEFAULT 1.55::DECIMAL(3,1)",
    "VARCHAR DEFAULT true",
    "VARCHAR DEFAULT 'it''s ' || 1.50",
    "VARCHAR DEFAULT concat('a', NULL, 1)",
    "BIGINT DEFAULT epoch_ms(TIMESTAMP '2020-01-01 00:00:00.0006')",
    "BIGINT DEFAULT epoch_ms(TIMESTAMPTZ '1960-01-01 00:00:00.0006')",
    "BIGINT DEFAULT epoch_us(DATE '2020-01-01')",
    "DOUBLE DEFAULT epoch(TIMESTAMP '2020-01-01 00:00:00.5')",
    "INT DEFAULT " + " + ".join(["1"] * 120),
    "VARCHAR DEFAULT upper(substr('skipstone', 5))",
    "VARCHAR DEFAULT ''",
    "VARCHAR DEFAULT 'now()'",
    "VARCHAR DEFAULT 'NULL'::VARCHAR",
    "BLOB DEFAULT '\\x00a'::BLOB",
    "JSON DEFAULT '{}'::JSON",
    "UUID DEFAULT '{FFEEDDCC-bbaa-9988-7766-554433221100}'",
    "DATE DEFAULT DATE '1969-12-31' + 2",
    "DATE DEFAULT '2020-1-2'",
    "DATE DEFAULT TIMESTAMP '1969-12-31 12:00:00'",
    "DATE DEFAULT 'infinity'::DATE",
    "TIME DEFAULT TIME '01:02:03.5'",
    "TIMESTAMP DEFAULT 'epoch'",
    "TIMESTAMP DEFAULT '2020-01-01 00:00:00+02'",
    "TIMESTAMP DEFAULT DATE '2020-01-31' + INTERVAL 1 MONTH",
    "TIMESTAMP DEFAULT TIMESTAMP '2020-01-31' - INTERVAL '1 year 2 days 3 hours'",
    "TIMESTAMP DEFAULT TIMESTAMP '2020-01-31' + INTERVAL 90 SECOND + INTERVAL 2 WEEK",
    "TIMESTAMP DEFAULT (TIMESTAMPTZ '2020-01-01 00:00:00+02' AT TIME ZONE 'UTC')",
    "TIMESTAMP_S DEFAULT '2020-01-01 00:00:00.6'",
    "TIMESTAMP_MS DEFAULT TIMESTAMP '1960-01-01 00:00:00.0006'",
    "TIMESTAMP_NS DEFAULT '2020-01-01 00:00:00.000000001'",
    "TIMESTAMPTZ DEFAULT TIMESTAMPTZ '2020-01-01 00:00:00+02'",
]


def create(lake, columns):
    listed = ", ".join(f"c{i} {column}" for i, column in enumerate(columns))
    lake.sql(f"CREATE TABLE t (k BIGINT, {listed})")


def test_constant_defaults(lake):
    create(lake, CONSTANT)
    lake.sql("INSERT INTO t (k) FROM range(20)")
    lake.table().append({"k": [20, 21]})
    found = lake.sql(
        "SELECT CAST(COLUMNS(* EXCLUDE k) AS VARCHAR) FROM t WHERE k IN (0, 21) ORDER BY k"
    )
    theirs, ours = (dict(zip(CONSTANT, row, strict=True)) for row in found)
    assert ours == theirs


def test_the_time_is_one_for_a_whole_write(lake):
    create(
        lake,
        [
            "TIMESTAMPTZ DEFAULT now()",
            "TIMESTAMP DEFAULT current_timestamp",
            "DATE DEFAULT current_date",
            "TIME DEFAULT localtime",
            "TIMESTAMP DEFAULT now() + INTERVAL 1 DAY",
        ],
    )
    table = lake.table()
    before = dt.datetime.now(dt.UTC)
    table.append({"k": list(range(70_000))})
    after = dt.datetime.now(dt.UTC)
    ((plain, *others),) = lake.sql("SELECT DISTINCT c0::TIMESTAMP, c1, c2, c3, c4 FROM t")
    assert before <= plain.replace(tzinfo=dt.UTC) <= after
    assert others == [plain, plain.date(), plain.time(), plain + dt.timedelta(days=1)]


def test_random_defaults_differ_from_row_to_row(lake):
    create(
        lake,
        [
            "UUID DEFAULT uuid()",
            "VARCHAR DEFAULT gen_random_uuid()",
            "UUID DEFAULT uuidv7()",
            "DOUBLE DEFAULT random()",
        ],
    )
    table = lake.table()
    table.append({"k": list(range(50))})
    table.merge({"k": list(range(50, 100))}, on="k")
    first, text, seventh, numbers = zip(*lake.sql("SELECT c0, c1, c2, c3 FROM t"), strict=True)
    fourth = {*first, *map(uuid.UUID, text)}
    assert len(fourth) == 200 and {each.version for each in fourth} == {4}
    assert len(set(seventh)) == 100 and {each.version for each in seventh} == {7}
    assert len(set(numbers)) == 100 and all(0 <= each < 1 for each in numbers)


@pytest.mark.parametrize(
    ("column", "named"),
    [
        ("VARCHAR DEFAULT current_user", "current_user"),
        ("VARCHAR DEFAULT md5('a')", "md5"),
        ("TIMESTAMP DEFAULT (now() AT TIME ZONE 'CET')", "UTC"),
        ("TINYINT DEFAULT 100 + 100", "200"),
    ],
    ids=range(4),
)
def test_other_defaults_are_refused_only_when_needed(lake, column, named):
    create(lake, [column])
    table = lake.table()
    with pytest.raises(ss.SchemaError, match=f'"c0".*{named}'):
        table.append({"k": [1]})
    table.append({"k": [1], "c0": [None]})
    table.merge({"k": [1]}, on="k")
    assert table.scan().count() == 1
