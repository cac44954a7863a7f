"""A purge leaves no byte of its rows under the lake, and changes nothing else."""

import contextlib
import json
import multiprocessing
import resource
import shutil
import sqlite3
import uuid

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from our_lake import NOW, made_by_us, rows, stored

import skipstone as ss
import support

# The greatest and the least of their columns, so that every bound is one of them.
NAME, EARLIER, NUMBER = "zzsecretname", "aasecretpast", 987_654_321_987
TRACES = [b"zzsecret", b"aasecret", str(NUMBER).encode(), NUMBER.to_bytes(8, "little")]
WHERE = f"name = '{NAME}'"


def people(*keys):
    return {
        "k": [NUMBER if k == 0 else k for k in keys],
        "name": [NAME if k == 0 else f"name {k}" for k in keys],
    }


def traces(folder):
    """The paths that hold a value: in their names, their bytes, or what those decode to."""
    found = []
    for path in folder.rglob("*"):
        content = bytes(path) + (path.read_bytes() if path.is_file() else b"")
        if path.suffix == ".parquet":
            with contextlib.suppress(pa.ArrowInvalid):
                content += repr(pq.ParquetFile(path).read().to_pydict()).encode()
        if any(trace in content for trace in TRACES):
            found.append(path)
    return found


def every_snapshot(duck, first):
    lake = duck.open()
    snapshots = [s for s in lake.snapshots()["snapshot_id"].to_pylist() if s >= first]
    return {
        s: rows(table := lake.table("t", snapshot=s), "rowid", "snapshot_id", *table.schema.names)
        for s in snapshots
    }


def test_every_place_that_a_value_can_rest(any_lake):
    duck = any_lake
    duck.sql("CREATE TABLE t (k BIGINT, name VARCHAR)")
    first = duck.newest()
    duck.sql(f"INSERT INTO t VALUES (1, 'name 1'), ({NUMBER}, '{EARLIER}')")
    duck.sql(f"UPDATE t SET name = '{NAME}' WHERE k = {NUMBER}")
    duck.release()
    table = duck.table()
    table.append(people(2, 0, 3, 4))
    table.append(people(0, 5))
    table.delete("k = 3")
    table.create_index("name")
    table.create_index("k", kind="bloom")
    table.compact()
    table.append(people(6, 0, *range(7, 30)))
    table.append(people(0))
    table.delete(f"k = {NUMBER} AND rowid > 30")
    duck.sql(f"DELETE FROM t WHERE k = 8; INSERT INTO t VALUES ({NUMBER}, '{NAME}'), (30, 'b')")
    duck.sql("ALTER TABLE t ADD COLUMN later INTEGER DEFAULT 7")
    table = duck.table()
    ss.Graph([ss.Nodes("N", table, key="name", distinct="name")]).save_index()
    before = every_snapshot(duck, first)
    assert {path.suffix for path in traces(duck.folder)} >= {".parquet", ".seg", ".adj"}

    result = table.purge(WHERE)

    assert (result.rows_purged, result.snapshot_id) == (6, table.snapshot_id)
    assert traces(duck.folder) == []
    kept = {s: [row for row in found if row[2] != NUMBER] for s, found in before.items()}
    assert every_snapshot(duck, first) == kept | {result.snapshot_id: kept[max(kept)]}
    assert table.take([0])["k"].to_pylist() == [1]
    assert len(table.changes(result.snapshot_id).to_arrow()) == 0
    assert all(index.files_covered == index.files_total for index in table.indexes())
    if "postgres" in duck.address:
        [beyond] = result.unreached
        assert "write-ahead log" in beyond
    else:
        assert result.unreached == []
    for snapshot, found in kept.items():
        counted = duck.values(f"SELECT count(*) FROM t AT (VERSION => {snapshot})")
        assert counted == [len(found)]
    duck.sql("INSERT INTO t SELECT range, 'new', 1 FROM range(100, 150); DELETE FROM t WHERE k = 9")
    assert duck.sql("SELECT min(k), max(k) FROM t WHERE k < 120") == [(1, 119)]
    duck.assert_reads()


def test_the_files_of_postgres_tables(postgres_lake):
    duck = postgres_lake
    table = made_by_us(duck).create_table("t", people(1, 0))
    duck.sql(f"INSERT INTO t VALUES ({NUMBER}, '{NAME}')")

    def holding():
        ask = "FROM postgres_query('__ducklake_metadata_l', '{}')".format
        duck.sql("CALL postgres_execute('__ducklake_metadata_l', 'CHECKPOINT')")
        return duck.values(
            ask(
                "SELECT relname::text FROM pg_class WHERE relname NOT LIKE ''pg\\_%'' AND "
                "pg_relation_filepath(oid) IS NOT NULL AND position(''zzsecret''::bytea IN "
                "pg_read_binary_file(pg_relation_filepath(oid))) > 0"
            )
        )

    assert len(holding()) == 3
    table.purge(WHERE)
    assert holding() == []


def test_a_catalog_with_a_write_ahead_log(lake, ours):
    table = ours.create_table("t", people(1))
    with contextlib.closing(sqlite3.connect(lake.folder / "lake.db")) as other:
        other.execute("PRAGMA journal_mode = WAL").fetchall()
        other.execute("SELECT * FROM ducklake_table").fetchall()
        table.append(people(2, 0))
        assert table.purge(WHERE).unreached == []
        found = support.run_python(  # Closing the file here would drop the connection's locks.
            """
            import pathlib, sys
            print([p for p in pathlib.Path(sys.argv[1]).glob("*.db*") if b"zzs" in p.read_bytes()])
            """,
            lake.folder,
        )
    assert "[]" in str(found)


def test_partitions_orphans_and_rows_that_expired_before(lake, ours):
    table = ours.create_table("t", people(1, 0), partition_by="name")
    [secret] = [path for path in stored(lake) if NAME in str(path)]
    shutil.copy(secret, secret.with_name(secret.name.replace("-7", "-6", 1)))
    table.delete(WHERE)
    ours.expire(older_than=NOW["older_than"])
    result = table.purge(WHERE)
    assert (result.rows_purged, len(result.files_deleted), result.unreached) == (0, 2, [])
    assert traces(lake.folder) == []
    assert rows(lake.assert_reads(), "k") == [(1,)]


def test_a_later_version_that_does_not_match_stays(lake, ours):
    table = ours.create_table("t", people(1, 0))
    table.update({"k": 2, "name": "anonymous"}, WHERE)
    assert table.purge(WHERE).rows_purged == 1
    assert rows(lake.assert_reads()) == [(0, 1, "name 1"), (1, 2, "anonymous")]
    assert traces(lake.folder) == []


def test_what_it_cannot_reach_is_reported(lake, ours, tmp_path_factory):
    outside = support.write(tmp_path_factory.mktemp("outside") / "a.parquet", people(1, 0))
    ours.create_table("t", people(0))
    ours.drop_table("t")
    table = ours.create_table("t", people(2))
    table.register_files(outside)
    stray = support.write(lake.folder / "data/main/t/export.parquet", people(0))
    unfinished = stray.with_name(f"ducklake-{uuid.uuid4()}.parquet")  # DuckDB may be writing it.
    unfinished.write_bytes(b"PAR1")
    unreached = "\n".join(table.purge(WHERE).unreached)
    for place in (outside, stray, unfinished, "another table has had"):
        assert str(place) in unreached
    assert rows(lake.assert_reads(), "k") == [(1,), (2,)]

    table.register_files(other := support.write(outside.with_name("b.parquet"), people(0)))
    table.purge(WHERE, delete_external=True)
    assert (outside.exists(), other.exists()) == (True, False)


def test_the_original_of_a_registered_file_is_reported_once_it_is_copied(ours, tmp_path):
    table = ours.create_table("t", {"x": [0.5]})
    copied = support.write(tmp_path / "integers.parquet", pa.table({"x": [1, 2]}))
    kept = support.write(tmp_path / "doubles.parquet", pa.table({"x": [3.5]}))
    table.register_files([copied, kept])
    assert [each.split(": ")[0] for each in table.purge("x = 1").unreached] == [str(copied)]
    copied.unlink()
    table.compact()
    table.delete("x = 3.5")
    ours.expire(**NOW)
    assert [each.split(": ")[0] for each in table.purge("x = 3.5").unreached] == [str(kept)]


def test_other_handles_cannot_bring_the_rows_back(lake, ours):
    table = ours.create_table("t", people(1, 0, 2))
    reader, writer = ours.table("t"), ours.table("t")
    assert len(rows(reader)) == 3
    table.purge(WHERE)
    assert rows(reader, "k") == [(1,), (2,)]
    with contextlib.suppress(ss.ConflictError):
        writer.update({"k": 9}, WHERE)
    assert traces(lake.folder) == []


def test_a_late_opener_cannot_commit_to_a_replaced_duckdb_catalog(duckdb_lake):
    duckdb_lake.sql("CREATE TABLE t AS SELECT 1 AS k")
    table, catalog = duckdb_lake.table(), duckdb_lake.folder / "lake.ducklake"
    with catalog.open("rb") as opened_before:
        assert table.purge("k = 1").unreached == []
        (seen := catalog.with_name("seen.ducklake")).write_bytes(opened_before.read())
    with pytest.raises(duckdb.IOException, match="not a valid"):
        duckdb_lake.duckdb.execute(f"ATTACH '{seen}' (TYPE duckdb)")
    catalog.with_name("backup").hardlink_to(catalog)
    assert "hard link" in table.purge("k = 1").unreached[0]
    assert duckdb_lake.values("SELECT count(*) FROM t") == [0]


def test_a_lake_that_has_no_files_yet(ours):
    table = ours.create_table("t", pa.table(people(1)).schema)
    assert table.purge(WHERE).unreached == []


def test_a_commit_id_and_refusals(ours, tmp_path):
    table = ours.create_table("t", people(1, 0))
    first = table.purge(WHERE, commit_id="erase-1", message="asked for")
    table.append(people(0))
    for dry_run in (True, False):
        again = table.purge(WHERE, commit_id="erase-1", dry_run=dry_run)
        assert (again.already_committed, again.snapshot_id) == (True, first.snapshot_id)
        assert (again.rows_purged, again.dry_run) == (0, dry_run)
    assert str(again).startswith(f"snapshot {first.snapshot_id} has this commit id; purged no")
    assert len(rows(table)) == 2
    with pytest.raises(ss.ArgumentError):
        table.purge("")
    with pytest.raises(ss.ArgumentError, match="only a table in a lake can be purged"):
        ss.open(support.write(tmp_path / "plain/a.parquet", people(0))).purge(WHERE)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_no_room_for_the_new_file(lake, ours):
    table = ours.create_table("t", people(*range(30_000)))
    before = stored(lake)

    def overfill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
        with pytest.raises(ss.FileError, match="cannot write it"):
            table.purge(WHERE)

    process = multiprocessing.get_context("fork").Process(target=overfill)
    process.start()
    process.join(support.PATIENCE_SECONDS)
    assert (process.exitcode, stored(lake), lake.table().scan(WHERE).count()) == (0, before, 1)


def test_the_command(cli, lake, ours):
    ours.create_table("t", people(1, 0))
    assert "give either --where" in cli("purge", lake.address, "t").err
    assert "purged 1 row" in cli("purge", lake.address, "t", "-w", WHERE).out
    assert json.loads(cli("purge", lake.address, "t", "--all", "--json").out)["rows_purged"] == 1


def test_a_dry_run_counts_and_changes_nothing(cli, lake, ours):
    table = ours.create_table("t", people(1, 0))
    table.append(people(2))
    table.append(people(0, 3))
    table.delete("rowid = 1")
    table.create_index("name")
    lake.sql(f"INSERT INTO t VALUES ({NUMBER}, '{NAME}')")
    lake.release()

    def contents():
        return {path: path.read_bytes() for path in lake.folder.rglob("*") if path.is_file()}

    before = contents()
    plan = table.purge(WHERE, dry_run=True)
    said = cli("purge", lake.address, "t", "-w", WHERE, "--dry-run").out
    assert contents() == before
    assert (
        said == f"dry run at snapshot {plan.snapshot_id}: would purge 3 rows, and rewrite 2 files\n"
    )
    done = table.purge(WHERE)
    assert (plan.rows_purged, plan.files_rewritten, plan.dry_run) == (3, 2, True)
    assert (done.rows_purged, done.files_rewritten, done.dry_run) == (3, 2, False)


@pytest.mark.parametrize("refreshes", [False, True])
def test_an_index_that_is_built_meanwhile(lake, ours, refreshes):
    other = ours.create_table("t", people(1, 0))
    builder = ours.table("t")
    if refreshes:
        builder.create_index("name", files=[])
    purged = []

    def purge_once_read(done, total):
        if done == total and not purged:
            assert ".seg" not in {path.suffix for path in traces(lake.folder)}
            purged.append(other.purge(WHERE).rows_purged)

    if refreshes:
        builder.refresh_indexes(progress=purge_once_read)
    else:
        builder.create_index("name", progress=purge_once_read)
    assert purged == [1]
    assert traces(lake.folder) == []
    assert [index.column for index in ours.table("t").indexes()] == ["name"]


@pytest.mark.parametrize("inlined", [False, True])
def test_a_graph_that_saves_its_index_too_late(lake, ours, tmp_path_factory, inlined):
    table = ours.create_table("t", people(1))
    if inlined:
        lake.sql(f"INSERT INTO t VALUES ({NUMBER}, '{NAME}')")
        lake.release()
    else:
        # A registered file outlives the purge, so the graph can still read it.
        outside = tmp_path_factory.mktemp("outside") / "people.parquet"
        pq.write_table(pa.table(people(0)), outside)
        table.register_files(outside)
    graph = ss.Graph([ss.Nodes("N", ours.table("t"), key="name", distinct="name")])
    ours.table("t").append(people(2))
    graph.save_index()
    assert ".adj" in {path.suffix for path in traces(lake.folder)}
    ours.table("t").purge(WHERE)
    graph.save_index()
    assert traces(lake.folder) == []
