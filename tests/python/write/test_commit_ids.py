"""A write whose commit id has landed does nothing, and every write takes a message."""

import contextlib
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from our_lake import NOW, made_by_us, rows, stored

import skipstone as ss
import support

ROW = {"k": [9], "v": [9]}
WRITES = {
    "append": lambda t, **how: t.append(ROW, **how),
    "overwrite": lambda t, **how: t.overwrite(ROW, "k > 1", **how),
    "register": lambda t, **how: t.register_files(t.outside, **how),
    "delete": lambda t, **how: t.delete("k = 1", **how),
    "update": lambda t, **how: t.update({"v": ss.sql("v + 1")}, "true", **how),
    "merge": lambda t, **how: t.merge(ROW, on="k", **how),
    "restore": lambda t, **how: t.restore(1, **how),
    "compact": lambda t, **how: t.compact(**how),
    "add": lambda t, **how: t.add_column("w", pa.int8(), **how),
    "rename": lambda t, **how: t.rename_column("v", "w", **how),
    "drop": lambda t, **how: t.drop_column("v", **how),
}


@pytest.fixture
def handle(ours, tmp_path):
    """Gives a new handle on a table of two files."""
    ours.create_table("t", {"k": [1], "v": [1]}).append({"k": [2], "v": [2]})
    outside = support.write(tmp_path / "outside.parquet", ROW)

    def new():
        table = ours.table("t")
        table.outside = outside
        return table

    return new


@pytest.mark.parametrize("verb", WRITES)
def test_racing_twins_land_once_and_a_repeat_outlasts_expiry(lake, ours, handle, verb):
    twins = [handle() for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda t: WRITES[verb](t, commit_id="it's", message="ß"), twins))
    assert sorted(each.already_committed for each in results) == [False, True, True, True]
    assert {each.snapshot_id for each in results} == {t.snapshot_id for t in twins} == {3}
    last = ours.snapshots().to_pylist()[-1]
    assert (last["snapshot_id"], last["commit_message"]) == (3, "ß")
    assert last["commit_extra_info"] == "commit_id=it's"

    handle().append({"k": [1]})
    ours.expire(**NOW)
    assert set(map(str, stored(lake))) >= {f for f in handle().files if "outside" not in f}
    assert not ours.expire(**NOW, delete_orphans=True).files_deleted
    before = rows(handle())
    again = WRITES[verb](handle(), commit_id="it's")
    assert str(again) == "snapshot 3 has this commit id; nothing was written"
    assert (rows(handle()), handle().snapshot_id) == (before, 4)


def test_an_id_belongs_to_one_table(shared_lake):
    ours = made_by_us(shared_lake)
    tables = [ours.create_table(name, {"k": [0]}) for name in "ab"]
    assert [t.append({"k": [1]}, commit_id="job").rows_inserted for t in tables] == [1, 1]
    assert [t.find_commit("job") for t in tables] == [3, 4]
    assert tables[0].find_commit("other") is None
    shared_lake.sql("INSERT INTO a VALUES (2); CHECKPOINT")
    assert tables[0].append({"k": [1]}, commit_id="job").already_committed


def test_a_write_that_changed_nothing_has_landed_too(ours):
    table = ours.create_table("t", {"k": [1]})
    assert not table.delete("k = 2", commit_id="job").already_committed
    table.append({"k": [2]})
    assert table.delete("k = 2", commit_id="job").already_committed
    assert rows(table, "k") == [(1,), (2,)]


def test_a_failed_write_has_not_landed(ours):
    table = ours.create_table("t", {"k": [1]})
    with pytest.raises(ss.SchemaError):
        table.append({"k": ["x"]}, commit_id="job")
    assert table.append({"k": [2]}, commit_id="job").rows_inserted == 1


def test_a_repeat_neither_makes_nor_drops_a_second_table(ours):
    for _ in range(2):
        assert rows(ours.create_table("t", {"k": [1]}, commit_id="make"), "k") == [(1,)]
    assert ours.drop_table("t", commit_id="drop") == 2
    ours.create_table("t", {"k": [2]})
    assert ours.drop_table("t", commit_id="drop") == 2
    assert ours.tables() == ["t"]


def test_a_creation_has_landed_whatever_became_of_its_table(shared_lake):
    ours = made_by_us(shared_lake)

    def create(name="staging"):
        return ours.create_table(name, {"k": [1]}, commit_id="job")

    create().rename("live")
    ours.table("live").append({"k": [2]})
    ours.expire(**NOW)
    assert (rows(create(), "k"), ours.tables()) == ([(1,), (2,)], ["live"])
    create("other")
    ours.table("live").rename("staging")
    ours.drop_table("staging", commit_id="drop")
    assert rows(create(), "k") == [(1,), (2,)]
    ours.expire(**NOW)
    with pytest.raises(ss.SnapshotExpired, match="nothing was written"):
        create()
    assert ours.tables() == ["other"]


@pytest.mark.parametrize("bad", ["", "a\0b", "x" * 1025, "\udcff", 7])
def test_what_cannot_be_an_id(ours, bad):
    with pytest.raises(ss.ArgumentError, match="commit_id"):
        ours.create_table("t", {"k": [1]}).append({"k": [2]}, commit_id=bad)


@pytest.mark.parametrize("verb", ["append", "delete", "compact", "rename"])
def test_a_lake_that_requires_messages(lake, ours, handle, verb):
    lake.sql("CALL l.set_option('require_commit_message', true)")
    files = stored(lake)
    with pytest.raises(ss.ArgumentError, match="without a message"):
        WRITES[verb](handle())
    assert stored(lake) == files
    WRITES[verb](handle(), message="why")
    assert lake.values("SELECT commit_message FROM l.snapshots() WHERE snapshot_id = 3") == ["why"]


def test_the_stored_ids_and_tags_of_version_1(tmp_path):
    """tests/data/commits_and_tags_v1/README.md says how this lake was made."""
    dump = (support.CHECKOUT / "tests/data/commits_and_tags_v1/catalog.sql").read_text()
    with contextlib.closing(sqlite3.connect(tmp_path / "lake.db", isolation_level=None)) as catalog:
        catalog.executescript(dump)
        with contextlib.chdir(tmp_path):
            lake = ss.Lake("ducklake:sqlite:lake.db")
        assert lake.tags() == {"first": 1, "größe": 2}
        assert lake.table("t").append({"k": [1]}, commit_id="job-17").snapshot_id == 2
        assert lake.drop_table("gone", commit_id="tidy") == 4
        assert lake.expire(**NOW).snapshots == [0, 3]

        catalog.executescript(
            "UPDATE skipstone_tag SET format_version = 2;"
            "UPDATE skipstone_commit SET format_version = 2"
        )
    for call in (lake.expire, lambda: lake.table("t").append({"k": [1]}, commit_id="job-17")):
        with pytest.raises(ss.CatalogError, match="version 2"):
            call()
