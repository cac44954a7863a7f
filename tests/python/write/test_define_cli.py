"""The commands that make and drop tables and columns."""

import json

import pytest


@pytest.fixture
def run(cli, lake, ours):
    return lambda command, *args: cli(command, lake.address, "t", *args)


def columns(run):
    return {each["name"]: each["type"] for each in json.loads(run("info", "--json").out)["columns"]}


def test_a_table_from_creation_to_drop(lake, run, tmp_path):
    layout = ["--partition-by", "year(day)", "--sort-by", "id DESC", "--not-null", "ID"]
    made = run("create-table", "id:bigint", "day:date", "price:decimal(10, 2)", *layout)
    assert made.out == "snapshot 1: created t with 3 columns\n"
    rows = tmp_path / "rows.csv"
    rows.write_text("id,day,price\n1,2026-01-02,1.5\n2,2026-03-04,2\n3,2025-05-06,\n")
    assert "inserted 3 rows, added 2 files" in run("load", rows).out
    assert run("scan", "-w", "day >= '2026-01-01'", "-c", "id", "--ordered").out == "id\n2\n1\n"
    assert "NOT NULL" in run("update", "--set-null", "id", "--all").err

    assert run("add-column", "n:int32", "--default", "7").out == "snapshot 3: added the column n\n"
    assert run("rename-column", "price", "cost").code == 0
    assert "partitioned" in run("drop-column", "day").err
    assert run("scan", "-w", "id = 1").out == "id,day,cost,n\n1,2026-01-02,1.50,7\n"
    assert run("drop-column", "cost").out == "snapshot 5: dropped the column cost\n"
    assert lake.assert_reads().schema.names == ["id", "day", "n"]

    assert run("drop-table").out == "snapshot 6: dropped t\n"
    assert (run("count").code, run("count", "--snapshot", 5).out) == (3, "3\n")


def test_the_types_that_info_prints_can_be_given_back(lake, run):
    given = {
        "UINT8": "UTINYINT",
        "int8": "TINYINT",
        "int": "INTEGER",
        "float": "FLOAT",
        "double": "DOUBLE",
        "bool": "BOOLEAN",
        "text": "VARCHAR",
        "blob": "BLOB",
        "uuid": "UUID",
        "json": "JSON",
        "date": "DATE",
        "time": "TIME",
        "timestamp[ns]": "TIMESTAMP_NS",
        "timestamptz": "TIMESTAMP WITH TIME ZONE",
        "list<list<decimal(30,4)>>": "DECIMAL(30,4)[][]",
        "map<string, timestamptz>": "MAP(VARCHAR, TIMESTAMP WITH TIME ZONE)",
        "struct<a b:int16,c:list<date>>": 'STRUCT("a b" SMALLINT, c DATE[])',
    }
    assert run("create-table", *(f'"{kind}":{kind}' for kind in given)).code == 0
    assert {row[0]: row[1] for row in lake.sql("DESCRIBE t")} == given
    printed = columns(run)
    run("drop-table")
    assert run("create-table", *(f'"{name}":{kind}' for name, kind in printed.items())).err == ""
    assert columns(run) == printed


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["id"], "NAME:TYPE"),
        (["id:strng"], 'did you mean "string"'),
        (["id:decimal"], "decimal(P,S)"),
        (["id:decimal(39,0)"], "38"),
        (["id:map<int8>"], "not a type"),
        (["id:list<int8"], "not a type"),
        (["id:" + "list<" * 2000 + "int8" + ">" * 2000], "nested too deeply"),
        (["id:int8", "ID:int8"], "ID"),
        (["id:int8", "--not-null", "other"], "none of the columns"),
        (["id:int8", "--sort-by", "other"], "other"),
        (["id:int8", "--partition-by", "year(id)"], "id"),
    ],
)
def test_a_bad_definition_makes_no_table(ours, run, args, message):
    result = run("create-table", *args)
    assert (result.code, ours.tables()) == (2, [])
    assert message in result.err


def test_bad_changes_change_nothing(ours, run):
    run("create-table", "id:int8", "other:int8")
    for args, message in [
        (["create-table", "id:int8"], "taken"),
        (["add-column", "id:int8"], "id"),
        (["add-column", "n:int8", "--default", "300"], "300"),
        (["rename-column", "id", "other"], "other"),
        (["drop-column", "absent"], "absent"),
    ]:
        result = run(*args)
        assert result.code == 2
        assert message in result.err
    assert len(ours.snapshots()) == 2
