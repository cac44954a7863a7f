"""The data source, driven as Spark's workers drive it but without a session, so in many cases."""

import json
import pickle
import random

import pyarrow as pa
import pytest

import random_tables
import skipstone as ss
from support import TRAPS, connect, lacking, write

try:
    from pyspark.sql import datasource as spark

    from skipstone.spark import SkipstoneDataSource
except ImportError:
    lacking("pyspark is not installed")

TABLES = sorted({case["table"] for case in json.loads((TRAPS / "cases.json").read_text())})
COMPARISONS = {
    spark.EqualTo: "=",
    spark.EqualNullSafe: "IS NOT DISTINCT FROM",
    spark.LessThan: "<",
    spark.LessThanOrEqual: "<=",
    spark.GreaterThan: ">",
    spark.GreaterThanOrEqual: ">=",
}


def shipped(value):
    return pickle.loads(pickle.dumps(value))


def read(source, filters=()):
    reader = shipped(source).reader(source.schema())
    if filters:
        assert list(reader.pushFilters(filters)) == filters
    executor = shipped(reader)
    return [batch for part in reader.partitions() for batch in executor.read(shipped(part))]


@pytest.mark.parametrize("name", TABLES)
def test_a_pushed_filter_keeps_every_match_in_the_traps(name):
    """DuckDB compares these types as Spark does."""
    options = {"path": str(TRAPS / name), "union_by_name": "true", "pushdown": "true"}
    source, rng = SkipstoneDataSource(options), random.Random(name)
    rows = pa.Table.from_batches(read(source))
    with connect() as duck:
        duck.execute("PRAGMA disable_optimizer; CREATE TABLE t AS FROM rows")
        for column in (field.name for field in rows.schema if not pa.types.is_nested(field.type)):
            for _ in range(12):
                row = rng.randrange(len(rows))
                kind, negated = rng.choice(list(COMPARISONS)), rng.random() < 0.4
                try:
                    test = kind((column,), rows[column][row].as_py())
                except (OverflowError, ValueError):  # Spark could not hand this value over either.
                    continue
                value = f'(SELECT "{column}" FROM t WHERE rowid = {row})'
                where = f'{"NOT " * negated}("{column}" {COMPARISONS[kind]} {value})'
                expected = {n for (n,) in duck.sql(f"SELECT id FROM t WHERE {where}").fetchall()}
                batches = read(source, [spark.Not(test) if negated else test])
                assert expected <= {n for b in batches for n in b["id"].to_pylist()}, where


@pytest.mark.parametrize(
    ("test", "rows"),
    [
        (spark.In(("id",), (7, 39_000)), 2),
        (spark.Not(spark.LessThan(("id",), 39_990)), 10),
        (spark.EqualNullSafe(("part",), 3), 4000),
        (spark.IsNull(("text",)), 0),
        (spark.StringStartsWith(("text",), "event 1200"), 11),
        (spark.StringEndsWith(("text",), "9999"), 4),
        (spark.StringContains(("text",), "t_1"), 0),
    ],
    ids=str,
)
def test_each_kind_of_filter_is_applied(events, test, rows):
    source = SkipstoneDataSource({"path": str(events), "pushdown": "true"})
    assert sum(map(len, read(source, [test]))) == rows


@pytest.mark.parametrize("seed", range(30))
def test_random_tables_keep_their_values_in_sparks_types(seed, tmp_path):
    data = random_tables.make(random.Random(f"spark {seed}"), tmp_path).data
    names = [field.name for field in data.schema if not pa.types.is_decimal256(field.type)]
    source = SkipstoneDataSource({"path": str(tmp_path), "columns": ",".join(names)})
    found = sorted((row for b in read(source) for row in b.to_pylist()), key=lambda row: row["id"])
    assert plain(found) == plain(data.select(names).to_pylist())


def plain(value):
    if isinstance(value, list | dict):
        return [plain(part) for part in (value.values() if isinstance(value, dict) else value)]
    return "NaN" if value != value else getattr(value, "bytes", value)


@pytest.mark.parametrize("limit", [0, 1, 4000, 4001, 39_999, 50_000])
@pytest.mark.parametrize("where", ["true", "id >= 500", "bucket < 90"])
def test_limits(events, where, limit):
    options = {"path": str(events), "where": where, "limit": str(limit), "task_bytes": "50KiB"}
    found = [n for batch in read(SkipstoneDataSource(options)) for n in batch["id"].to_pylist()]
    assert found == ss.open(events).scan(where, ordered=True).to_arrow()["id"].to_pylist()[:limit]


@pytest.mark.parametrize("start", ["~", "file://{home}", "file:{home}"])
def test_the_driver_resolves_a_path_for_the_executors(start, tmp_path, monkeypatch):
    write(tmp_path / "plain" / "a.parquet", {"id": [1]})
    ss.Lake(f"ducklake:sqlite:{tmp_path}/lake.db", create=True).create_table("t", {"id": [1]})
    (tmp_path / "lake.db.files").rename(tmp_path / "moved")
    start = start.format(home=tmp_path)
    lake = {"path": f"ducklake:sqlite:{start}/lake.db", "table": "t"}
    for options in (
        {"path": f"{start}/plain", "index_dir": f"{start}/indexes"},
        {"paths": json.dumps([f"{start}/plain/*.parquet"])},
        lake | {"data_path": f"{start}/moved"},
        lake | {"data_path": f"{start}/moved", "moved": "true"},
    ):
        monkeypatch.setenv("HOME", str(tmp_path))
        source = SkipstoneDataSource(options)
        monkeypatch.setenv("HOME", str(tmp_path / "another user"))
        assert pa.Table.from_batches(read(source))["id"].to_pylist() == [1]


def test_a_later_files_column_is_not_left_out_unasked(tmp_path):
    write(tmp_path / "a.parquet", {"id": [1]})
    write(tmp_path / "b.parquet", {"id": [2], "late": [3]})
    with pytest.raises(ss.SchemaError, match="union_by_name"):
        read(SkipstoneDataSource({"path": str(tmp_path)}))
    assert sum(map(len, read(SkipstoneDataSource({"path": str(tmp_path), "columns": "id"})))) == 2


def test_executors_get_no_list_of_files(endless):
    source = SkipstoneDataSource({"path": str(endless)})
    reader = source.reader(source.schema())
    assert len(pickle.dumps((source, reader))) < 2000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"were": "id = 1"}, 'no option "were"'),
        ({"where": " "}, "where is empty"),
        ({"where": "true) OR (true"}, "position"),
        ({"limit": "-1"}, "whole number"),
        ({"pushdown": "yes"}, "true or false"),
        ({"snapshot": "3"}, "only for lakes"),
        ({"path": "ducklake:sqlite:lake.db"}, "the option table"),
        ({"storage.aws_secret_access_key": "hunter2"}, "would log"),
        ({"storage.token": "hunter2"}, "would log"),
        ({"path": "ducklake:postgres:host=127.0.0.1 password = hunter2"}, "PGPASSWORD"),
        ({"path": "ducklake:postgres:postgresql://me:hunter2@127.0.0.1/db"}, "PGPASSWORD"),
    ],
)
def test_refusals(events, options, message):
    with pytest.raises(ss.Error, match=message) as caught:
        SkipstoneDataSource({"path": str(events), **options})
    assert "hunter2" not in str(caught.value)
