"""Paths as people type them, things in the wrong place, and what a failure leaves behind."""

import os

import pytest

import skipstone as ss
from support import write


def tree(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


@pytest.mark.parametrize("as_uri", [False, True])
def test_every_path_may_be_at_home_or_a_uri(cli, tmp_path, monkeypatch, as_uri):
    home = tmp_path / "my home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(tmp_path)
    at = home.as_uri() if as_uri else "~"
    lake = f"ducklake:sqlite:{at}/lake.db"
    (home / "a.csv").write_text("k\n5\n6\n")
    write(home / "b.parquet", {"k": [7]})
    (home / "keys.json").write_text("[6]")
    (home / "graph.json").write_text(
        f'{{"lake": "{lake}", "nodes": [{{"label": "A", "key": "k", "table": "t"}},'
        f'{{"label": "B", "key": "k", "path": "{at}/b.parquet"}}]}}'
    )
    assert cli("load", lake, "t", f"{at}/a.csv").err == ""
    chosen = ["-w", "k IN $keys", "--param-json", f"keys=@{at}/keys.json", "-c", "rowid"]
    assert cli("scan", lake, "t", *chosen, "-o", f"{at}/ids.parquet").err == ""
    assert cli("take", lake, "t", "--ids", f"{at}/ids.parquet").out == "k\n6\n"
    assert cli("load", lake, "u", f"{at}/ids.parquet").err == ""
    result = cli("graph", f"{at}/graph.json", "MATCH (b:B) RETURN b.k AS k")
    assert (result.err, result.out) == ("", "k\n7\n")
    assert "is an input" in cli("scan", lake, "t", "-f", "csv", "-o", home / "lake.db").err
    assert os.listdir(tmp_path) == ["my home"]


@pytest.mark.parametrize(
    "args",
    [
        ["load", "absent.csv"],
        ["load", "absent.parquet"],
        ["load", "a.csv", "--register"],
        ["load", "a.csv", "--sort-by", "absent"],
        ["load", "a.csv", "--merge-on", "k", "--data-path", "elsewhere/data"],
        ["load", "half", "--partition-by", "k", "--memory", "16MiB"],
        ["create-table", "k:int8", "K:int8"],
    ],
)
def test_a_failure_leaves_nothing_behind(cli, tmp_path, monkeypatch, args):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("k\n1\n1\n")
    write(tmp_path / "half/0.parquet", {"k": [1] * 600_000})
    damaged = write(tmp_path / "half/1.parquet", {"k": [2]})
    damaged.write_bytes(b"PAR1" + b"\xff" * 12 + damaged.read_bytes()[16:])
    lake = "ducklake:sqlite:new/folder/lake.db"
    for _ in ("without a lake", "with one"):
        before = tree(tmp_path)
        assert cli(args[0], lake, "t", *args[1:]).code in (2, 3)
        assert tree(tmp_path) == before
        ss.Lake(lake, create=True)
    assert ss.Lake(lake).tables() == []


def test_things_in_the_wrong_place_are_called_what_they_are(cli, address, load, tmp_path):
    load("k\n1\n", name="a.csv")
    catalog, csv = tmp_path / "lake.db", tmp_path / "a.csv"
    for args, word in [
        (["scan", catalog], "catalog"),
        (["scan", catalog, "t"], "catalog"),
        (["take", catalog, "t", 0], "catalog"),
        (["scan", csv], "CSV"),
        (["load", address, "t", catalog], "catalog"),
        (["load", address, "t", address], "lake"),
        (["load", address, "u", csv, "--register"], "CSV"),
        (["load", csv, "t", csv], "CSV"),
        (["load", address, csv], "table"),
    ]:
        result = cli(*args, stdin=b"k\n2\n")
        assert result.code in (2, 3), args
        assert word in result.err, args
    assert (ss.Lake(address).tables(), csv.read_text()) == (["t"], "k\n1\n")


def test_a_moved_lake(cli, address, load, tmp_path):
    load("k\n1\n")
    there = ["--data-path", (tmp_path / "lake.db.files").rename(tmp_path / "there")]
    assert cli("scan", address, "t", *there).out == "k\n1\n"
    assert "moved" in load("k\n2\n", *there).err
    assert load("k\n2\n", *there, "--moved").err == ""
    assert cli("scan", address, "t", "--ordered").out == "k\n1\n2\n"


@pytest.mark.parametrize("name", ["parquet", "arrow", "arrows", "jsonl", "csv", "table"])
def test_saved_ids_are_refused_once_they_name_other_rows(cli, tmp_path, name):
    write(tmp_path / "b.parquet", {"k": [5, 6]})
    saved = cli("scan", tmp_path, "-w", "k = 6", "-c", "rowid", "-f", name).data
    assert cli("take", tmp_path, stdin=saved).out == "k\n6\n"
    write(tmp_path / "a.parquet", {"k": [3, 4]})
    result = cli("take", tmp_path, stdin=saved)
    is_text = name in ("jsonl", "csv", "table")
    assert (result.code, result.out) == ((0, "k\n4\n") if is_text else (4, ""))


@pytest.mark.parametrize("options", [[], ["--register"]])
def test_a_delta_table_is_not_loaded_as_plain_files(cli, address, tmp_path, options):
    write(tmp_path / "in/part-0.parquet", {"k": [1]})
    (tmp_path / "in/_delta_log").mkdir()
    (tmp_path / "in/_delta_log" / f"{0:020}.json").write_text("{}\n")
    assert "Delta" in cli("load", address, "t", tmp_path / "in", *options).err
    cli("create-table", address, "t", "k:int64")
    assert "Delta" in cli("load", address, "t", tmp_path / "in", *options).err
