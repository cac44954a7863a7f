"""The commands, their options and their exit codes."""

import json
import struct

import pytest

import skipstone as ss
from support import write

COMMANDS = ["demo", "scan", "count", "take", "explain", "info", "verify"]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(cli, command):
    assert command in cli().out
    result = cli(command, "--help")
    assert result.code == 0
    assert f"  skipstone {command} " in result.out.partition("Example")[2]


def test_version(cli):
    assert cli("--version").out == f"skipstone {ss.__version__}\n"


def test_demo(cli, tmp_path):
    result = cli("demo", tmp_path)
    assert result.code == 0
    assert "order 612344 placed" in result.out
    assert "\n900000\n" in result.out
    assert "and 2 pages" in result.err
    assert "order cancelled" in result.out.rpartition("$ skipstone")[2]
    assert result.err.splitlines()[-1].startswith("opened 1 data file;")
    assert cli("demo", tmp_path).code == 2
    assert cli("count", tmp_path / "events").out == "1000000\n"


def test_scan(cli, events):
    result = cli("scan", events, "-w", "bucket = 7", "-c", "rowid, text", "--ordered", "-n", 2)
    assert (result.code, result.out, result.err) == (
        0,
        "rowid,text\n7,event 7\n107,event 107\n",
        "",
    )


def test_several_sources_and_filters(cli, events):
    sources = [events / "part=0", events / "part=1"]
    assert cli("count", *sources, "-w", "id < 10 OR id > 7989", "-w", "id > 4 -- a").out == "15\n"


def test_a_column_with_a_comma_in_its_name(cli, tmp_path):
    path = write(tmp_path / "t.parquet", {"a,b": [1], "c": [2]})
    assert cli("scan", path, "-c", "a,b", "-c", "c").out == '"a,b",c\n1,2\n'
    assert cli("scan", path, "-c", 'c,"a,b"').out == 'c,"a,b"\n2,1\n'


def test_parameters(cli, events, tmp_path):
    assert cli("count", events, "-w", "id < $n", "-p", "n=12").out == "12\n"
    assert cli("count", events, "-w", "text = $t", "-p", "t=event 12").out == "1\n"
    (tmp_path / "ids.json").write_text("[1, 2, 2.5, null]")
    for value in ("[1, 2]", f"@{tmp_path}/ids.json"):
        assert cli("count", events, "-w", "id IN $ids", "--param-json", f"ids={value}").out == "2\n"
    assert cli("count", events, "-w", "id IN $ids", "-j", "ids=[1, 2]").out == "2\n"


@pytest.mark.parametrize(("where", "files"), [("true", 10), ("part = 0", 1), ("part = 3", 1)])
def test_stats_count_each_file_once(cli, events, where, files):
    result = cli("scan", events, "-w", f"{where} AND id = 5", "--stats")
    assert result.err.startswith(f"opened {files} data file")


def test_a_filter_without_its_option_gets_a_hint(cli, events, monkeypatch):
    assert "a filter follows --where" in cli("count", events, "id < 5").err
    monkeypatch.chdir(events)
    assert cli("count", "part=0", "part=1").out == "8000\n"


def test_stats_show_what_no_skip_costs(cli, events):
    args = ["count", events, "-w", "id = 150", "--stats"]
    skipping, reading = cli(*args), cli(*args, "--no-skip")
    assert skipping.out == reading.out == "1\n"
    assert " 1 page," in skipping.err
    assert " 400 pages," in reading.err


def test_take(cli, events, tmp_path):
    (tmp_path / "ids").write_text("7\n3\n7\n")
    for args in ([7, 3, 7], ["7,3,7"], ["--ids", tmp_path / "ids"], ["--ids", "-"], []):
        assert cli("take", events, "-c", "id", *args, stdin=b"7 3 7").out == "id\n7\n3\n7\n"
    assert cli("take", events, "-c", "id", 40_000, 1, "--missing", "skip").out == "id\n1\n"


def test_take_warns_of_an_empty_input(cli, events):
    result = cli("take", events, "-c", "id", stdin=b"")
    assert (result.code, result.out) == (0, "id\n")
    assert result.err == "warning: the input holds no row ids\n"


def test_take_reads_what_scan_prints(cli, events):
    found = cli("scan", events, "-w", "id = 4242", "-c", "text,rowid").data
    assert cli("take", events, "-c", "bucket", stdin=found).out == "bucket\n42\n"


def test_explain(cli, events):
    args = ["explain", events, "-w", "id = 150"]
    assert "left to read: 100 rows" in cli(*args).out
    assert json.loads(cli(*args, "--json").out)["rows_to_read"] == 100
    assert json.loads(cli(*args, "--json", "--no-skip").out)["rows_to_read"] == 40_000


def test_info(cli, events):
    lines = [line.split() for line in cli("info", events).out.splitlines()]
    assert ["rows", "40,000"] in lines
    assert ["text", "string"] in lines
    assert json.loads(cli("info", events, "--json").out)["columns"][0] == {
        "name": "id",
        "type": "int64",
    }


def test_verify(cli, tmp_path):
    options = {"use_dictionary": False, "compression": "none"}
    path = write(tmp_path / "t.parquet", {"id": [1, 555, 999]}, **options)
    assert cli("verify", path, "-w", "id > 1000").code == 0
    path.write_bytes(path.read_bytes().replace(struct.pack("<q", 555), struct.pack("<q", 5555)))
    result = cli("verify", path, "-w", "id > 1000")
    assert result.code == 1
    assert f"{path}, row group 0: by the statistics no row matches" in result.out


def test_a_warning_is_one_line(cli, tmp_path):
    write(tmp_path / "0.parquet", {"a": [1]})
    (tmp_path / "notes.md").touch()
    result = cli("scan", tmp_path)
    assert (result.code, result.out) == (0, "a\n1\n")
    assert result.err.startswith("warning: ")
    assert result.err.count("\n") == 1


def test_a_column_that_only_a_later_file_has(cli, tmp_path):
    write(tmp_path / "0.parquet", {"a": [1]})
    write(tmp_path / "1.parquet", {"a": [2], "b": [3]})
    assert "--union-by-name" in cli("scan", tmp_path).err
    assert cli("scan", tmp_path, "--ordered", "--union-by-name").out == "a,b\n1,\n2,3\n"


@pytest.mark.parametrize(
    ("args", "code", "cause"),
    [
        (["scna"], 2, "scna"),
        (["scan"], 2, "SOURCE"),
        (["scan", ".", "--wher", "x"], 2, "--where"),
        (["scan", ".", "-n", "many"], 2, "--limit"),
        (["scan", ".", "-n", "-1"], 2, "limit"),
        (["scan", ".", "-f", "xml"], 2, "xml"),
        (["scan", ".", "-o", "rows.xml"], 2, "--format"),
        (["scan", ".", "--memory", "lots"], 2, "lots"),
        (["scan", ".", "-w", "idd = 1"], 2, "^"),
        (["scan", ".", "-w", ""], 2, "--where is empty"),
        (["scan", ".", "-w", "id = 1) OR (id = 2", "-w", "id = 3"], 2, "^"),
        (["scan", ".", "-c", "txt"], 2, "text"),
        (["scan", ".", "-w", "id = $n", "-p", "n"], 2, "NAME=VALUE"),
        (["scan", ".", "-w", "id = $n", "-p", "n=1", "-p", "n=2"], 2, "twice"),
        (["scan", ".", "-w", "id IN $n", "--param-json", "n=[1,"], 2, "not JSON"),
        (["take", ".", "1.5"], 2, "1.5"),
        (["take", ".", "1", "--ids", "file"], 2, "not both"),
        (["scan", "absent"], 3, "absent"),
        (["scan", ".", "-o", "absent/rows.csv"], 3, "absent/rows.csv: No such file"),
        (["scan", ".", "-f", "csv", "-o", "/dev/full"], 3, "No space left"),
        (["take", ".", "--ids", "absent"], 3, "absent: No such file"),
        (["take", ".", "40000"], 4, "40000"),
    ],
)
def test_errors(cli, events, monkeypatch, args, code, cause):
    monkeypatch.chdir(events)
    result = cli(*args)
    assert (result.code, result.out) == (code, "")
    assert result.err.startswith("error: ")
    assert cause in result.err
