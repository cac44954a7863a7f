"""`head`, `schema`, a screenful of rows, dry runs, and the formats for other programs."""

import datetime
import gzip
import json
import sys
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pytest

import skipstone as ss
from skipstone.cli import xlsx
from support import CHECKOUT, write


@pytest.fixture
def screen(cli, monkeypatch):
    """Runs a command as on a terminal of 50 by 16 cells, and gives the lines."""

    def run(*args):
        with monkeypatch.context() as patch:
            patch.setenv("COLUMNS", "50")
            patch.setenv("LINES", "16")
            patch.setattr(sys.stdout, "isatty", lambda: True)
            patch.setattr(sys.stdout.buffer, "isatty", lambda: True)
            result = cli(*args)
        assert (result.code, result.err) == (0, "")
        return result.out.splitlines()

    return run


def test_head_and_schema(cli, events):
    assert cli("head", events, "-c", "id").out.split() == ["id", *map(str, range(10))]
    assert cli("head", events, "-c", "id", "-n", 2, "--no-header").out == "0\n1\n"
    assert cli("schema", events).out.split()[:4] == ["column", "type", "id", "int64"]
    columns = json.loads(cli("schema", events, "--json").out)["columns"]
    assert columns[3] == {"name": "text", "type": "string"}


def test_a_terminal_gets_a_screenful(screen, events):
    lines = screen("scan", events, "-c", "id", "--order-by", "id DESC")
    assert lines[2:-1] == [str(39_999 - i) for i in range(10)]
    assert lines[-1] == "Stopped after 10 rows. For more, give -n N, --all or -o FILE."
    assert len(screen("scan", events, "-c", "id", "-w", "id < 10")) == 12
    assert len(screen("scan", events, "-c", "id", "-w", "id < 30", "--all")) == 32
    assert len(screen("scan", events, "-c", "id", "-n", 30)) == 32


@pytest.mark.parametrize("command", ["aggregate", "changes", "epoch"])
def test_other_commands_stop_as_scan_does(screen, cli, tmp_path, command):
    address = f"ducklake:{tmp_path}/lake.db"
    ss.Lake(address, create=True).create_table("t", {"id": range(30)})
    options = {"aggregate": ["-g"], "changes": [0, "-c"], "epoch": ["--batch-size", 5, "-c"]}
    args = [command, address, "t", *options[command], "id"]
    *lines, note = screen(*args)
    assert len(lines) == 12
    assert note.startswith("Stopped after 10 rows.")
    assert ("-n N" in note) == ("--limit" in cli(command, "--help").out)
    assert len(screen(*args, "-w", "id < 10")) == 12
    assert len(screen(*args, "--all")) == 32
    assert len(cli(*args, "-f", "table").out.splitlines()) == 32


def test_a_graph_query_stops_too(screen):
    args = [
        "graph",
        CHECKOUT / "examples/graph/graph.json",
        "MATCH (a:Stop), (b:Stop) RETURN a.id LIMIT 11",
    ]
    assert screen(*args)[12:] == ["Stopped after 10 rows. For more, give --all or -o FILE."]
    assert screen(*args, "--all")[12].strip().isdigit()


def test_errors_suit_a_shell(cli, events, tmp_path):
    ss.Lake(tmp_path / "shop.db", create=True)
    assert "as in ducklake:lake.db events" in cli("count", tmp_path / "shop.db", "orders").err
    assert cli("scan", events, "--order-by", "id, @").err.endswith("\n  id, @\n      ^\n")


def test_a_table_fits_the_terminal(screen, cli, tmp_path):
    data = {"n": [2**62], "a": ["字" * 90], "b": ["x" * 90], "c": [1]}
    path = write(tmp_path / "t.parquet", data)
    *_, row, note = screen("scan", path)
    assert row == f"{2**62}  {'字' * 14}…"
    assert note.startswith("No room for 2 more columns")
    assert "x" * 90 in cli("scan", path, "-f", "table").out


def test_json_tsv_and_gzip(cli, events, tmp_path):
    scan = ["scan", events, "--ordered", "-c", "id,text"]
    assert [row["id"] for row in json.loads(cli(*scan, "-f", "json").out)] == list(range(40_000))
    assert json.loads(cli(*scan, "-f", "json", "-w", "id < 0").out) == []
    path = write(tmp_path / "t.parquet", {"a": ["x,y", "x\ty", ""], "b": [1, None, 3]})
    tsv = b'a\tb\nx,y\t1\n"x\ty"\t\n""\t3\n'
    assert cli("scan", path, "-f", "tsv").data == tsv
    assert gzip.decompress(cli("scan", path, "-f", "tsv", "--gzip").data) == tsv
    assert cli("scan", path, "-o", tmp_path / "out.TSV.gz").err == ""
    assert gzip.decompress((tmp_path / "out.TSV.gz").read_bytes()) == tsv
    assert cli("scan", path, "-f", "parquet", "--gzip").code == 2
    assert cli("scan", path, "-f", "json", "--no-header").code == 2


def test_one_long_name_does_not_widen_the_schema(cli, tmp_path):
    path = write(tmp_path / "t.parquet", {"x" * 99: [1], "id": [2]})
    assert cli("schema", path).out == f"column  type\n{'x' * 99}  int64\nid      int64\n"


def test_a_json_column_stays_json(cli, tmp_path):
    documents = ['{"a":\n1.10}', '"x\u202e"', "12", None, "{broken", "NaN"]
    path = write(tmp_path / "t.parquet", {"j": pa.array(documents, pa.json_())})
    assert cli("scan", path, "-f", "jsonl").out.splitlines() == [
        f'{{"j": {text}}}'
        for text in ['{"a": 1.10}', '"x\\u202e"', "12", "null", '"{broken"', '"NaN"']
    ]


def test_so_does_a_json_field_and_a_null_document_is_told_of(cli, tmp_path):
    documents = pa.array(['{"a": 1}', '"12"', "null"], pa.json_())
    path = write(tmp_path / "t.parquet", {"j": pa.ListArray.from_arrays([0, 3], documents)})
    result = cli("scan", path, "-f", "jsonl")
    assert result.out == '{"j": [{"a": 1}, "12", null]}\n'
    assert "the JSON document null" in result.err


def test_a_workbook_computes_nothing_and_rounds_no_integer(cli, tmp_path):
    day, noon = datetime.date(2026, 1, 31), datetime.datetime(2026, 1, 31, 12)
    cases = [
        *((text, text) for text in ["=1+1", "{=A1}", "007", "http://a.example", "<r>&<f></r>"]),
        (12, 12),
        (2**62 + 1, str(2**62 + 1)),
        (Decimal("1.50"), 1.5),
        (Decimal("0.1234567890123456789"), "0.1234567890123456789"),
        (0.25, 0.25),
        (0.1 + 0.2, 0.30000000000000004),
        (1e-300, 1e-300),
        (float("nan"), "NaN"),
        (False, False),
        (day, datetime.datetime(2026, 1, 31)),
        (datetime.date(1800, 1, 1), "1800-01-01"),
        (noon, noon),
        (noon.replace(microsecond=1), "2026-01-31 12:00:00.000001"),
        ([1, 2], "[1, 2]"),
        (None, None),
    ]
    data = {f"={i}": [value] for i, (value, _) in enumerate(cases)}
    assert cli("scan", write(tmp_path / "t.parquet", data), "-o", tmp_path / "t.xlsx").err == ""
    header, row = openpyxl.load_workbook(tmp_path / "t.xlsx").active.rows
    assert [cell.value for cell in header] == list(data)
    assert [cell.value for cell in row] == [expected for _, expected in cases]
    assert "f" not in {cell.data_type for cell in header + row}


def test_what_a_workbook_cannot_hold_is_refused(cli, events, tmp_path, monkeypatch):
    out = tmp_path / "t.xlsx"
    long = write(tmp_path / "t.parquet", {"a": ["x" * 32_768]})
    assert "32,767 characters" in cli("scan", long, "-o", out).err
    monkeypatch.setattr(xlsx, "_MOST_ROWS", 5)
    assert "at most 5 rows" in cli("scan", events, "-n", 5, "-o", out).err
    monkeypatch.setitem(sys.modules, "xlsxwriter", None)
    assert "pip install xlsxwriter" in cli("scan", events, "-o", out).err
    assert not out.exists()


def test_dry_runs_count_and_change_nothing(cli, tmp_path):
    lake = ss.Lake(tmp_path / "lake.db", create=True)
    at = lake.create_table("t", {"a": [1, 2, 3]}).snapshot_id
    rows = [f"ducklake:sqlite:{tmp_path}/lake.db", "t", "-w", "a > $n", "-p", "n=1", "--dry-run"]
    assert cli("delete", *rows).out == f"dry run at snapshot {at}: would delete 2 rows\n"
    assert cli("update", *rows, "--set", "a=a + $n").out.endswith("would update 2 rows\n")
    for wrong in ("b=1", "a=b + 1", "a=many"):
        assert cli("update", *rows, "--set", wrong).code == 2, wrong
    assert lake["t"].snapshot_id == at


def test_explain_takes_an_order(cli, events):
    def explained(*more):
        return json.loads(cli("explain", events, "-c", "id", "--json", *more).out)

    wanted = ss.open(events).scan(columns=["id"], order_by="key", limit=3).explain()
    assert explained("--order-by", "key", "-n", 3)["bytes_to_read"] == wanted.bytes_to_read
    assert cli("explain", events, "--order-by", "missing").code == 2
