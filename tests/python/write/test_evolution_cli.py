"""Vectors, computed columns and changes of a table's definition, on the command line."""

import pyarrow as pa
import pytest
from our_lake import rows

import skipstone as ss


@pytest.fixture
def run(lake, ours, cli):
    def run(command, *args, table="t", fails=False):
        done = cli(command, lake.address, table, *args)
        assert (done.code != 0) == fails, done.err
        return done.err

    run("create-table", "k:int32", "v:float32[2]", "s:struct<a:int8>")
    return run


def test_loading_vectors(lake, run, tmp_path):
    (tmp_path / "good.json").write_text('{"k": 1, "v": [0.1, 2]}\n{"k": 2, "v": null}\n')
    (tmp_path / "bad.json").write_text('{"k": 3, "v": [1, 2]}\n{"k": 4, "v": [1]}\n')
    run("load", tmp_path / "good.json")
    assert "a vector has the length 1" in run("load", tmp_path / "bad.json", fails=True)
    run("update", "--set", "v=[3, 4]", "--where", "k = 2")
    assert rows(lake.table(), "k", "v") == [(1, [pytest.approx(0.1), 2]), (2, [3, 4])]


@pytest.mark.parametrize("how", [[], ["--merge-on", "k"]])
def test_loading_new_columns(lake, run, tmp_path, how):
    path = tmp_path / "rows.json"
    path.write_text('{"k": 1, "S": {"A": 1, "b": "x", "c": null}, "n": 1.5, "empty": null}\n')
    run("load", path, *how, fails=True)
    run("load", path, *how, "--new-columns", "add")
    assert lake.assert_reads().scan().to_arrow().to_pylist() == [
        {"k": 1, "v": None, "s": {"a": 1, "b": "x", "c": None}, "n": 1.5, "empty": None}
    ]


def test_changing_a_table(lake, run):
    lake.table().append({"k": [1, 2]})
    run("add-column", "twice:int64", "--value", "2 * k")
    run("widen-column", "k:int64")
    assert "cannot be widened" in run("widen-column", "k:int8", fails=True)
    run("set-partitioning", "twice")
    run("set-sorting", "k DESC")
    assert "--none" in run("set-sorting", fails=True)
    run("rename-table", "u")
    table = lake.table("u")
    assert table.append({"k": [3, 4], "twice": [0, 0]}).files_added == 1
    assert "twice=0" in table.files[-1]
    assert table.schema.field("k").type == pa.int64()
    assert rows(table, "rowid", "k", "twice") == [(0, 1, 2), (1, 2, 4), (2, 4, 0), (3, 3, 0)]
    run("set-partitioning", "--none", table="u")
    assert lake.table("u").append({"k": [5, 6], "twice": [1, 2]}).files_added == 1


def test_a_job_that_builds_a_table_and_renames_it_can_be_repeated(cli, tmp_path):
    address, day = f"ducklake:sqlite:{tmp_path}/new.db", tmp_path / "day.csv"
    day.write_text("day,n\n3,1\n")
    load = ["load", address, "staging", day, "--overwrite", "-w", "day = $d", "--commit-id", "make"]
    rename = ["rename-table", address, "staging", "live", "--commit-id", "swap"]
    assert "does not match" in cli(*load, "-p", "d=4").err
    assert list(tmp_path.iterdir()) == [day]
    assert "1: created staging with 1 row" in cli(*load, "-p", "d=3").out
    assert "renamed" in cli(*rename).out
    for again in [*load, "-p", "d=3"], rename:
        assert "has this commit id" in cli(*again).out
    assert ss.Lake(address).tables() == ["live"]
