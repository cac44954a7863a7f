"""DuckDB runs random histories, and Skipstone must read what DuckDB reads at every snapshot."""

import functools
import os

import pytest

from duck_lake import META
from random_history import History

# For a longer run, set this to a range of seeds, such as 100-200.
FIRST_SEED, LAST_SEED = map(int, os.environ.get("SKIPSTONE_LAKE_SEEDS", "0-1").split("-"))
VERSION = "rowid, snapshot_id, id, k, p.a"
FEED = ["snapshot_id", "rowid", "change_type", "id", "k"]


def column_types(lake, plain):
    return {row[0]: row[1] for row in lake.duckdb.execute(f"DESCRIBE {plain}").fetchall()}


def check_filters(history, plain, scan, meta, filters):
    lake = history.lake
    types = column_types(lake, plain)
    for _ in range(filters):
        where = history.filter(types, meta)
        query = f"SELECT id FROM {plain} WHERE {where} ORDER BY 1"
        expected = [row[0] for row in lake.duckdb.execute(query).fetchall()]
        assert sorted(scan(where, columns=["id"]).to_arrow()["id"].to_pylist()) == expected, where
        assert scan(where).count() == len(expected), where
        limited = scan(where, columns=["id"], limit=7).to_arrow()["id"].to_pylist()
        assert len(limited) == min(7, len(expected)), where
        assert set(limited) <= set(expected), where


def check_snapshot(history, table, plain):
    lake = history.lake
    columns = META + table.schema.names
    rows = table.scan(columns=columns).to_arrow()
    lake.assert_same(rows, f"FROM {plain}")
    assert table.scan().count() == len(rows)

    live = set(rows["rowid"].to_pylist())
    wanted = history.random.sample(range(2 * history.ids), history.ids)
    taken = table.take(wanted, columns=columns, missing="skip")
    assert taken["rowid"].to_pylist() == [each for each in wanted if each in live]
    lake.assert_same(taken, f"FROM {plain} WHERE list_contains({wanted}, rowid)")

    names = history.random.choices(table.files or ["none"], k=2)
    meta = {
        "snapshot_id": [str(history.random.randint(0, table.snapshot_id)) for _ in range(2)],
        "filename": [f"'{name}'" for name in names],
    }
    check_filters(history, plain, table.scan, meta, filters=3)


def implied_changes(lake, start, end):
    """The feed that DuckDB's own snapshots imply, for the columns that never change."""
    steps = " UNION ALL ".join(
        f"""SELECT {each} AS at_snapshot, new, * EXCLUDE (new, snapshot_id) FROM (
                (SELECT true AS new, {VERSION} FROM memory.at{each}
                 EXCEPT ALL SELECT true, {VERSION} FROM memory.at{each - 1})
                UNION ALL
                (SELECT false, {VERSION} FROM memory.at{each - 1}
                 EXCEPT ALL SELECT false, {VERSION} FROM memory.at{each}))"""
        for each in range(start, end + 1)
    )
    query = f"""
        SELECT at_snapshot AS snapshot_id, rowid,
            CASE WHEN min(new) OVER row < max(new) OVER row
                THEN if(new, 'update_postimage', 'update_preimage')
                ELSE if(new, 'insert', 'delete') END AS change_type, id, k, {{a: a}} AS p
        FROM ({steps}) WINDOW row AS (PARTITION BY at_snapshot, rowid)"""
    return lake.copy(f"implied{start}_{end}", query)


def check_changes(history, table, start, end, implied, duckdbs):
    lake = history.lake
    rows = table.changes(start, end).to_arrow()
    kept = f"SELECT {', '.join(FEED)}"
    lake.assert_same(rows.select(FEED), f"{kept} FROM {implied}")
    # DuckDB 1.5.5's feed drops and repeats rows, as when a file with inlined deletes ends. Where it
    # agrees with the snapshots, it is the oracle for the other columns too.
    is_right = lake.as_text(f"{kept} FROM {duckdbs}") == lake.as_text(f"{kept} FROM {implied}")
    if is_right:
        lake.assert_same(rows, f"FROM {duckdbs}")
    meta = {
        "snapshot_id": [str(history.random.randint(start, end)) for _ in range(2)],
        "change_type": ["'insert'", "'update_preimage'"],
    }
    scan = functools.partial(table.changes, start, end)
    check_filters(history, duckdbs if is_right else implied, scan, meta, filters=8)


def check_lake(history):
    lake = history.lake
    snapshots = history.snapshots()
    plains = {each: history.rows_at(each) for each in snapshots}
    ranges = [sorted(history.random.choices(snapshots[1:], k=2)) for _ in snapshots[1:3]]
    feeds = [
        (
            start,
            end,
            implied_changes(lake, start, end),
            lake.copy(f"feed{start}_{end}", f"FROM l.table_changes('t', {start}, {end})"),
        )
        for start, end in ranges
    ]
    ours = lake.open()
    for snapshot, plain in plains.items():
        check_snapshot(history, ours.table("t", snapshot=snapshot), plain)
    for feed in feeds:
        check_changes(history, ours.table("t"), *feed)


@pytest.mark.parametrize("seed", range(FIRST_SEED, LAST_SEED + 1))
def test_random_history(any_lake, seed, request):
    history = History(any_lake, f"{request.node.callspec.params['any_lake']} {seed}")
    try:
        for _ in range(2):
            for _ in range(18):
                history.step()
            check_lake(history)
            # The second round meets recorded files, new ones, and records of files that are gone.
            any_lake.table().create_index("rowid")
            any_lake.sql("CALL l.set_option('auto_compact', true, table_name => 't')")
    finally:
        print(*history.log, sep=";\n")
