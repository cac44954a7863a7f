"""Replaying a Delta log: checkpoints, deletion vectors, columns, row ids, and what is refused."""

import datetime
import json
import pickle
import shutil
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest

import skipstone as ss
from delta_logs import DeltaLog, field, removal
from support import cold, ids, measured


@pytest.fixture
def log(tmp_path):
    return DeltaLog(tmp_path / "t", {"id": "long"}, features=["deletionVectors", "v2Checkpoint"])


def write_checkpoint(log, form, adds):
    def path(ending):
        return log.path_of(log.version, f"checkpoint.{ending}")

    sidecars = [{"sidecar": {"path": f"side%20{n}.parquet"}} for n in range(2)]
    if form == "single":
        log.checkpoint(adds)
    elif form == "parts":
        log.write_rows(path(f"{1:010}.{2:010}.parquet"), adds[:1])
        log.write_rows(path(f"{2:010}.{2:010}.parquet"), adds[1:] + log.definition)
    elif form == "json":
        log.write_lines(path(f"{uuid.uuid4()}.json"), [*log.definition, *adds, removal(adds[0])])
    else:
        log.write_rows(log.log / "_sidecars/side 0.parquet", adds[:1])
        log.write_rows(log.log / "_sidecars/side 1.parquet", adds[1:])
        write = log.write_lines if form.endswith("json") else log.write_rows
        write(path(form.replace("uuid", str(uuid.uuid4()))), log.definition + sidecars)


@pytest.mark.parametrize(
    "form", ["single", "parts", "json", "parquet", "uuid.parquet", "uuid.json"]
)
def test_a_checkpoint_stands_for_the_commits_before_it(log, form):
    adds = [log.ids(0, 3), log.ids(10, 3), *log.with_vectors([(log.ids(20, 3), [1])])]
    log.commit(*adds)
    write_checkpoint(log, form, adds)
    log.commit(removal(adds[1]), log.ids(30, 1))
    log.path_of(0).unlink()
    log.path_of(1).unlink()
    (log.log / "_last_checkpoint").write_text("{damaged")
    assert ids(cold(log.root).scan()) == [0, 1, 2, 20, 22, 30]
    rows, stats = measured(cold(log.root, version=1).scan("id = 11"))
    assert (rows["id"].to_pylist(), stats.data_files_opened) == ([11], 1)
    with pytest.raises(ss.SnapshotExpired, match="no version 0 any more"):
        ss.open(log.root, version=0)
    with pytest.raises(ss.ArgumentError, match="no version 3; its newest is 2"):
        ss.open(log.root, version=3)


def test_unfinished_checkpoints_and_other_files_are_passed_over(log):
    log.commit(log.ids(0, 2))
    log.write_rows(log.path_of(1, f"checkpoint.{1:010}.{2:010}.parquet"), log.definition)
    log.path_of(1, "checkpoint.parquet").touch()
    log.path_of(0, f"{1:020}.compacted.json").write_text("{")
    for version in 1, 2:
        log.path_of(version, "crc").write_text("{")
    table = cold(log.root)
    assert (table.snapshot_id, ids(table.scan())) == (1, [0, 1])


def test_large_files_of_the_log_are_read_in_pieces(log):
    real = log.ids(0, 1)["add"]

    def listed(first, count):
        spelled = '{{"numRecords":1,"minValues":{{"id":{0}}},"maxValues":{{"id":{0}}}}}'
        return [
            {"add": real | {"path": f"absent-{n}.parquet", "stats": spelled.format(n)}}
            for n in range(first, first + count)
        ]

    log.checkpoint(old := listed(1, 40_000))
    log.commit(*map(removal, old[:100]), *listed(50_000, 14_000), {"add": real})
    for context in ss.Context(), ss.Context(memory="4MiB"):  # That keeps no statistics.
        table = ss.open(log.root, context=context)
        assert table.scan().count() == 53_901
        assert ids(table.scan("id <= 100")) == [0]
        (level, *_) = [each for each in table.scan("id < 0").explain().levels if each.skipped]
        assert level.skipped == 53_901


@pytest.mark.parametrize(("storage", "folder"), [("u", ""), ("u", "ab"), ("p", "a b"), ("i", "")])
def test_deletion_vectors(log, storage, folder):
    adds = [log.ids(0, 5), log.ids(10, 5), log.file({"id": [20, 21]})]
    log.commit(*adds)
    first = log.with_vectors(zip(adds, [[0], [1, 4], [1]], strict=True), storage, folder)
    log.commit(*first, *map(removal, adds))  # The order within a commit means nothing.
    log.commit(removal(first[0]), *log.with_vectors([(adds[0], [0, 3])], storage, folder))
    assert ids(cold(log.root, version=2).scan()) == [1, 2, 3, 4, 10, 12, 13, 20]
    table = cold(log.root)
    assert table.scan().count() == 7
    assert table.context.stats.delete_files_opened == 0
    rows, stats = measured(table.scan("id < 5"))
    assert rows["id"].to_pylist() == [1, 2, 4]
    assert stats.delete_files_opened == (storage != "i")
    tasks = pickle.loads(pickle.dumps(list(table.scan().plan())))
    read = pa.concat_tables(task.read() for task in tasks)
    assert sorted(read["id"].to_pylist()) == [1, 2, 4, 10, 12, 13, 20]


def test_a_damaged_vector_is_an_error(log):
    (added,) = log.with_vectors([(log.ids(0, 5), [1])])
    log.commit(added)
    (path,) = log.root.glob("*.bin")
    whole = path.read_bytes()
    for damaged in whole[:-1], whole[:-5] + b"\2" + whole[-4:]:
        path.write_bytes(damaged)
        with pytest.raises(ss.FileError, match=path.name):
            cold(log.root).scan().to_arrow()
    path.write_bytes(whole)
    added["add"]["deletionVector"]["cardinality"] = 2
    log.commit(added)
    with pytest.raises(ss.FileError, match="deletes 1 rows but the table records 2"):
        cold(log.root).scan().to_arrow()


def test_what_is_missing_or_cut_is_named(log):
    for first in range(3):
        log.commit(added := log.ids(first, 1))
    (log.root / added["add"]["path"]).unlink()
    with pytest.raises(ss.FileError, match=added["add"]["path"] + ".*vanished"):
        cold(log.root).scan().to_arrow()
    whole = log.path_of(2).read_bytes()
    for size in range(len(whole) - 1):
        log.path_of(2).write_bytes(whole[:size])
        with pytest.raises(ss.FileError, match=log.path_of(2).name):
            ss.open(log.root)
    log.path_of(2).unlink()
    with pytest.raises(ss.FileError, match=f"{log.path_of(2).name}: this commit is missing"):
        ss.open(log.root)
    assert ids(ss.open(log.root, version=1).scan()) == [0]


@pytest.mark.parametrize("mode", ["name", "id"])
def test_column_mapping_at_every_depth(tmp_path, mode):
    def mapped(name, kind, number):
        return field(name, kind, columnMapping_id=number, columnMapping_physicalName=f"c{number}")

    def stored(number, kind):
        name = f"c{number}" if mode == "name" else f"other{number}"
        return pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})

    inner = {"type": "struct", "fields": [mapped("new", "long", 5), mapped("x", "long", 3)]}
    listed = {"type": "array", "elementType": inner, "containsNull": True}
    fields = [mapped("id", "long", 1), mapped("items", listed, 2), mapped("part", "string", 6)]
    log = DeltaLog(
        tmp_path / "t",
        fields,
        partition_by=["part"],
        features=["columnMapping"],
        settings={"delta.columnMapping.mode": mode},
    )
    item = pa.struct([stored(4, pa.int64()), stored(3, pa.int64())])
    schema = pa.schema([stored(2, pa.list_(item)), stored(1, pa.int64())])
    rows = pa.table([pa.array([[(4, 3)]], pa.list_(item)), [1]], schema=schema)
    log.commit(log.file(rows, {"maxValues": {"c1": 1, "id": 0}}, partitionValues={"c6": "a"}))
    table = cold(log.root)
    assert measured(table.scan("id > 1"))[1].data_files_opened == 0
    assert table.scan("id = 1").to_arrow().to_pylist() == [
        {"id": 1, "items": [{"new": None, "x": 3}], "part": "a"}
    ]


def test_a_file_may_spell_a_name_in_another_case(log):
    log.commit(log.file({"ID": [7]}))
    assert ids(cold(log.root).scan()) == [7]


@pytest.mark.parametrize(
    ("kind", "text", "value"),
    [
        ("string", "", None),
        ("string", "null", "null"),
        ("integer", None, None),
        ("boolean", "true", True),
        ("double", "-1.5E10", -1.5e10),
        ("decimal(5,2)", "1.5", Decimal("1.50")),
        ("date", "1969-12-31", datetime.date(1969, 12, 31)),
        ("timestamp", "1970-01-01 00:00:01.5", datetime.datetime.fromtimestamp(1.5, datetime.UTC)),
        ("timestamp", "1970-01-01T00:00:02Z", datetime.datetime.fromtimestamp(2, datetime.UTC)),
        ("binary", "ab", b"ab"),
        ("binary", r"\u0001\u00FF", b"\1\xff"),
    ],
)
def test_partition_values_come_from_the_log(tmp_path, kind, text, value):
    log = DeltaLog(tmp_path / "t", {"p": kind, "id": "long"}, partition_by=["p"])
    log.commit(log.file({"id": [1], "p": ["stored"]}, partitionValues={"p": text}))
    table = cold(log.root)
    rows, stats = measured(table.scan("p IS NOT NULL" if value is None else "p IS NULL"))
    assert (len(rows), stats.data_files_opened) == (0, 0)
    assert table.scan().to_arrow().to_pylist() == [{"p": value, "id": 1}]


def test_a_year_of_five_digits_has_a_plus(tmp_path):
    kinds = {"d": "date", "ts": "timestamp", "stored": "date"}
    log = DeltaLog(tmp_path / "t", kinds, partition_by=["d", "ts"])
    days = 2_932_897
    values = {"d": "+10000-01-01", "ts": "+10000-01-01 00:00:00"}
    stats = {"minValues": {"stored": "+10000-01-01"}}
    log.commit(log.file({"stored": pa.array([days], pa.date32())}, stats, partitionValues=values))
    table = cold(log.root)
    assert measured(table.scan("stored < '9999-01-01'"))[1].data_files_opened == 0
    rows = table.scan("d > '9999-12-31'").to_arrow()
    assert (rows["d"][0].value, rows["ts"][0].value) == (days, days * 86_400 * 10**6)


@pytest.mark.parametrize("kind", ["byte", "variant"])
def test_a_faulty_partition_value_is_an_error(tmp_path, kind):
    log = DeltaLog(tmp_path / "t", {"p": kind, "id": "long"}, partition_by=["p"])
    log.commit(log.file({"id": [1]}, partitionValues={"p": "300"}))
    with pytest.raises(ss.FileError, match='"300" of column "p"'):
        cold(log.root).scan("p IS NOT NULL").to_arrow()


def test_paths_are_decoded_once_and_may_be_absolute(log, tmp_path):
    inside, outside = log.ids(0, 1), log.ids(1, 1)
    (log.root / inside["add"]["path"]).rename(log.root / "b%20c.parquet")
    (log.root / outside["add"]["path"]).rename(tmp_path / "a b.parquet")
    inside["add"]["path"] = "b%2520c.parquet"
    outside["add"]["path"] = (tmp_path / "a b.parquet").as_uri()
    log.commit(inside, outside)
    assert ids(cold(log.root).scan()) == [0, 1]
    log.commit({"remove": {"path": f"{tmp_path}/a%20b.parquet"}})
    assert ids(cold(log.root).scan()) == [0]


def test_tracked_rows_keep_their_ids(tmp_path):
    settings = {
        "delta.enableRowTracking": "true",
        "delta.rowTracking.materializedRowIdColumnName": "kept",
    }
    log = DeltaLog(tmp_path / "t", {"id": "long"}, features=["deletionVectors"], settings=settings)
    log.commit(first := log.ids(0, 4, baseRowId=100))
    moved = log.file({"id": [11, 50, 13], "kept": [101, None, 103]}, {}, baseRowId=104)
    log.commit(removal(first), *log.with_vectors([(first, [1, 3])]), moved)
    table = cold(log.root)
    rows = table.scan(columns=["rowid", "id"]).to_arrow().sort_by("rowid")
    assert rows.to_pydict() == {"rowid": [100, 101, 102, 103, 105], "id": [0, 11, 2, 13, 50]}
    taken = table.take([105, 103, 104, 100, 7], missing="null")
    assert taken["id"].to_pylist() == [50, 13, None, 0, None]
    assert ids(table.scan("rowid > 103")) == [50]
    assert "Row ids are stable" in str(table.info())


def test_other_row_ids_are_positions(log):
    log.commit(log.file({"id": [0, 1]}), *log.with_vectors([(log.ids(10, 3), [1])]))
    table = cold(log.root)
    assert table.take([4, 3, 0], missing="null")["id"].to_pylist() == [12, None, 0]
    assert ids(cold(log.root).scan("rowid >= 2")) == [10, 12]
    assert "positions within this version" in str(table.info())


def test_refresh_reads_only_new_commits(log):
    for first in range(5):
        log.commit(log.ids(first, 1))
    table = cold(log.root, version=4)
    log.commit(log.ids(5, 1))
    before = table.context.stats
    table.refresh()
    assert (table.context.stats - before).read_calls == 2
    assert (table.snapshot_id, ids(table.scan())) == (6, list(range(6)))


def test_refresh_names_a_newest_commit_that_has_vanished(log):
    log.commit(log.ids(0, 1))
    log.commit(log.ids(1, 1))
    table = cold(log.root)
    log.path_of(2).unlink()
    with pytest.raises(ss.FileError, match="commit 2 has vanished"):
        table.refresh()
    assert ids(table.scan()) == [0, 1]


def test_a_table_that_is_made_again_shares_nothing_with_the_old_one(tmp_path):
    table = None
    for value in 1, 2:
        shutil.rmtree(tmp_path / "t", ignore_errors=True)
        log = DeltaLog(tmp_path / "t", {"id": "long"})
        added = log.file({"id": [value]})
        (log.root / added["add"]["path"]).rename(log.root / "same.parquet")
        log.commit({"add": added["add"] | {"path": "same.parquet"}})
        table = table or cold(log.root)
        table.refresh()
        assert ids(table.scan(f"id = {value}")) == [value]
        table.create_index("id")


def test_a_pickled_handle_stays_at_its_version_even_without_its_log(log):
    log.commit(log.ids(0, 2), log.ids(2, 2))
    pickled = pickle.dumps(cold(log.root))
    log.commit(log.ids(4, 2))
    table = pickle.loads(pickled)
    rows, stats = measured(table.scan("id >= 3"))
    assert (rows["id"].to_pylist(), stats.data_files_opened) == ([3], 1)
    shutil.rmtree(log.log)
    with pytest.warns(ss.SkipstoneWarning, match="statistics are not used"):
        assert ids(pickle.loads(pickled).scan("id >= 3")) == [3]


@pytest.mark.parametrize("feature", ["catalogManaged", "fromTheFuture"])
def test_a_reader_feature_that_we_lack_is_named(tmp_path, feature):
    log = DeltaLog(tmp_path / "t", {"id": "long"}, features=[feature])
    with pytest.raises(ss.FileError, match=f'reader feature "{feature}"'):
        ss.open(log.root)
    log.commit({"protocol": {"minReaderVersion": 1, "writerFeatures": [feature]}})
    assert ss.open(log.root).scan().count() == 0
    log.commit({"protocol": {"minReaderVersion": 4}})
    with pytest.raises(ss.FileError, match="reader version 4"):
        ss.open(log.root)


def test_a_type_that_we_lack_costs_only_its_column(tmp_path):
    log = DeltaLog(tmp_path / "t", {"id": "long", "span": "interval year to month"})
    log.commit(log.file({"id": [1], "span": [2]}, json.dumps({"nullCount": {"span": 0}})))
    table = cold(log.root)
    assert ids(table.scan(columns=["id"])) == [1]
    for where, columns in (None, None), ("span IS NULL", ["id"]):
        with pytest.raises(ss.SchemaError, match='"span" has the type "interval year to month"'):
            table.scan(where, columns=columns).to_arrow()


def test_what_is_not_for_a_delta_table_is_refused(log):
    with pytest.raises(ss.ArgumentError, match="no tags"):
        ss.open(log.root, tag="a")
    with pytest.raises(ss.ArgumentError, match="its own schema"):
        ss.open(log.root, schema=pa.schema({"id": pa.int8()}))
    with pytest.raises(ss.ArgumentError):
        ss.open(log.root).append({"id": [1]})
