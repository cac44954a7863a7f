"""Cuts the connection to PostgreSQL at each statement of each kind of write, in turn."""

import itertools
import re

import postgres_proxy
import pyarrow as pa
import pytest
from our_lake import NOW, made_by_us, rows

import skipstone as ss

WRITES = {
    "create": lambda lake, name, _: lake.create_table(f"{name}_new", {"k": [7]}),
    "drop": lambda lake, name, _: lake.drop_table(name),
    "alter": lambda lake, name, table: table.add_column("w", pa.int64()),
    "append": lambda lake, name, table: table.append({"k": [7], "v": [7]}),
    "delete": lambda lake, name, table: table.delete("k = 2"),
    "merge": lambda lake, name, table: table.merge({"k": [2, 7], "v": [0, 0]}, on="k"),
    "compact": lambda lake, name, table: table.compact(),
    "expire": lambda lake, name, _: lake.expire(**NOW, delete_orphans=True),
}


def contents(lake, name):
    """Of the tables `name` and `name_new`: the rows with their ids, and how many files."""
    tables = [lake.table(each) for each in lake.tables() if each.split(".")[-1].startswith(name)]
    return [(rows(table), len(table.files)) for table in tables]


def test_a_writer_sees_other_commits_whatever_the_server_prefers(postgres, postgres_lake):
    """With a frozen view it could not tell whether a commit whose answer was lost took effect."""
    table = made_by_us(postgres_lake).create_table("t", {"k": [1]})
    database = re.search(r"dbname=(\w+)", postgres_lake.address)[1]
    statements = (
        f"ALTER DATABASE {database} SET default_transaction_isolation = serializable; "
        "ALTER TABLE ducklake_snapshot ADD "
        "CHECK (current_setting('transaction_isolation') = 'read committed') NOT VALID"
    )
    postgres.run("psql", "--dbname", database, "--command", statements)
    table.append({"k": [2]})
    assert rows(table) == [(0, 1), (1, 2)]


@pytest.mark.filterwarnings("ignore::skipstone.SkipstoneWarning")
@pytest.mark.parametrize("kind", WRITES)
def test_a_write_that_loses_its_connection_is_whole_or_absent(postgres_lake, kind):
    direct = made_by_us(postgres_lake)
    names = (f"t{number:04d}" for number in itertools.count())

    def attempt(chances, lasting=False):
        """The contents before and after, the error, and whether a statement or a commit was cut."""
        name = next(names)
        direct.create_table(name, {"k": [1, 2, 3], "v": [1, 2, 3]}).update({"v": 9}, "k = 1")
        before, table, error = contents(direct, name), lake.table(name), None
        proxy.cut_after(chances, lasting)
        try:
            WRITES[kind](lake, name, table)
        except ss.CatalogError as caught:
            error = str(caught)
        cut = proxy.has_cut and ("commit" if proxy.cut_a_commit else "statement")
        proxy.mend()
        found = contents(direct, name)
        if found:
            direct.drop_table(name)
        direct.expire(**NOW)
        return before, found, error, cut

    with postgres_proxy.running(postgres_lake.address) as proxy:
        lake = ss.Lake(proxy.address)
        before, after, error, _ = attempt(None)
        assert error is None
        assert (before == after) == (kind == "expire")
        commits = 0
        for chances in itertools.count():
            for lasting in (False, True):
                _, found, error, cut = attempt(chances, lasting)
                if error is None:
                    assert found == after
                elif found != before:
                    assert found == after
                    assert "may have become" in error or "was created" in error
                if cut != "commit":
                    break
                commits += 1
            if not cut:
                break
    assert chances > 10
    assert commits >= 4
