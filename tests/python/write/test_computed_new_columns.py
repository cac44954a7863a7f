"""Columns that are added with a value for every row, while the others' pages are copied."""

import datetime
import decimal
import os
import uuid

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from our_lake import NOW, made_by_us, rows, stored

import skipstone as ss
from skipstone import _core, _writing
from skipstone._formula import Formula


def images(first, count):
    keys = range(first, first + count)
    return {"k": list(keys), "image": [os.urandom(5000) for _ in keys]}


def small_groups(lake, ours, data, **options):
    """A table of one file, whose row groups have a few dozen rows."""
    made_by_us(lake, memory="1MiB").create_table("t", data, **options)
    return ours.table("t")


def chunks(path, column):
    """The stored bytes of a column in each row group."""
    metadata = pq.read_metadata(path)
    with open(path, "rb") as file:
        whole = file.read()
    found = [metadata.row_group(i).column(column) for i in range(metadata.num_row_groups)]
    starts = [each.dictionary_page_offset or each.data_page_offset for each in found]
    return [whole[at : at + c.total_compressed_size] for at, c in zip(starts, found, strict=True)]


def test_the_other_columns_are_copied_and_not_decoded(lake, ours):
    table = small_groups(lake, ours, images(0, 200))
    table.rename_column("image", "picture")
    before, [old], snapshot = rows(table), table.files, table.snapshot_id
    pages = table.context.stats.pages_read
    result = table.add_column("half", pa.float32(), value=ss.sql("k / $n"), params={"n": 2})
    groups = len(chunks(old, 1))
    assert 1 < groups < table.context.stats.pages_read - pages <= 3 * groups
    assert (result.snapshot_id, result.rows_updated, result.rows_deleted) == (snapshot + 1, 200, 0)
    assert chunks(table.files[0], 1) == chunks(old, 1)
    assert pq.read_table(table.files[0], page_checksum_verification=True).num_rows == 200
    assert rows(lake.assert_reads()) == [(*row, row[1] / 2) for row in before]
    assert table.take([150])["picture"][0].as_py() == before[150][2]
    assert table.scan("k > 50").verify().lies == []
    assert rows(ours.table("t", snapshot=snapshot)) == before


@pytest.mark.parametrize("dead", [[7, 8, 9, 199], range(0, 200, 3)])
@pytest.mark.parametrize("kind", ["text with nulls", 1, 100, 768, 1024])
def test_large_values_are_copied_around_deleted_rows(lake, ours, dead, kind):
    data = images(0, 200)
    gone = [data["image"][k] for k in dead]
    if isinstance(kind, int):
        data["other"] = np.random.default_rng(0).random((200, kind), np.float32)
    else:
        data["other"] = [None if k % 7 == 0 else f"{k} " * 2000 for k in range(200)]
    table = small_groups(lake, ours, data)
    table.delete("k IN $dead", params={"dead": dead})
    before, pages = rows(table), table.context.stats.pages_read
    result = table.add_column("half", pa.float32(), value=ss.sql("k / 2"))
    [path] = table.files
    assert table.context.stats.pages_read - pages <= 4 * len(chunks(path, 1))
    assert result.rows_updated == len(before) == 200 - len(dead)
    assert rows(lake.assert_reads()) == [(*row, row[1] / 2) for row in before]
    plain = pq.read_table(path, page_checksum_verification=True)
    assert plain.select(["image", "other"]).to_pylist() == [
        {"image": row[2], "other": row[3]} for row in before
    ]
    assert not any(image in chunk for chunk in chunks(path, 1) for image in gone)
    assert table.take([10, 100], columns=["image", "other"]).to_pylist() == [
        {"image": row[2], "other": row[3]} for row in before if row[0] in (10, 100)
    ]
    assert table.scan("other IS NULL").count() == sum(row[3] is None for row in before)
    assert table.scan("image IS NULL OR k > 50").verify().lies == []

    table.delete("k = 100")
    table.add_column("twice", value=ss.sql("k * 2"))
    assert rows(lake.assert_reads()) == [(*r, r[1] / 2, r[1] * 2) for r in before if r[1] != 100]


def test_other_lists_are_decoded_around_deleted_rows(lake, ours):
    ragged = [[0.5 * k] * (1100 + k) for k in range(200)]
    chance = np.random.default_rng(0)
    short = [[*chance.random(99).tolist(), None if k % 4 == 0 else 1.0] for k in range(200)]
    table = small_groups(lake, ours, {**images(0, 200), "ragged": ragged, "short": short})
    table.delete("k % 10 = 3")
    before = rows(table)
    table.add_column("half", pa.float32(), value=ss.sql("k / 2"))
    assert rows(lake.assert_reads()) == [(*row, row[1] / 2) for row in before]


def test_every_type_keeps_its_values_and_true_statistics(shared_lake):
    data = pa.table(
        {
            "k": [1, 2, 3],
            "flag": [True, None, False],
            "small": pa.array([200, 1, None], pa.uint8()),
            "zero": [0.0, 0.0, 1.5],
            "nan": [1.0, float("nan"), 2.0],
            "single": pa.array([0.1, 0.2, 0.3], pa.float32()),
            "price": pa.array([decimal.Decimal("-1.50"), None, 2], pa.decimal128(30, 2)),
            "text": ["a", "é" * 400, None],
            "word": ["x", "", "z"],
            "nothing": pa.array([None] * 3, pa.string()),
            "id": pa.array([uuid.UUID(int=i).bytes for i in range(3)], pa.uuid()),
            "second": pa.array([datetime.datetime(2026, 1, 1)] * 3, pa.timestamp("s")),
            "day": [datetime.date(2026, 1, i) for i in (1, 2, 3)],
            "list": [[1, None], [], None],
            "struct": [{"a": 1, "b": ["x"]}, None, {"a": None, "b": None}],
            "map": pa.array([[("a", 1)], [], None], pa.map_(pa.string(), pa.int32())),
        }
    )
    table = made_by_us(shared_lake).create_table("t", data)
    query = "SELECT column_id, value_count, null_count, min_value, max_value, contains_nan FROM "
    query += "__ducklake_metadata_l.ducklake_file_column_stats WHERE column_id < 23 ORDER BY 1"
    described, before = shared_lake.sql(query), shared_lake.sql("FROM t")
    table.add_column("name", value=ss.sql("upper(word)"))
    assert table.schema.field("name").type == pa.string()
    shared_lake.assert_reads()
    assert repr(shared_lake.sql("SELECT * EXCLUDE (name) FROM t")) == repr(before)
    both = shared_lake.sql(query)
    assert set(both) == set(described)
    assert {row[0] for row in both if both.count(row) == 2} >= {1, 2, 3, 4, 6, 7, 9, 10, 11, 13}
    for where in "nan > 5", "text > 'b'", "second = '2026-01-01'", "name = 'Z'", "small > 199":
        assert table.scan(where).count() == len(shared_lake.sql(f"FROM t WHERE {where}")) > 0


def test_a_function_of_batches(lake, ours):
    table = small_groups(lake, ours, images(0, 100))
    sizes = []

    def embed(batch):
        assert batch.schema.names == ["rowid", "k"]
        sizes.append(len(batch))
        return np.outer(batch["k"], [0.1, 2])

    vector = pa.list_(pa.float32(), 2)
    table.add_column("v", vector, value=embed, columns=["rowid", "k"], batch_size=7)
    assert (sum(sizes), max(sizes)) == (100, 7)
    found = ss.to_numpy(lake.assert_reads().scan(order_by="k"))["v"]
    assert np.array_equal(found, np.outer(range(100), [0.1, 2]).astype("float32"))


def test_deleted_inlined_and_foreign_rows(lake, ours, tmp_path):
    table = small_groups(lake, ours, images(0, 200))
    table.delete("k IN (3, 4, 199)")
    table.add_column("later", pa.int32(), default=7)
    lake.sql("INSERT INTO t (k) FROM range(200, 230); INSERT INTO t (k) VALUES (300), (301)")
    lake.sql("DELETE FROM t WHERE k IN (100, 210, 300)")
    pq.write_table(pa.table({"k": [400]}), tmp_path / "registered.parquet")
    table.register_files(tmp_path / "registered.parquet")
    table.widen_column("later", pa.int64())
    before = rows(table)
    result = table.add_column("double", pa.int64(), value=lambda batch: pc.multiply(batch["k"], 2))
    assert rows(lake.assert_reads()) == [(*row, 2 * row[1]) for row in before]
    changes = table.changes(result.snapshot_id).aggregate({"n": "count(*)"}, group_by="change_type")
    assert sorted(map(tuple, map(dict.values, changes.to_pylist()))) == [
        ("update_postimage", len(before)),
        ("update_preimage", len(before)),
    ]
    lake.sql("INSERT INTO t (k, double) VALUES (500, 1); UPDATE t SET double = 0 WHERE k < 50")
    lake.assert_reads().compact()
    ours.expire(**NOW)
    assert lake.assert_reads().scan().count() == len(before) + 1


def test_partitions_stay(lake, ours):
    table = ours.create_table("t", {"k": range(9), "p": ["a", "b", None] * 3}, partition_by="p")
    folders = sorted(map(os.path.dirname, table.files))
    table.add_column("n", value=ss.sql("k + 1"))
    assert sorted(map(os.path.dirname, table.files)) == folders
    assert lake.assert_reads().shards("p")
    assert lake.values("SELECT n FROM t WHERE p = 'b' ORDER BY 1") == [2, 5, 8]


def test_new_values_that_outweigh_the_budget(lake, ours):
    ours.create_table("t", {"k": range(4000)})
    table = made_by_us(lake, memory="4MiB").table("t")
    vector = pa.list_(pa.float32(), 1000)
    table.add_column("v", vector, value=lambda batch: np.outer(batch["k"], np.ones(1000)))
    assert table.context.peak_memory <= 4 << 20
    assert table.scan("v[1000] = k AND k = rowid").count() == 4000


def test_an_empty_table(lake, ours):
    table = ours.create_table("t", pa.schema({"k": pa.int32()}))
    table.add_column("n", value=ss.sql("k > 1"))
    assert lake.assert_reads().schema == pa.schema({"k": pa.int32(), "n": pa.bool_()})


def fails_late(batch):
    return [1 / (150 - k) for k in batch["k"].to_pylist()]


@pytest.mark.parametrize(
    ("name", "options", "error", "message"),
    [
        ("n", {"value": fails_late}, ZeroDivisionError, "division"),
        ("n", {"value": lambda batch: [1.0]}, ss.SchemaError, "gave 1 values for"),
        ("n", {"value": lambda batch: None}, ss.SchemaError, "cannot use these values"),
        ("n", {"value": lambda batch: ["x"] * len(batch)}, ss.SchemaError, 'column "n"'),
        ("K", {"value": ss.sql("1")}, ss.SchemaError, "already"),
        ("n", {"value": ss.sql("missing")}, ss.Error, "missing"),
        ("n", {"value": "k + 1"}, ss.ArgumentError, "ss.sql"),
        ("n", {"value": ss.sql("1"), "default": 1}, ss.ArgumentError, "not both"),
        ("n", {"value": len, "columns": []}, ss.ArgumentError, "at least one column"),
    ],
)
def test_a_failure_changes_nothing(lake, ours, name, options, error, message):
    table = small_groups(lake, ours, images(0, 200))
    before = stored(lake), table.snapshot_id
    with pytest.raises(error, match=message):
        table.add_column(name, pa.float64(), **options)
    assert (stored(lake), ours.table("t").snapshot_id) == before


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda table: table.append({"k": [9]}),
        lambda table: table.delete("k = 1"),
        lambda table: table.add_column("other", pa.int8()),
    ],
)
def test_conflicts(ours, meanwhile):
    table = ours.create_table("t", {"k": [1, 2]})
    meanwhile(ours.table("t"))
    with pytest.raises(ss.ConflictError):
        table.add_column("n", value=ss.sql("k"))


def test_a_commit_id_lands_once(ours):
    table = ours.create_table("t", {"k": [1, 2]})
    results = [table.add_column("n", value=ss.sql("k"), commit_id="job") for _ in range(2)]
    assert [result.already_committed for result in results] == [False, True]


@pytest.mark.parametrize("count", [1, 3, 50])
def test_parts_that_other_processes_write(lake, ours, count):
    table = small_groups(lake, ours, images(0, 200))
    lake.sql("INSERT INTO t (k) VALUES (300), (301); DELETE FROM t WHERE k = 70")
    table = lake.table()
    before, formula = rows(table), Formula("n", ss.sql("-k"), None, None, None)

    def write_parts():
        with formula.encoded() as encoded:
            write = _writing.options(None, None)
            pending = _core.PendingColumn.begin(table._core, formula.field(None), encoded, write)
            job, context = pending.instructions(), table.context._core
            return pending, [
                pending.write_files(job, encoded, i, count, context) for i in range(count)
            ]

    pending, receipts = write_parts()
    with pytest.raises(ss.ArgumentError, match="one receipt for each part"):
        pending.commit([*receipts, receipts[0]])
    pending, receipts = write_parts()
    assert pending.commit(receipts)["rows_updated"] == len(before)
    assert rows(lake.assert_reads()) == [(*row, -row[1]) for row in before]
    assert table.take([201, 5])["n"].to_pylist() == [-301, -5]
