"""order_by with a limit: its answers against DuckDB's, and its savings by the counters."""

import math
import random

import pyarrow as pa
import pytest

import random_filters
import random_tables
import skipstone as ss
from support import assert_same, cold, connect, measured, write


@pytest.mark.parametrize("seed", range(100))
def test_random_orders_agree_with_duckdb(seed, tmp_path):
    rng = random.Random(f"order {seed}")
    made = random_tables.make(rng, tmp_path)
    table = ss.open(tmp_path)
    with connect() as duck:
        duck.execute("PRAGMA disable_optimizer")
        duck.register("source", made.filterable)
        duck.execute("CREATE TABLE copy AS SELECT * FROM source")
        for _ in range(6):
            names = rng.sample(list(made.kinds), rng.randint(1, min(2, len(made.kinds))))
            order = ", ".join(
                name + rng.choice(["", " ASC", " DESC"]) + rng.choice(["", " NULLS FIRST"])
                for name in names
            )
            where = random_filters.sql(rng, made.kinds, 1) if rng.random() < 0.5 else None
            limit = rng.choice([0, 1, 3, 40, None])
            print(where, order, limit)
            # Rows that tie have one rank, and any of them may be returned.
            ranked = duck.execute(
                f"SELECT id, rank() OVER (ORDER BY {order}) FROM copy WHERE {where or 'true'}"
            )
            ranks = dict(ranked.fetchall())
            rows = table.scan(
                where, order_by=order, limit=limit, skip=rng.random() < 0.9
            ).to_arrow()
            ids = rows["id"].to_pylist()
            assert [ranks[id] for id in ids] == sorted(ranks.values())[:limit]
            assert len(set(ids)) == len(ids)
            assert_same(rows, made.data.take(pa.array(ids, pa.int64())))


def test_the_latest_rows_come_from_few_pages(events):
    scan = cold(events).scan("bucket < 10", order_by="id DESC", limit=25, columns=["rowid", "text"])
    rows, stats = measured(scan)
    expected = [i for i in reversed(range(40_000)) if i % 100 < 10][:25]
    assert rows.to_pydict() == {"rowid": expected, "text": [f"event {i}" for i in expected]}
    assert stats.pages_read == 10 + 10 + 3  # One row group's filter and key, then the winners.
    assert scan.count() == 25


def test_files_that_cannot_win_are_not_opened(events):
    rows, stats = measured(cold(events).scan(order_by="part DESC, key", limit=3))
    assert rows["key"].to_pylist() == sorted(i * 7919 % 40_009 for i in range(36_000, 40_000))[:3]
    assert stats.data_files_opened == 1


def test_the_cutoff_skips_pages_of_later_row_groups(tmp_path):
    # Each file's greatest value is in its first page, and the files overlap.
    for number in range(8):
        values = [1000 + number, *range(999)]
        write(tmp_path / f"{number}", {"x": values}, max_rows_per_page=100, write_page_index=True)
    rows, stats = measured(cold(tmp_path).scan(order_by="x DESC", limit=8))
    assert rows["x"].to_pylist() == list(range(1007, 999, -1))
    assert stats.pages_read < 8 * 10 / 2


def test_nan_and_null_are_found_beyond_the_bounds(tmp_path):
    write(tmp_path / "0", {"x": [100.0, 200.0]})
    write(tmp_path / "1", {"x": [1.0, math.nan]})
    write(tmp_path / "2", {"x": [2.0, None]})

    def first(order):
        return repr(ss.open(tmp_path).scan(order_by=order, limit=2).to_arrow()["x"].to_pylist())

    assert first("x DESC") == "[nan, 200.0]"
    assert first("x DESC NULLS FIRST") == "[None, nan]"
    assert first("x") == "[1.0, 2.0]"


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"order_by": "idd"}, ss.SchemaError, '"id"'),
        ({"order_by": "id DOWN"}, ss.ArgumentError, "expected ASC, DESC"),
        ({"order_by": "id,"}, ss.ArgumentError, "expected a column"),
        ({"order_by": "1"}, ss.ArgumentError, "expected a column"),
        ({"order_by": "[id]"}, ss.ArgumentError, "has no order"),
        ({"order_by": "abss(id)"}, ss.ArgumentError, "abs"),
        ({"order_by": "id NULLS"}, ss.ArgumentError, "expected FIRST or LAST"),
        ({"order_by": ""}, ss.ArgumentError, "one or more columns"),
        ({"order_by": "id", "ordered": True}, ss.ArgumentError, "either order_by or ordered"),
    ],
)
def test_a_bad_order_is_refused(events, options, error, message):
    with pytest.raises(error, match=message):
        ss.open(events).scan(**options)


def test_a_sorted_scan_has_no_tasks(events):
    with pytest.raises(ss.ArgumentError, match="order_by"):
        ss.open(events).scan(order_by="id").plan()


def test_the_command_line_sorts(events, cli):
    result = cli("scan", events, "--order-by", "id desc", "-n", 2, "-c", "id", "-f", "jsonl")
    assert result.out.replace(" ", "") == '{"id":39999}\n{"id":39998}\n'
