"""Row ids that DuckDB gives to other rows, or to several, are never passed off as the old ones."""

import pickle

import pytest

import skipstone as ss

MERGE = "CALL ducklake_merge_adjacent_files('l');"
CLEAN_UP = "CALL ducklake_cleanup_old_files('l', cleanup_all => true);"
FLUSH = "CALL ducklake_flush_inlined_data('l');"


def insert(first, end):
    return f"INSERT INTO t SELECT range, 'old' FROM range({first}, {end});"


TWO_FILES = insert(0, 20) + insert(20, 40)
HISTORIES = {
    "sorted": TWO_FILES + "ALTER TABLE t SET SORTED BY (id DESC);",
    "updated": insert(0, 20) + "UPDATE t SET s = 'new';" + insert(20, 40),
    "inlined with a gap": insert(0, 20) + insert(20, 21) + insert(21, 40) + insert(40, 41),
    "inlined": TWO_FILES + insert(40, 42),
    "plain": TWO_FILES,
    "deleted from": TWO_FILES + insert(40, 60) + "DELETE FROM t WHERE id < 15;",
    "sorted, with a gap": TWO_FILES
    + insert(40, 60)
    + "DELETE FROM t WHERE id BETWEEN 20 AND 39; ALTER TABLE t SET SORTED BY (id DESC);",
}


def make(lake, history):
    lake.sql("CREATE TABLE t (id BIGINT, s VARCHAR);" + HISTORIES[history])
    return by_row_id(lake)


def by_row_id(lake):
    return dict(lake.sql("SELECT rowid, id FROM t"))


@pytest.mark.parametrize("has_read", [False, True])
@pytest.mark.parametrize("history", HISTORIES)
def test_a_handle_raises_just_if_its_ids_have_changed(lake, history, has_read):
    before = make(lake, history)
    table = lake.table()
    if has_read:
        assert table.take(list(before))["id"].to_pylist() == list(before.values())
    lake.sql(FLUSH + MERGE + CLEAN_UP)
    after = by_row_id(lake)
    assert after != before or history not in ("sorted", "updated")
    if after == before:
        assert table.take(list(before))["id"].to_pylist() == list(before.values())
        return
    for read in (lambda: table.take(list(before)), table.scan(columns=["rowid", "id"]).to_arrow):
        with pytest.raises(ss.RowIdError, match="refresh the table"):
            read()
    table.refresh()
    assert sorted(table.scan().to_arrow()["id"].to_pylist()) == sorted(before.values())


@pytest.mark.parametrize("history", ["sorted", "plain"])
def test_a_change_feed_raises_just_if_its_ids_have_changed(lake, history):
    before = make(lake, history)
    feed = lake.table().changes(0)
    lake.sql(MERGE + CLEAN_UP)
    if history == "plain":
        rows = feed.to_arrow().to_pylist()
        assert {row["rowid"]: row["id"] for row in rows} == before
        return
    for read in (feed.to_arrow, feed.plan):
        with pytest.raises(ss.RowIdError, match="DuckDB has merged"):
            read()


def test_a_second_merge_does_not_hide_the_first(lake):
    make(lake, "sorted")
    table = lake.table()
    lake.sql(MERGE + insert(40, 60) + "DELETE FROM t WHERE id >= 40;" + insert(60, 80))
    lake.sql(MERGE + CLEAN_UP)
    with pytest.raises(ss.RowIdError, match="DuckDB has merged"):
        table.take([0])


def test_a_write_does_not_slip_the_handle_new_ids(lake):
    make(lake, "sorted")
    table = lake.table()
    lake.sql(MERGE)
    lake.release()
    for key in (40, 41):
        table.append({"id": [key], "s": ["ours"]})
    assert table.scan("id >= 39").count() == 3
    for use in (
        lambda: table.take([0]),
        lambda: table.delete("rowid = 0"),
        lambda: pickle.loads(pickle.dumps(table)).take([0]),
    ):
        with pytest.raises(ss.RowIdError, match="DuckDB has merged"):
            use()
    table.refresh()
    assert table.take([0])["id"].to_pylist() == [39]


def test_our_own_compaction_of_a_sorted_table_keeps_a_handle_good(lake):
    before = make(lake, "sorted")
    table = lake.table()
    lake.table().compact()
    lake.sql(CLEAN_UP)
    assert table.take(list(before))["id"].to_pylist() == list(before.values())


def test_an_index_on_rowid_protects_the_ids(lake):
    before = make(lake, "sorted")
    lake.table().create_index("rowid")
    lake.sql("CHECKPOINT l;" + MERGE)
    assert by_row_id(lake) == before


@pytest.mark.parametrize("recorded", [0, 1, 2])
def test_an_id_of_two_rows_is_not_taken(lake, recorded):
    lake.sql(
        "CALL l.set_option('data_inlining_row_limit', 0); CREATE TABLE t (id BIGINT, s VARCHAR)"
    )
    for key in (1, 2):
        lake.sql(f"BEGIN; {insert(key, key + 1)} UPDATE t SET s = 'new' WHERE id = {key}; COMMIT")
        if key == recorded:
            lake.table().create_index("rowid")
    (shared,) = by_row_id(lake)
    with pytest.raises(ss.RowIdError, match=f"{shared} names more than one row"):
        lake.table().take([shared], missing="skip")
    assert lake.table().scan(f"rowid = {shared}").count() == 2
