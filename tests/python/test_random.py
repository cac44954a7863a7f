"""Random tables, layouts and filters, against engines that filter a copy in memory.

SKIPSTONE_SEEDS=5000 runs more. The seed in a failed test's name repeats it.
"""

import os
import pickle
import random

import pyarrow as pa
import pytest

import random_filters
import random_tables
import skipstone as ss
from support import DECODERS, assert_same, assert_tuned, connect

SEEDS = range(int(os.environ.get("SKIPSTONE_SEEDS", "150")))


@pytest.fixture(scope="module")
def duck():
    with connect() as connection:
        # Without the optimizer DuckDB tests every row, and uses no statistics of its own.
        connection.execute("PRAGMA disable_optimizer")
        yield connection


def rows_at(data, positions):
    return data.take(pa.array(positions, pa.int64()))


def check_filter(rng, table, data, where, expected):
    print(where)  # Shown when the test fails.
    columns = rng.sample(data.schema.names, rng.randint(1, data.num_columns))
    options = {"decoder": rng.choice([*DECODERS, "tuned"]), "skip": rng.random() < 0.9}
    print(columns, options)
    scan = table.scan(where, columns=columns, ordered=True, **options)
    assert_same(scan.to_arrow(), rows_at(data.select(columns), expected))
    assert scan.count() == len(expected)

    limit = rng.choice([1, 5, len(expected) // 2, len(expected) + 1])
    some = table.scan(where, columns=["rowid"], limit=limit, **options).to_arrow()[0].to_pylist()
    assert len(set(some)) == len(some) == min(limit, len(expected))
    assert set(some) <= set(expected)
    first = table.scan(where, columns=["id"], limit=limit, ordered=True, **options).to_arrow()
    assert first["id"].to_pylist() == expected[:limit]

    found = []
    for task in table.scan(where, columns=["id"], **options).plan(task_bytes=2000):
        part = pickle.loads(pickle.dumps(task)).read()["id"].to_pylist()
        assert task.num_rows in (None, len(part))
        found += part
    assert sorted(found) == expected


@pytest.mark.parametrize("seed", SEEDS)
def test_sql_filters_agree_with_duckdb(seed, tmp_path, duck):
    rng = random.Random(seed)
    made = random_tables.make(rng, tmp_path)
    duck.register("source", made.filterable)
    duck.execute("CREATE OR REPLACE TABLE copy AS SELECT * FROM source")
    table = ss.open(tmp_path)
    for _ in range(8):
        where = random_filters.sql(rng, made.kinds)
        rows = duck.execute(f"SELECT id FROM copy WHERE {where} ORDER BY id").fetchall()
        check_filter(rng, table, made.data, where, [row[0] for row in rows])
    assert table.scan(where).verify().ok


@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 2])
def test_arrow_expressions_agree_with_arrow(seed, tmp_path):
    rng = random.Random(f"expressions {seed}")
    made = random_tables.make(rng, tmp_path)
    table = ss.open(tmp_path)
    for _ in range(8):
        where = random_filters.expression(rng, made.kinds)
        expected = sorted(made.filterable.filter(where)["id"].to_pylist())
        check_filter(rng, table, made.data, where, expected)


@pytest.mark.parametrize("seed", SEEDS)
def test_takes_agree_with_arrow(seed, tmp_path):
    rng = random.Random(f"takes {seed}")
    data = random_tables.make(rng, tmp_path).data
    table = ss.open(tmp_path)
    assert_same(table.scan(ordered=True).to_arrow(), data)
    assert_tuned(table)
    rows = range(data.num_rows)
    for count in (0, 1, 5, 200, 3000) if rows else (0,):
        wanted = rng.choices(rows, k=count)
        for decoder in DECODERS:
            assert_same(table.take(wanted, decoder=decoder), rows_at(data, wanted))

    wanted = [*rng.choices(range(-3, data.num_rows + 3), k=20), data.num_rows, -1]
    known = [row if row in rows else None for row in wanted]
    assert_same(table.take(wanted, missing="null"), rows_at(data, known))
    present = [row for row in wanted if row in rows]
    assert_same(table.take(wanted, missing="skip"), rows_at(data, present))
