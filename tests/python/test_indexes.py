"""Indexes on directories. lake/test_index_coverage.py has the rules that lakes share."""

import json
import os
import pickle
import random
from xml.etree import ElementTree

import pyarrow as pa
import pytest

import random_filters
import random_tables
import skipstone as ss
from support import TRAPS, cold, ids, measured, write


@pytest.fixture
def plain(tmp_path):
    """6 files of 100 rows, without statistics."""
    for number in range(6):
        rows = {"id": range(number * 100, (number + 1) * 100), "tags": [[number]] * 100}
        write(tmp_path / f"t/{number}.parquet", rows, write_statistics=False, compression="none")
    return tmp_path / "t"


def index_all(table, zone_rows):
    """Gives both kinds of index to every column and struct field that can have one."""

    def leaves(prefix, fields):
        for field in fields:
            name = prefix + '"' + field.name.replace('"', '""') + '"'
            is_struct = pa.types.is_struct(field.type)
            yield from leaves(name + ".", field.type) if is_struct else [name]

    for number, name in enumerate(leaves("", table.schema)):
        for kind in ("zonemap", "bloom"):
            try:
                table.create_index(name, kind=kind, name=f"{kind} {number}", zone_rows=zone_rows)
            except ss.SchemaError as error:
                assert "cannot be indexed" in str(error)


def test_traps_with_indexes(tmp_path):
    tables = {}
    for case in json.loads((TRAPS / "cases.json").read_text()):
        if (name := case["table"]) not in tables:
            tables[name] = ss.open(TRAPS / name, union_by_name=True, index_dir=tmp_path / name)
            index_all(tables[name], zone_rows=3)
        scan = tables[name].scan(case["where"])
        assert (ids(scan), scan.count()) == (case["ids"], len(case["ids"])), case["name"]
        assert scan.verify().lies == [], case["name"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("SKIPSTONE_SEEDS", "150")) // 6))
def test_random_filters_give_the_same_rows_with_indexes(seed, tmp_path):
    rng = random.Random(f"indexes {seed}")
    made = random_tables.make(rng, tmp_path)
    index_all(ss.open(tmp_path), zone_rows=rng.choice([2, 17, 100, 8192]))
    table = ss.open(tmp_path)
    assert table.schema.equals(ss.open(tmp_path, index_dir=tmp_path / "none").schema, True)
    for _ in range(25):
        where = random_filters.sql(rng, made.kinds)
        expected = ids(table.scan(where, columns=["id"], skip=False))
        assert ids(table.scan(where, columns=["id"])) == expected, where
        assert table.scan(where).count() == len(expected), where
        assert table.scan(where).verify().lies == [], where


def test_long_strings_keep_sound_bounds(tmp_path):
    values = [b"a" * 300, b"a" * 300 + b"b", b"b" + b"\xff" * 300, b"\xff" * 300]
    write(tmp_path / "0.parquet", {"id": range(4), "v": values}, write_statistics=False)
    table = ss.open(tmp_path)
    table.create_index("v", zone_rows=1)
    for row, value in enumerate(values):
        assert ids(table.scan("v = $v", params={"v": value})) == [row]
        assert ids(table.scan("v > $v", params={"v": value})) == list(range(row + 1, 4))
    assert table.scan("v = $v", params={"v": values[2]}).explain().rows_to_read == 1


def test_a_file_rewritten_with_the_same_size_and_time_is_uncovered(plain):
    ss.open(plain).create_index("id")
    target = plain / "2.parquet"
    before = target.stat()
    target.write_bytes((plain / "3.parquet").read_bytes())
    os.utime(target, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (target.stat().st_size, target.stat().st_ino) == (before.st_size, before.st_ino)
    rows, stats = measured(cold(plain).scan("id = 350"))
    assert (len(rows), stats.footers_read) == (2, 2)
    assert cold(plain).scan("id BETWEEN 200 AND 299").count() == 0
    assert cold(plain).refresh_indexes() == 1
    assert measured(cold(plain).scan("id = 250"))[1].footers_read == 0


def test_another_column_type_does_not_use_the_index(plain):
    ss.open(plain).create_index("id")
    table = cold(plain, schema=pa.schema({"id": pa.decimal128(25, 2)}))
    rows, stats = measured(table.scan("id = 350"))
    assert (len(rows), stats.footers_read) == (1, 6)
    assert table.scan("id = 350").explain().coverage == [ss.IndexCoverage("id", "zonemap", 0, 6)]


def test_partition_values_are_not_taken_from_an_index(tmp_path, monkeypatch):
    write(tmp_path / "k=1/0.parquet", {"id": [1, 2], "k": [5, 5]}, write_statistics=False)
    monkeypatch.chdir(tmp_path)
    # The folder's value wins over the stored one only where the folder is inside the source.
    write(tmp_path / "z.parquet", {"id": [9]})
    inside, above = ["**/*.parquet"], ["k=1", "z.parquet"]
    for builder, reader, value in [(above, inside, 1), (inside, above, 5)]:
        ss.open(builder, index_dir=f"_{value}").create_index("k")
        table = ss.open(reader, index_dir=f"_{value}")
        assert table.indexes()[0].files_covered == 2
        assert ids(table.scan(f"k = {value} AND id = 2")) == [2]


def test_schemas_and_row_counts_come_from_the_index(plain):
    write(plain / "6.parquet", {"id": pa.array([600], pa.int32()), "extra": ["x"]})
    expected = ss.open(plain, union_by_name=True)
    expected.create_index("id")
    table = cold(plain, union_by_name=True)
    assert table.schema.equals(expected.schema, check_metadata=True)
    assert (table.scan().count(), table.context.stats.footers_read) == (601, 0)
    assert table.take([599, 600])["id"].to_pylist() == [599, 600]
    assert ids(table.scan("rowid = 250")) == [250]
    assert table.context.stats.footers_read == 3


def test_every_spelling_of_a_source_finds_the_index(plain, monkeypatch):
    ss.open(plain).create_index("id")
    monkeypatch.chdir(plain.parent)
    spellings = [
        "t",
        "./t/",
        "t/*.parquet",
        f"file://{plain}",
        ["t/1.parquet", plain / "2.parquet"],
    ]
    for source in [*spellings, "t/1.parquet"]:
        table = pickle.loads(pickle.dumps(ss.open(source)))
        assert [each.files_covered for each in table.indexes()] == [len(table.files)], source


def test_refresh_drops_only_files_that_are_gone(plain):
    ss.open(plain).create_index("id", zone_rows=1)
    [whole] = ss.open(plain).indexes()
    ss.open(plain / "[01].parquet").refresh_indexes()
    assert ss.open(plain).indexes() == [whole]
    for number in range(1, 6):
        (plain / f"{number}.parquet").unlink()
    ss.open(plain).refresh_indexes()
    assert ss.open(plain).indexes()[0].bytes < whole.bytes / 2


def test_an_index_can_live_elsewhere(plain, tmp_path):
    ss.open(plain, index_dir=tmp_path / "a/b").create_index("id")
    assert len(list(plain.iterdir())) == 6
    assert measured(cold(plain, index_dir=tmp_path / "a/b").scan("id = 1"))[1].footers_read == 1
    with (
        pytest.warns(ss.SkipstoneWarning, match="cannot list"),
        pytest.raises(ss.FileError, match="index_dir"),
    ):
        ss.open(plain, index_dir=plain / "0.parquet/x").create_index("id")


@pytest.mark.parametrize("rate", [0.05, 0.005])
def test_a_bloom_index_keeps_its_stated_rate(tmp_path, rate):
    keys = random.Random(1).sample(range(0, 2**40, 2), 100_000)
    write(tmp_path / "0.parquet", {"id": keys}, write_statistics=False)
    table = ss.open(tmp_path)
    table.create_index("id", kind="bloom", zone_rows=500, false_positive_rate=rate)
    assert table.indexes()[0].false_positive_rate == rate
    passed = sum(table.scan(f"id = {key + 1}").explain().rows_to_read for key in keys[:200])
    assert rate / 4 < passed / (200 * len(keys)) < rate * 1.1
    assert ids(table.scan("id IN $keys", params={"keys": keys[::997]})) == sorted(keys[::997])


@pytest.mark.parametrize("covered", [0, 40])
def test_a_warm_handle_remembers_footers_but_plans_and_explains_the_same(tmp_path, covered):
    # The cache has room for only a few of these footers.
    for number in range(80):
        rows = pa.table({"id": [number * 2, number * 2 + 1]}, metadata={"note": "x" * 20_000})
        write(tmp_path / f"{number:02}.parquet", rows)
    table = ss.open(tmp_path, context=ss.Context(memory="4MiB"))
    table.create_index("id", files=table.files[::2][:covered])
    scan = table.scan("id > 6", limit=5)
    before = scan.explain(), [task.pieces for task in scan.plan()]
    assert measured(table.scan("id = 3"))[1].footers_read >= 20
    rows, stats = measured(table.scan("id IN (3, 40, 43)"))
    assert len(rows) == 3 and stats.footers_read <= 3
    assert (scan.explain(), [task.pieces for task in scan.plan()]) == before


@pytest.mark.parametrize(
    ("column", "options", "message"),
    [
        ("tags", {}, "cannot be indexed"),
        ("idd", {}, "idd"),
        ("filename", {}, "meta column"),
        ("id", {"kind": "btree"}, "'zonemap' or 'bloom'"),
        ("id", {"zone_rows": 2**30}, "zone_rows"),
        ("id", {"zone_rows": 10}, "exists with another"),
        ("id", {"false_positive_rate": 0.1}, "only a Bloom index"),
        ("id", {"kind": "bloom", "false_positive_rate": float("nan")}, "must be from"),
        ("id", {"files": ["nowhere.parquet"]}, "not among the table's files"),
        ("id", {"files": "0.parquet"}, "a list of paths"),
    ],
)
def test_wrong_arguments(plain, column, options, message):
    table = ss.open(plain)
    table.create_index("id")
    with pytest.raises(ss.Error, match=message):
        table.create_index(column, **options)
    assert len(table.indexes()) == 1


def test_an_error_in_the_progress_callback_ends_the_build(plain):
    with pytest.raises(ZeroDivisionError):
        ss.open(plain).create_index("id", progress=lambda done, total: total / done)
    assert ss.open(plain).indexes() == []


def test_the_index_verb(cli, plain):
    assert cli("index", plain).out == "no indexes\n"
    made = cli("index", plain, "id", "--name", "a\x1b[2J", "--file", plain / "1.parquet").out
    assert "indexed id in 1 new file" in made and "1 of 6" in made and "\x1b" not in made
    assert "6 of 6" in cli("index", plain, "--refresh").out
    assert json.loads(cli("index", plain, "--json").out)["indexes"][0]["files_covered"] == 6
    assert cli("index", plain, "id", "--refresh").code == 2
    assert cli("index", plain, "--kind", "bloom").code == 2
    assert cli("index", plain, "--drop", "a\x1b[2J").code == 0
    assert ss.open(plain).indexes() == []


def test_explain_draws_the_table(cli, tmp_path):
    name = "<b>&\x1b\uffff"
    for number in range(4):
        rows = {name: range(number * 90, (number + 1) * 90)}
        write(tmp_path / f"t/{number}.parquet", rows, write_statistics=False, compression="none")
    ss.open(tmp_path / "t").create_index(name, zone_rows=10)
    where = f'"{name}" BETWEEN 90 AND 184'
    shown = cli("explain", tmp_path / "t", "-w", where, "--svg", tmp_path / "plan.svg").out
    assert "[" + "." * 18 + "#" * 18 + "++" + "." * 34 + "]" in shown
    text = "".join(ElementTree.parse(tmp_path / "plan.svg").getroot().itertext())
    assert '"<b>&\\x1b\ufffd" BETWEEN 90' in text
    assert "2 of 4, by zone map" in text and "covers 4 of 4 files" in text
