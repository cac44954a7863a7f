"""Another writer commits between two of a call's catalog transactions, at each gap in turn."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
from our_lake import rows

import skipstone as ss
from skipstone import _extras


@pytest.fixture
def after_transaction(monkeypatch):
    """Arms `work` to run once, when so many more transactions on a DuckDB file have ended and
    another is about to begin.

    The list that it returns is empty until then.
    """
    locate = _extras.duckdb_library

    def arm(count, work):
        ended, done = itertools.count(), []

        def work_and_locate():
            if next(ended) == count:
                with ThreadPoolExecutor(1) as pool:
                    done.append(pool.submit(work).result())
            return locate()

        monkeypatch.setattr(_extras, "duckdb_library", work_and_locate)
        return done

    return arm


def conflicts(write, table):
    try:
        write(table)
    except ss.ConflictError:
        return True
    return False


def assert_conflicts_end_at_the_commit(refused):
    """One for each gap. In the last, the other writer came too late to do anything."""
    assert len(refused) > 3
    assert True in refused
    assert refused[-2:] == [False, False]


WRITES = {
    "compact": lambda table: table.compact(rewrite=True),
    "delete": lambda table: table.delete("k = 150"),
    "update": lambda table: table.update({"v": 1}, "k IN (30, 150)"),
}


@pytest.mark.parametrize("kind", WRITES)
def test_rows_that_duckdb_deletes_meanwhile_stay_deleted(duckdb_lake, after_transaction, kind):
    """Its second delete file of a data file takes the place, and the date, of the first."""
    duck = duckdb_lake

    def delete_more():
        duck.sql(f"DELETE FROM {name} WHERE k < 40")
        duck.release()

    refused = []
    for gap in itertools.count(1):
        name = f"t{gap}"
        duck.sql(f"CREATE TABLE {name} AS SELECT range AS k, 0 AS v FROM range(200)")
        duck.sql(f"DELETE FROM {name} WHERE k < 20")
        duck.release()
        table = ss.Lake(duck.address).table(name)
        done = after_transaction(gap, delete_more)
        refused.append(conflicts(WRITES[kind], table))
        after_transaction(-1, None)
        if not done:
            break
        table.refresh()
        if refused[-1]:
            assert rows(table, "rowid", "k", "v") == [(k, k, 0) for k in range(40, 200)]
            WRITES[kind](table)
        kept = [k for k in range(40, 200) if (kind, k) != ("delete", 150)]
        changed = 150 if kind == "update" else None
        assert rows(table, "rowid", "k", "v") == [(k, k, int(k == changed)) for k in kept]
    if kind == "delete":  # Its row is not among the other's.
        assert refused == [False] * max(4, len(refused))
    else:
        assert_conflicts_end_at_the_commit(refused)


@pytest.mark.parametrize("meanwhile", ["DELETE FROM {} WHERE k IN (1, 101)", "CHECKPOINT"])
def test_inlined_rows_that_change_during_a_compaction(duckdb_lake, after_transaction, meanwhile):
    duck = duckdb_lake

    def change():
        duck.sql(meanwhile.format(name) + f"; INSERT INTO {name} VALUES (103)")
        duck.release()

    refused = []
    for gap in itertools.count(1):
        name = f"t{gap}"
        duck.sql(f"CREATE TABLE {name} AS SELECT range AS k FROM range(100)")
        duck.sql(f"INSERT INTO {name} VALUES (100), (101), (102); DELETE FROM {name} WHERE k = 0")
        before = duck.newest()
        table = duck.table(name)
        done = after_transaction(gap, change)
        refused.append(conflicts(ss.Table.compact, table))
        after_transaction(-1, None)
        if not done:
            break
        gone = (1, 101) if "DELETE" in meanwhile else ()
        assert rows(duck.assert_reads(name), "k") == [(k,) for k in range(1, 104) if k not in gone]
        assert duck.table(name, snapshot=before).scan().count() == 102
    assert_conflicts_end_at_the_commit(refused)
