"""CSV as people have it."""

import datetime as dt
import gzip
import os
import threading
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import skipstone as ss
from skipstone.cli.loading.source import BLOCK_ROWS

CSV = "id,day,price,name\n1,2026-01-02,1.5,zü\n2,2026-01-30,2.25,007\n"


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CSV.replace(",", ";"), []),
        ("\ufeff" + CSV.replace("\n", "\r\n"), []),
        (CSV.replace(",", ", "), []),
        (CSV.replace("\n", ",\n"), []),
        (CSV.encode("utf-16"), []),
        (CSV.encode("utf-16-le"), []),
        (CSV.encode("utf-16"), ["--encoding", "utf-16"]),
        (CSV.encode("cp850"), ["--encoding", "cp850"]),
        (CSV.encode("utf-32-be"), ["--encoding", "utf-32-be"]),
        (CSV.replace("\n", "\r\n", 1), []),
        (CSV.replace("\n", "\r", 2), []),
        (CSV.replace("\n", "\n  \n\n", 2), []),
        (CSV.replace(",", "\t"), []),
        (CSV.replace(",", "~~"), ["--delimiter", "~~"]),
        ("".join('"' + line.replace(",", '","') + '"\n' for line in CSV.splitlines()), []),
        ("# Made on Monday, by hand\n" + CSV, []),
        ("Shop,North,,\n" + CSV, ["--skip", "1"]),
        (CSV.replace("2026-01-02", "2 Jan 2026").replace("2026-01-30", "2026/1/30"), []),
        (CSV.replace("2026-01-02", "02.01.2026").replace("2026-01-30", "30.01.2026"), []),
        (CSV.replace("-", ""), ["--date-format", "%Y%m%d"]),
        (CSV.encode("latin-1"), ["--encoding", "latin-1"]),
        ("Sales\n\n" + CSV, []),
        ("Sales,,,\n,,,\n" + CSV + ",,,\n", []),
        (CSV.replace("2026-01-02", "01/02/2026").replace("2026-01-30", "01/30/2026"), []),
        (CSV.replace(",", ";").replace(".", ","), ["--decimal", ","]),
    ],
)
def test_files_as_people_save_them(cli, address, load, content, options):
    assert load(content, *options).code == 0
    assert cli("scan", address, "t", "--ordered").out == CSV


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,day\n1,01/02/2026\n", "several dates"),
        ("id;price\n1;1,5\n", "--decimal"),
        ("id,n\n1,5\n2,6\n3,n/a\n", "'n/a'"),
        ("1,2\n3,4\n", "header"),
        (CSV + "3,2026-01-31,1,x,y\n", "line 4 has 5"),
        (CSV + "3,2026-01-31\n", "line 4 has 2"),
        (CSV + '3,2026-01-31,1,"x\n4,2026-01-31,1,y\n', "line 4: a quote is not closed"),
        (CSV + '3,2026-01-31,1,"x\n4,2026-01-31,1,"y\n', "line 4: a quote is not closed"),
        ("Ann,34\nBo,35\n", "--skip 0"),
        ("Shop,,Sales,\n" + CSV, "--skip 1"),
        ("id,day\n1,13/02/2026\n2,02/13/2026\n", "line 3"),
        (CSV.encode("latin-1"), "--encoding"),
        ("", "empty"),
        ("id,name\n", "create-table"),
        ("id;n\n1;1.200\n2;7\n", "two numbers"),
        ("name,n\na,1.5\nb,2\nTotal,3.5\n", "total of the others"),
        ("id,n\n1,5\n2,6\nTotal,11\n", "remove its row"),
        ("id,day\n1,31/01/26\n", "give --date-format"),
    ],
)
def test_what_would_be_a_guess_is_refused(load, tmp_path, content, message):
    result = load(content)
    assert result.code in (2, 3)
    assert message in result.err
    assert os.listdir(tmp_path) == ["in[1].csv"]


@pytest.mark.parametrize(
    ("content", "options", "values"),
    [
        ("k;v\n1;1.200\n2;7\n", ["--decimal", "."], [1.2, 7]),
        ("k;v\n1;1.200\n2;7\n", ["--decimal", ",", "--thousands", "."], [1200, 7]),
        ("k;v\n1;1.200\n2;7.5\n", [], [1.2, 7.5]),
        ("k,v\n1,1.200\n2,7\n", [], [1.2, 7]),
        ("k,v\nShell,1\nBP,2\nTotal,4\n", [], [1, 2, 4]),
        ("k,v\n1,\n", [], [None]),
    ],
)
def test_what_only_looks_doubtful_is_loaded(address, load, content, options, values):
    assert load(content, *options).err == ""
    assert ss.Lake(address).table("t").scan(ordered=True).to_arrow()["v"].to_pylist() == values


@pytest.mark.parametrize(
    ("name", "content"), [("b.csv", "k,n,day\n2,,\n"), ("b.jsonl", '{"k":2,"n":null,"day":null}')]
)
def test_a_column_without_values_takes_its_type_from_elsewhere(
    cli, address, load, tmp_path, name, content
):
    (tmp_path / "a.csv").write_text("k,n,day\n1,5,2026-01-02\n")
    (tmp_path / "header.csv").write_text("k,n,day\n")
    assert load(content, tmp_path / "header.csv", tmp_path / "a.csv", name=name).err == ""
    assert load(content, name=name).err == ""
    assert "no row" in cli("load", address, "t", tmp_path / "header.csv").out
    assert cli("scan", address, "t", "--ordered").out == "k,n,day\n2,,\n1,5,2026-01-02\n2,,\n"
    assert ss.Lake(address).table("t").schema.types == [pa.int64(), pa.int64(), pa.date32()]


def test_json_dates_in_another_spelling(cli, address, load):
    content = '{"day": "02/01/2026"}\n'
    assert "--date-format" in load(content, name="in.json").err
    assert load(content, "--date-format", "%d/%m/%Y", name="in.json").code == 0
    assert cli("scan", address, "t").out == "day\n2026-01-02\n"


def test_an_existing_table_gives_the_types(cli, address, load):
    load(CSV)
    assert load("name,id\n1.50,3\n").code == 0
    assert cli("take", address, "t", 2, "-c", "name").out == "name\n1.50\n"
    assert '"id"' in load("name,id\nx,3.5\n").err


@pytest.mark.parametrize(
    "cells",
    [
        "F F",
        "T F",
        "yes no",
        "12E3 7",
        "0x00ff 0x10",
        "007 8",
        "+4930123456 +44",
        "192.168.100.200 10.0.0.1",
        "1.2.3 1.10.10",
        "12-34-56 01-02-03",
        "12 14 12A",
        "1_000 2_000",
        "nan inf",
        "1e-999 1.5",
        "1" * 39,
        "2026-02-30 2026-02-01",
        "10:00:00.123456789",
        "2026-01-15T10:00:00.123456789+02:00",
        "2026-01-15T10:00:00Z 2026-01-15T10:00:00",
        "2026-01-15T10:00:00.123456789 9999-01-01T00:00:00",
    ],
)
def test_what_another_type_would_change_stays_text(load, column, cells):
    assert load("k,v\n" + "".join(f"1,{cell}\n" for cell in cells.split())).err == ""
    assert column("v") == pa.array(cells.split())


@pytest.mark.parametrize(
    ("cells", "kind", "values"),
    [
        ("TRUE false", pa.bool_(), [True, False]),
        ("9007199254740993 -1", pa.int64(), [2**53 + 1, -1]),
        ("+5 -3", pa.int64(), [5, -3]),
        ("18446744073709551615 1", pa.uint64(), [2**64 - 1, 1]),
        ("18446744073709551615 -1", pa.decimal128(38, 0), [2**64 - 1, -1]),
        ("9007199254740993 0.5", pa.decimal128(38, 1), [2**53 + 1, Decimal("0.5")]),
        ("1.123456789012345678", pa.decimal128(38, 18), [Decimal("1.123456789012345678")]),
        ("0.30000000000000004 1.000000000000000056e-01", pa.float64(), [0.1 + 0.2, 0.1]),
        ("12E3 1.5 -inf", pa.float64(), [12000, 1.5, float("-inf")]),
        ("10:30", pa.time64("us"), [dt.time(10, 30)]),
        ("2026-01-15 9999-12-31T01:02", pa.timestamp("us"), [1768435200e6, 253402218120e6]),
        ("1970-01-01T02:00:01+02:00", pa.timestamp("us", "UTC"), [1e6]),
        ("1970-01-01T00:00:00.123456789", pa.timestamp("ns"), [123456789]),
        ("1970-01-01T00:00:00.1234560", pa.timestamp("us"), [123456]),
    ],
)
def test_a_new_column_gets_a_type_that_holds_every_value(load, column, cells, kind, values):
    assert load("k,v\n" + "".join(f"1,{cell}\n" for cell in cells.split())).err == ""
    values = list(map(int, values)) if pa.types.is_timestamp(kind) else values
    assert column("v") == pa.array(values, kind)


def test_a_word_among_numbers_makes_them_text_and_is_named(load, column):
    assert "line 4: \"v\" holds 'X'" in load("k,v\n1,1\n2,2\n3,X\n").err
    assert column("v") == pa.array(["1", "2", "X"])


def test_the_last_row_and_the_last_file_count_for_the_type(load, column, tmp_path):
    (tmp_path / "b.csv").write_text("a,b,late\n1,007,x\n")
    assert load("a,b\n" + "1,7\n" * BLOCK_ROWS + "1.5,7\n", tmp_path / "b.csv").err == ""
    assert column("a")[-3:] == pa.array([1, 1.5, 1])
    assert column("b")[-2:] == pa.array(["7", "007"])
    assert column("late")[-2:] == pa.array([None, "x"])


@pytest.mark.parametrize(
    ("content", "names"),
    [
        (",a,b\n0,5,x\n", "column0 a b"),
        (",a\n0,5\n", "column0 a"),
        (",0,1\n0,5,6\n", "column0 0 1"),
        ("0,1,2\n5,6,9\n", "0 1 2"),
        ("country,2024,2025\nDE,1,2\n", "country 2024 2025"),
        ("shop,1,2,3\nA,9,9,9\n", "shop 1 2 3"),
        ("a,A,,b\n1,2,3,4\n", "a A_1 column2 b"),
    ],
)
def test_ordinary_headers(cli, address, load, content, names):
    assert (load(content).err, load(content).err) == ("", "")
    row = content.splitlines()[1]
    assert cli("scan", address, "t").out.split() == [names.replace(" ", ","), row, row]


def test_a_frames_row_numbers_do_not_keep_it_out_of_a_table(load, column):
    assert (load("a\nx\n").err, load(",a\n4,y\n").err) == ("", "")
    assert column("a") == pa.array(["x", "y"])
    assert "column0" in load(",a\nkey,z\n").err
    assert "'key', which is no row number" in load(",a\n" + "1,y\n" * 5000 + "key,z\n").err


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ('k,v\r\n1,"a\nb"\n2,"c\r\nd"\r', ["a\nb", "c\r\nd"]),
        ('k,v\n1,""\n2,\n3,"a,"",b"\n4,"\n"",\n"\n', ["", None, 'a,",b', '\n",\n']),
        ('k, v\n1, "a, b"\n2, ""\n', ["a, b", ""]),
        ('k,v\n1,"say \\"hi\\""\n2,C:\\x\n', ['say "hi"', "C:\\x"]),
        ('k\tv\n1\t"Big" Al\n', ['"Big" Al']),
        ("k,v\n1,5\" pipe\n2,'a'\n", ['5" pipe', "'a'"]),
    ],
)
def test_quotes(load, column, content, values):
    assert load(content).err == ""
    assert column("v").to_pylist() == values


@pytest.mark.parametrize(
    ("kind", "cell"),
    [
        ("timestamp", "2026-01-15T10:00:00.123456789"),
        ("timestamp", "2026-01-15T10:00:00+02:00"),
        ("timestamptz", "2026-01-15T10:00:00.123456789Z"),
        ("timestamp[ns]", "9999-01-01"),
        ("date", "2026-01-15 10:00"),
        ("time", "10:00:00.0000001"),
        ("int8", "128"),
        ("int64", "0x10"),
        ("int64", "1.5"),
        ("uint8", "-1"),
        ("decimal(4,2)", "1.005"),
        ("decimal(4,2)", "100"),
        ("decimal(4,2)", "0." + "0" * 50 + "1"),
        ("float64", "9007199254740993"),
        ("float32", "1e39"),
        ("bool", "2"),
        ("uuid", "7"),
        ("list<int8>", "[300]"),
    ],
)
def test_a_value_that_its_column_would_change_is_refused(cli, address, load, kind, cell):
    cli("create-table", address, "t", "k:int8", f"v:{kind}")
    result = load(f"k,v\n1,\n2,{cell}\n3,\n")
    assert result.code == 2
    assert 'line 3: column "v": ' in result.err
    assert cell.strip("[]") in result.err


def test_rows_of_only_delimiters(load, column):
    assert "left out 1 row" in load("k,v\n1,2\n,\n").err
    assert "left out 1 row" in load("k,v\r\n,\r\n").err
    assert load("k,v\n,\n", "--keep-empty-rows").err == ""
    assert column("v") == pa.array([2, None])


@pytest.mark.parametrize("first", [[None, 1, None, None], [None, "", None, None]])
def test_rows_of_nulls_that_scan_wrote_load_back(cli, address, column, tmp_path, first):
    rows = pa.table({"k": first, "v": [None, None, ",\r\n,\r\n", None]})
    pq.write_table(rows, tmp_path / "rows.parquet")
    cli("scan", tmp_path / "rows.parquet", "-o", tmp_path / "rows.csv")
    cli("create-table", address, "t", f"k:{rows['k'].type}", "v:string")
    assert cli("load", address, "t", tmp_path / "rows.csv").err == ""
    assert pa.table({"k": column("k"), "v": column("v")}) == rows
    assert pl.read_csv(tmp_path / "rows.csv").rows() == pl.from_arrow(rows).rows()


def test_standard_input_pipes_patterns_and_compression(cli, address, column, tmp_path):
    assert cli("load", address, "t", "-", stdin=b"v\n1\n").err == ""
    assert cli("load", address, "t", stdin=b'{"v": 2}').err == ""
    for name in ("parquet", "arrow", "arrows"):
        rows = cli("take", address, "t", 0, "-f", name).data
        assert cli("load", address, "t", stdin=rows).err == ""
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=["v\n3\n"], daemon=True).start()
    assert cli("load", address, "t", pipe).err == ""
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"v\n4\n"))
    assert cli("load", address, "t", tmp_path / "*.csv.gz").err == ""
    assert column("v").to_pylist() == [1, 2, 1, 1, 1, 3, 4]


@pytest.mark.parametrize(
    "options",
    [["--encoding", "hex"], ["--encoding", "nope"], ["--date-format", "%Q"], ["--text", "nam"]],
)
def test_wrong_options(load, options):
    result = load(CSV, *options)
    assert result.code == 2
    assert options[1] in result.err
