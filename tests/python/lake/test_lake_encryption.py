"""Lakes that DuckDB has encrypted: its answers, damage, and where keys and values must not be."""

import base64
import logging
import pickle

import pyarrow as pa
import pytest

import skipstone as ss
from duck_lake import opened
from support import run_python

ROWS = """SELECT range AS id, 'secret ' || range AS text, range % 7 AS few, [range, NULL] AS list,
    MAP {{'k': range}} AS map, {{'a': range / 2}} AS struct FROM range({}, {})"""


def fill(lake):
    """Three files, the first of several row groups and with a delete file, and inlined changes."""
    lake.encrypt()
    lake.sql("CALL l.set_option('parquet_row_group_size', 2048)")
    lake.sql(f"CREATE TABLE t AS {ROWS.format(0, 6000)}")
    for first, end in ((6000, 6100), (6100, 6200), (6200, 6202)):
        lake.sql(f"INSERT INTO t {ROWS.format(first, end)}")
    lake.sql("DELETE FROM t WHERE id BETWEEN 100 AND 199; DELETE FROM t WHERE id = 6050")
    return lake


def keys_of(lake):
    rows = lake.edit(
        "SELECT encryption_key FROM ducklake_data_file UNION SELECT encryption_key FROM "
        "ducklake_delete_file"
    )
    return [form for (key,) in rows for form in (key.encode(), base64.b64decode(key))]


def test_it_reads_as_duckdb_does(any_lake):
    lake = fill(any_lake)
    assert {path.read_bytes()[-4:] for path in lake.folder.rglob("*.parquet")} == {b"PARE"}
    lake.sql("UPDATE t SET text = 'new' WHERE id % 100 = 1")
    table = lake.assert_reads()
    whole = table.scan(ordered=True).to_arrow()
    assert table.scan(ordered=True, decoder="libparquet").to_arrow() == whole
    assert table.take([5000, 3, 6101])["id"].to_pylist() == [5000, 3, 6101]
    assert lake.table(snapshot=2).scan("few >= 0").count() == 6100
    changes = table.changes(1, columns=["change_type"]).to_arrow()["change_type"].to_pylist()
    assert changes.count("delete") == 101
    lake.sql("CHECKPOINT")
    table = lake.assert_reads()
    assert table.scan("id = 6150").count() == 1


def test_it_skips_files_and_row_groups(lake):
    fill(lake)
    assert opened(lake.table().scan("id = 6150")) == (1, 0, 1)
    assert lake.table().scan("id = 3000").explain().rows_to_read == 2048


def test_a_handle_follows_duckdbs_compaction(lake):
    table = fill(lake).table()
    lake.sql("CALL ducklake_merge_adjacent_files('l')")
    lake.release()
    assert table.scan("id >= 6000", columns=["text"]).to_arrow().num_rows == 201
    table.refresh()
    assert table.take([6150])["id"].to_pylist() == [6150]


def test_pages_that_take_several_reads(lake):
    lake.encrypt()
    lake.sql("CREATE TABLE t AS SELECT range AS id, md5(range::TEXT) AS text FROM range(20000)")
    table = lake.assert_reads()
    assert [table.take([19999])["text"][0].as_py()] == lake.values("SELECT md5('19999')")


@pytest.mark.parametrize("kind", ["data", "delete"])
@pytest.mark.parametrize(
    ("key", "error"), [("A" * 22 + "==", ss.FileError), ("c2hvcnQ=", ss.CatalogError)]
)
def test_a_wrong_key_is_an_error_even_with_a_warm_cache(lake, kind, key, error):
    warm = fill(lake).open()
    warm.table("t").scan("id < 10").to_arrow()
    lake.edit(f"UPDATE ducklake_{kind}_file SET encryption_key = ?", key)
    table = warm.table("t") if kind == "data" else lake.table()
    with pytest.raises(error, match=r"\.parquet: .*key") as raised:
        table.scan("id < 10").to_arrow()
    assert key not in str(raised.value)


def test_any_changed_byte_is_an_error(lake):
    lake.encrypt()
    lake.sql("CREATE TABLE t AS SELECT range AS id, 'x' || range % 2 AS text FROM range(20)")
    (path,) = lake.folder.rglob("*.parquet")
    table, sound = lake.table(), path.read_bytes()
    for at in {*range(0, len(sound), 5), *range(len(sound) - 8, len(sound))}:
        path.write_bytes(sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :])
        with pytest.raises(ss.FileError, match=path.name):
            lake.table().scan().to_arrow()
    path.write_bytes(sound)
    assert table.scan().to_arrow().num_rows == 20


def test_keys_do_not_travel_and_a_worker_fetches_its_own(lake, caplog):
    caplog.set_level(logging.DEBUG, logger="skipstone")
    table = fill(lake).table()
    scan = table.scan("id % 2 = 0", columns=["id"])
    expected = scan.to_arrow().num_rows
    plan = scan.plan()
    travelling = pickle.dumps((table, list(plan)))
    shown = f"{scan.explain()} {table.info()} {plan} {list(plan)} {caplog.text}".encode()
    assert not [key for key in keys_of(lake) if key in travelling + shown]
    program = """
        import pickle, sys
        table, tasks = pickle.load(sys.stdin.buffer)
        print(sum(task.read().num_rows for task in tasks), len(table.take([0, 6150])))
    """
    assert run_python(program, stdin=travelling) == f"{expected} 2"


def test_nothing_is_stored_in_the_clear(lake):
    table = fill(lake).table()
    before = set((lake.folder / "data").rglob("*"))
    for kind in ("zonemap", "bloom"):
        with pytest.raises(ss.ArgumentError, match="encrypted"):
            table.create_index("text", kind=kind)
    for write in (
        lambda: table.append(pa.table({"id": [1]})),
        lambda: table.delete("id < 50"),
        table.compact,
    ):
        with pytest.raises(ss.ArgumentError, match="encrypted"):
            write()
    assert set((lake.folder / "data").rglob("*")) == before


@pytest.mark.parametrize("rows", [2, 100], ids=["inlined", "in a file"])
def test_a_graph_saves_no_keys_in_the_clear(lake, rows):
    lake.encrypt()
    lake.sql(f"CREATE TABLE t(id TEXT); INSERT INTO t SELECT 'key ' || range FROM range({rows})")
    graph = ss.Graph([ss.Nodes("N", lake.table())], [])
    with pytest.raises(ss.ArgumentError, match="encrypted"):
        graph.save_index()
    assert not list(lake.folder.rglob("*.adj"))
