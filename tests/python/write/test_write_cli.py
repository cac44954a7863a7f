import pyarrow as pa
import pytest

import skipstone as ss
import support

CSV = "id,day,price,name\n1,2026-01-02,1.5,zü\n2,2026-01-30,2.25,007\n"


@pytest.fixture
def address(tmp_path):
    return f"ducklake:sqlite:{tmp_path}/lake.db"


@pytest.fixture
def load(cli, address, tmp_path):
    def run(content, *options, name="in[1].csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return cli("load", address, "t", tmp_path / name, *options)

    return run


def test_the_verbs(cli, address, tmp_path):
    first = support.write(tmp_path / "a.parquet", {"k": [1, 2], "v": ["a", "b"]})
    with pa.ipc.new_file(
        tmp_path / "b.arrow", pa.schema({"v": pa.string(), "k": pa.int8()})
    ) as out:
        out.write(pa.record_batch({"v": ["c"], "k": pa.array([3], pa.int8())}))
    (tmp_path / "c.jsonl").write_text('{"k": 3, "v": "2026-01-01"}\n{"k": 4, "v": null}\n')
    for args, said in [
        (["load", first, tmp_path / "b.arrow"], "1: created t with 3 rows"),
        (["load", tmp_path / "c.jsonl", "--merge-on", "k"], "inserted 1 row, updated 1 row"),
        (["update", "--set", "k=10", "--set-null", "v", "-w", "k = 1"], "updated 1 row"),
        (["delete", "-w", "k = $k", "-p", "k=2"], "deleted 1 row"),
        (["load", first, "--register"], "inserted 2 rows"),
        (["compact"], "added 1 file, removed 4 files"),
    ]:
        assert said in cli(args[0], address, "t", *args[1:]).out
    assert cli("delete", address, "t").code == 2
    expired = cli("expire", address, "--older-than", "0", "--grace", "0").out
    assert "expired 6 snapshots" in expired
    assert "kept 1 file outside" in expired
    assert cli("take", address, "t", 0, 2, 3).out == "k,v\n10,\n3,2026-01-01\n4,\n"


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CSV.replace(",", ";"), []),
        ("\ufeff" + CSV.replace("\n", "\r\n"), []),
        (CSV.replace(",", ", "), []),
        (CSV.replace("\n", ",\n"), []),
        (CSV.encode("utf-16"), []),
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
        ("id,n\n1,123456789012345678901234567890\n", "rounded"),
        ("1,2\n3,4\n", "header"),
        (CSV + "3,2026-01-31,1,x,y\n", "line 4 has 5"),
        (CSV.replace("\n", "\r\n", 1), "line end"),
        (CSV.encode("latin-1"), "--encoding"),
        ("", "empty"),
        ("id,name\n", "create-table"),
        ("id;n\n1;1.200\n2;7\n", "two numbers"),
        ("name,n\na,1.5\nb,2\nTotal,3.5\n", "total of the others"),
        ("id,n\n1,5\n2,6\nTotal,11\n", "remove its row"),
        ("id,day\n1,2 Jan 2026\n", "give --date-format"),
    ],
)
def test_what_would_be_a_guess_is_refused(cli, address, load, content, message):
    result = load(content)
    assert result.code in (2, 3)
    assert message in result.err
    assert cli("count", address, "t").code == 3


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
    ("keys", "options", "message"),
    [
        ([1, 1], ["--merge-on", "k"], "more than once"),
        ([1, None], ["--merge-on", "k"], "null"),
        ([1, 2], ["--merge-on", "key"], '"key"'),
        ([1, 2], ["--register", "--partition-by", "k"], "several partitions"),
    ],
)
def test_a_new_table_comes_with_its_rows_or_not_at_all(
    cli, address, tmp_path, keys, options, message
):
    path = support.write(tmp_path / "a.parquet", {"k": keys})
    assert message in cli("load", address, "t", path, *options).err
    lake = ss.Lake(address)
    assert (lake.tables(), len(lake.snapshots())) == ([], 1)

    support.write(path, {"k": [3]})
    options = [option.replace("key", "k") for option in options]
    assert cli("load", address, "t", path, *options).out == "snapshot 1: created t with 1 row\n"
    assert cli("take", address, "t", 0).out == "k\n3\n"
    assert (lake.table("t").files == [str(path)]) == ("--register" in options)
