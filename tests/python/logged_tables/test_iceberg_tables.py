"""Iceberg tables that are written entry by entry: finding them, columns, skipping and refusals."""

import datetime
import gzip
import json
import pickle
import uuid
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest

import skipstone as ss
from iceberg_files import IcebergFiles, avro, bound, column, long
from support import cold, ids, measured

NAN = float("nan")


@pytest.fixture
def files(tmp_path):
    return IcebergFiles(tmp_path / "t", {"id": "long"}, partition_by=[(1, "truncate[10]", "long")])


def test_a_folder_is_opened_by_its_hint_and_later_numbers(files):
    files.commit([files.ids(0, 1)])
    files.commit([files.ids(1, 1)])
    hint = files.root / "metadata/version-hint.text"
    files.path.with_name("v3.gz.metadata.json").write_bytes(gzip.compress(files.path.read_bytes()))
    files.path.rename(files.path.with_name("00007-a.metadata.json"))
    for text in "1\r\n", "v2", "00007-a", "00007-a.metadata.json":
        hint.write_text(text)
        assert ids(cold(files.root).scan()) == [0, 1]
    hint.write_text("9")
    with pytest.raises(ss.FileError, match=r'version-hint.text: it names the version "9"'):
        ss.open(files.root)
    hint.unlink()
    with pytest.raises(ss.ArgumentError, match=r"the newest is .*/00007-a.metadata.json$"):
        ss.open(files.root)
    assert ids(cold(files.root / "metadata/v2.metadata.json").scan()) == [0]
    empty = cold(files.root / "metadata/v1.metadata.json")
    assert (empty.snapshot_id, empty.files, empty.scan().count()) == (None, [], 0)


def test_a_table_that_has_moved_keeps_its_deletes(files, tmp_path, monkeypatch):
    files.commit([data := files.ids(0, 3)])
    files.commit([files.position_deletes([(data, [1])])])
    files.root.rename(tmp_path / "b%20c")
    monkeypatch.chdir(tmp_path)
    for source in "b%20c", f"./b%20c/metadata/{files.path.name}":
        assert ids(cold(source).scan()) == [0, 2]


def test_a_relative_path_to_a_file_beside_the_table(files, tmp_path):
    entry = files.ids(0, 2)
    Path(entry["file_path"]).rename(tmp_path / "added.parquet")
    files.metadata["location"] = "old/warehouse/t"
    files.commit([entry | {"file_path": "old/warehouse/added.parquet"}])
    assert ids(cold(files.root).scan()) == [0, 1]


def test_a_metadata_file_that_lies_elsewhere(files, tmp_path):
    files.commit([files.ids(0, 1)])
    files.metadata["properties"]["write.metadata.path"] = f"file:{tmp_path}/metadata"
    for folder in tmp_path, tmp_path / "metadata":
        folder.mkdir(exist_ok=True)
        (folder / "a.metadata.json").write_text(json.dumps(files.metadata))
        assert ids(cold(folder / "a.metadata.json").scan()) == [0]


def test_snapshots_branches_and_tags(files):
    for first in range(3):
        files.commit([files.ids(first, 1)])
    files.metadata["current-snapshot-id"] = 2
    refs = {"old": {"snapshot-id": 1, "type": "tag"}, "work": {"snapshot-id": 1, "type": "branch"}}
    files.metadata["refs"] = refs
    files.evolve([column(1, "renamed", "long")])
    for options, name, count in [
        ({}, "renamed", 2),
        ({"tag": "main"}, "renamed", 2),
        ({"version": 3}, "id", 3),
        ({"tag": "old"}, "id", 1),
        ({"tag": "work"}, "renamed", 1),
    ]:
        table = pickle.loads(pickle.dumps(cold(files.root, **options)))
        assert table.scan().to_arrow().to_pydict() == {name: list(range(count))}
        assert table.snapshot_id == count
    refs["work"]["snapshot-id"] = 3
    files.save()
    table.refresh()
    assert table.snapshot_id == 3
    with pytest.raises(ss.ArgumentError, match='no branch or tag "x"; it has "old", "work"'):
        ss.open(files.root, tag="x")
    with pytest.raises(ss.ArgumentError, match="no snapshot 9"):
        ss.open(files.root, version=9)


def test_version_1_may_list_its_manifests_itself(tmp_path):
    files = IcebergFiles(tmp_path / "t", {"id": "long"}, version=1)
    files.commit([files.ids(0, 2)], [files.ids(2, 2)])
    (snapshot,) = files.metadata["snapshots"]
    del snapshot["manifest-list"], files.metadata["partition-specs"]
    snapshot["manifests"] = [listed["manifest_path"] for listed in files.manifests]
    files.metadata |= {"schema": files.metadata.pop("schemas")[0], "partition-spec": []}
    files.save()
    assert ids(pickle.loads(pickle.dumps(cold(files.root))).scan("id > 0")) == [1, 2, 3]


@pytest.mark.parametrize("codec", ["null", "deflate", "snappy", "zstandard"])
def test_a_manifest_or_list_that_is_cut_anywhere_is_named(tmp_path, codec):
    files = IcebergFiles(tmp_path / "t", {"id": "long"}, codec=codec, per_block=1)
    files.commit([files.ids(0, 1), files.ids(1, 1)], [files.ids(2, 1)])
    assert ids(cold(files.root).scan()) == [0, 1, 2]
    listing = files.metadata["snapshots"][0]["manifest-list"]
    for path in map(Path, [files.manifests[0]["manifest_path"], listing]):
        whole = path.read_bytes()
        marker = whole[-16:]
        ends = [at + 16 for at in range(len(whole) - 16) if whole.startswith(marker, at)]
        for size in [*range(0, len(whole), 97), *ends, len(whole) - 1]:
            path.write_bytes(whole[:size])
            with pytest.raises(ss.FileError, match=path.name):
                ss.open(files.root).scan().count()
        path.unlink()
        with pytest.raises(ss.FileError, match=path.name):
            _ = ss.open(files.root).files
        path.write_bytes(whole)


def test_a_list_that_is_cut_before_its_deletes_is_named(tmp_path):
    files = IcebergFiles(tmp_path / "t", {"id": "long"}, per_block=1)
    files.commit([data := files.ids(0, 2)])
    files.commit([files.position_deletes([(data, [0])])])
    path = Path(files.metadata["snapshots"][1]["manifest-list"])
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.rindex(whole[-16:], 0, -16) + 16])
    with pytest.raises(ss.FileError, match=f"{path.name}: it lists 0 delete files"):
        ss.open(files.root)


def cut_last_manifest(files):
    path = Path(files.metadata["snapshots"][-1]["manifest-list"])
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.rindex(whole[-16:], 0, -16) + 16])
    return path.name


@pytest.mark.parametrize("lost", ["deletes", "data"])
@pytest.mark.parametrize("counts_deletes_as_data", [False, True])
def test_a_list_that_has_lost_one_of_several_manifests(tmp_path, lost, counts_deletes_as_data):
    files = IcebergFiles(tmp_path / "t", {"id": "long"}, per_block=1)
    files.commit([data := files.ids(0, 3)])
    files.commit([files.position_deletes([(data, [0])])])
    files.commit([files.ids(3, 1) if lost == "data" else files.position_deletes([(data, [1])])])
    for count, snapshot in enumerate(files.metadata["snapshots"] * counts_deletes_as_data, 1):
        snapshot["summary"] = {"total-data-files": str(count), "total-records": str(count + 2)}
    files.save()
    assert ids(cold(files.root).scan()) == ([1, 2, 3] if lost == "data" else [2])
    with pytest.raises(ss.FileError, match=cut_last_manifest(files) + ".*cut short"):
        ss.open(files.root)


def test_a_list_that_has_lost_all_needs_no_totals(files):
    files.commit([files.ids(0, 1)])
    files.metadata["snapshots"][0]["summary"] = {"added-data-files": "1"}
    files.save()
    with pytest.raises(ss.FileError, match=cut_last_manifest(files)):
        ss.open(files.root)


def test_totals_that_were_too_high_before_prove_nothing(tmp_path):
    files = IcebergFiles(tmp_path / "t", {"id": "long"}, per_block=1)
    for first in range(2):
        files.commit([files.ids(first, 1)])
        summary = files.metadata["snapshots"][-1]["summary"]
        summary["total-data-files"] = summary["total-records"] = str(first + 9)
    files.save()
    assert ids(cold(files.root).scan()) == [0, 1]
    with pytest.raises(ss.FileError, match=cut_last_manifest(files)):
        ss.open(files.root)


def test_a_summary_may_count_deletes_as_data(files):
    files.commit([data := files.ids(0, 2)])
    files.commit([files.position_deletes([(data, [0])])])
    summary = {"operation": "delete", "total-data-files": "2", "total-records": "3"}
    files.metadata["snapshots"][1]["summary"] = summary
    files.save()
    assert ids(cold(files.root).scan()) == [1]


def test_sizes_and_ids_that_a_hand_has_edited(files):
    files.commit([data := files.ids(0, 2, file_size_in_bytes=7)])
    files.commit([files.position_deletes([(data, [0])]) | {"file_size_in_bytes": 7}])
    files.metadata["current-snapshot-id"] = files.metadata["snapshots"][1]["snapshot-id"] = (
        2**63 + 1
    )
    files.save()
    assert ids(cold(files.root).scan()) == [1]


def test_a_vanished_file_is_named(files):
    files.commit([data := files.ids(0, 2)])
    files.commit([deletes := files.position_deletes([(data, [0])])])
    for entry in deletes, data:
        Path(entry["file_path"]).unlink()
        with pytest.raises(ss.FileError, match=Path(entry["file_path"]).name):
            cold(files.root).scan().to_arrow()


def test_manifests_are_skipped_unread(files):
    for first in range(0, 50, 10):
        files.commit([data := files.ids(first, 3, first)])
        files.commit([files.position_deletes([(data, [0])], first)])
    assert measured(cold(files.root).scan())[1].manifests_read == 10
    for listed in files.manifests[:4] + files.manifests[6:]:
        Path(listed["manifest_path"]).unlink()
    table = cold(files.root)
    rows, stats = measured(table.scan("id BETWEEN 20 AND 29"))
    assert rows["id"].to_pylist() == [21, 22]
    assert (stats.manifests_read, stats.data_files_opened, stats.delete_files_opened) == (2, 1, 1)
    assert str(stats).startswith("opened 1 data file and 1 delete file; read 2 manifests, ")
    assert measured(table.scan("id = 21"))[1].manifests_read == 0


def test_refresh_reads_only_new_manifests(files):
    for first in range(5):
        files.commit([files.ids(first, 1)])
    table = cold(files.root)
    assert table.scan().count() == 5
    files.commit([files.ids(5, 1)])
    before = table.context.stats
    table.refresh()
    assert table.scan("id > 0").count() == 5
    # The hint, the metadata, the list and one manifest.
    assert (table.context.stats - before).read_calls == 4


def test_times_before_1970_may_be_in_the_next_partition(tmp_path):
    files = IcebergFiles(tmp_path / "t", {"day": "date"}, partition_by=[(1, "month", "int")])
    rows = {"day": [datetime.date(1969, 12, 5)]}
    files.commit([files.file(rows, -1)], [files.file(rows, 0)], [files.file(rows, 1)])
    assert cold(files.root).scan("day = '1969-12-05'").count() == 2


def test_a_time_before_1970_may_be_in_the_partition_before(tmp_path):
    files = IcebergFiles(tmp_path / "t", {"ts": "timestamp"}, partition_by=[(1, "day", "int")])
    files.commit([files.file({"ts": [datetime.datetime(1969, 12, 31, 0, 0, 0, 999_999)]}, -2)])
    assert cold(files.root).scan("ts >= '1969-12-31 00:00:00'").count() == 1
    assert cold(files.root).scan("ts < '1969-12-31 00:00:00'").count() == 0


@pytest.mark.parametrize("transform", ["void", "zorder", "bucket[0]", "truncate"])
def test_other_transforms_prove_nothing(tmp_path, transform):
    files = IcebergFiles(tmp_path / "t", {"id": "long"}, partition_by=[(1, transform, "long")])
    files.commit([files.file({"id": [5]}, None)], [files.file({"id": [5]}, 100)])
    assert cold(files.root).scan("id = 5").count() == 2


@pytest.mark.parametrize(
    ("kind", "values", "bounds", "nans", "passes", "skips"),
    [
        ("long", pa.array([-7], pa.int32()), [bound(-7, "int")] * 2, 0, "x = -7", "x > -7"),
        ("double", pa.array([0.1], pa.float32()), [bound(0.1, "float")] * 2, 0, "x > 0.1", "x > 1"),
        (
            "timestamp",
            [datetime.date(1970, 1, 3)],
            [bound(2, "int")] * 2,
            0,
            "x = '1970-01-03'",
            "x < '1970-01-03'",
        ),
        ("decimal(9, 2)", [Decimal("-1.29")], [b"\xff\x7f"] * 2, 0, "x = -1.29", "x > -1.29"),
        ("double", [1.0, NAN], [bound(1, "double")] * 2, None, "x > 2", "x < 1"),
        ("double", [NAN, 1.0], [bound(5, "double"), bound(NAN, "double")], 1, "x = 1", None),
        ("double", [0.0], [bound(-0.0, "double")] * 2, 0, "x = 0", "x < 0"),
        ("string", ["abz"], [b"ab", b"ac"], 0, "x = 'abz'", "x > 'ac'"),
        (
            "uuid",
            pa.array([bytes(16)], pa.uuid()),
            [b"\1" * 16] * 2,
            0,
            f"x = '{uuid.UUID(int=0)}'",
            None,
        ),
    ],
)
def test_bounds(tmp_path, kind, values, bounds, nans, passes, skips):
    files = IcebergFiles(tmp_path / "t", {"x": kind})
    statistics = {"lower_bounds": {1: bounds[0]}, "upper_bounds": {1: bounds[1]}}
    statistics["nan_value_counts"] = None if nans is None else {1: nans}
    files.commit([files.file({"x": values}, null_value_counts={1: 0}, **statistics)])
    assert cold(files.root).scan(passes).to_arrow().num_rows == 1
    if skips:
        rows, stats = measured(cold(files.root).scan(skips))
        assert (len(rows), stats.data_files_opened) == (0, 0)


def test_a_column_that_a_file_lacks(tmp_path):
    inner = [column(5, "x", "long"), column(6, "y", "string", initial_default="new")]
    listed = {"type": "list", "element": "int", "element-id": 8, "element-required": False}
    fields = [
        column(1, "id", "long"),
        column(2, "part", "string", initial_default="unused"),
        column(3, "fixed", "fixed[2]", initial_default="00ff"),
        column(4, "s", {"type": "struct", "fields": inner}, initial_default={"5": 1}),
        column(7, "items", listed, initial_default=[1, None]),
        column(9, "nothing", "unknown"),
    ]
    files = IcebergFiles(
        tmp_path / "t", fields, partition_by=[(2, "identity", "string")], version=3
    )
    stored = pa.struct([pa.field("x", pa.int64(), metadata={"PARQUET:field_id": "5"})])
    with_struct = files.file({"id": [2, 3], "s": pa.array([(7,), None], stored)}, None)
    files.commit([files.ids(1, 1, "a"), with_struct])
    assert cold(files.root).scan().to_arrow().to_pydict() == {
        "id": [1, 2, 3],
        "part": ["a", None, None],
        "fixed": [b"\0\xff"] * 3,
        "s": [{"x": 1, "y": "new"}, {"x": 7, "y": "new"}, None],
        "items": [[1, None]] * 3,
        "nothing": [None] * 3,
    }


def test_a_field_of_a_struct_that_a_file_lacks_has_its_partitions_value(tmp_path):
    inner = {"type": "struct", "fields": [column(4, "x", "long"), column(5, "y", "long")]}
    outer = {"type": "struct", "fields": [column(3, "t", inner)]}
    files = IcebergFiles(
        tmp_path / "t", {"id": "long", "s": outer}, partition_by=[(4, "identity", "long")]
    )
    only_y = pa.struct([pa.field("y", pa.int64(), metadata={"PARQUET:field_id": "5"})])
    stored = pa.struct([pa.field("t", only_y, metadata={"PARQUET:field_id": "3"})])
    with_y = files.file({"id": [0], "s": pa.array([((9,),)], stored)}, 7)
    files.commit([with_y, files.ids(1, 1, 7), files.ids(2, 1, 8), files.ids(3, 1, None)])
    table = cold(files.root)
    wanted = [{"t": {"x": x, "y": y}} for x, y in [(7, 9), (7, None), (8, None)]] + [None]
    assert table.scan().to_arrow()["s"].to_pylist() == wanted
    tasks = pickle.loads(pickle.dumps(list(table.scan(columns={"x": "s.t.x"}).plan())))
    assert pa.concat_tables(task.read() for task in tasks)["x"].to_pylist() == [7, 7, 8, None]
    for skip in True, False:
        assert ids(table.scan("s.t.x = 7", skip=skip)) == [0, 1]
        assert ids(table.scan("s.t.x IS NULL", skip=skip)) == [3]

    only_x = pa.struct([pa.field("x", pa.int64(), metadata={"PARQUET:field_id": "4"})])
    stored = pa.struct([pa.field("t", only_x, metadata={"PARQUET:field_id": "3"})])
    files.commit([files.file({"s": pa.array([((7,),)], stored)}, content=2, equality_ids=[4])])
    assert ids(cold(files.root).scan()) == [2, 3]


def test_files_without_ids_are_read_by_the_name_mapping(files):
    files.commit([files.file({name: [n]}, with_ids=False) for n, name in enumerate(["id", "key"])])
    assert cold(files.root).scan().to_arrow()["id"].to_pylist() == [0, None]
    files.evolve([column(1, "renamed", "long"), column(2, "id", "long")])
    with pytest.raises(ss.SchemaError, match="no name mapping"):
        cold(files.root).scan().to_arrow()
    mapping = [{"field-id": 1, "names": ["id", "key"]}]
    files.metadata["properties"]["schema.name-mapping.default"] = json.dumps(mapping)
    files.save()
    assert cold(files.root).scan().to_arrow().to_pydict() == {"renamed": [0, 1], "id": [None] * 2}


def test_row_lineage(tmp_path):
    files = IcebergFiles(tmp_path / "t", {"id": "long"})
    files.commit([files.ids(50, 2)])
    files.metadata["format-version"] = 3
    files.metadata["next-row-id"] = 100
    files.commit(
        [files.ids(0, 2), files.ids(2, 1, first_row_id=7), last := files.ids(3, 2)], replace=True
    )
    files.commit(
        files.vectors([(last, [0])]), [files.file({"id": [30, 9], "_row_id": [102, None]})]
    )
    table = cold(files.root)
    assert table.scan("id = 4", columns=["rowid"]).to_arrow()["rowid"].to_pylist() == [103]
    taken = table.take([7, 100, 102, 105, 106], missing="null")
    assert taken["id"].to_pylist() == [2, 0, 30, None, 9]
    assert "Row ids are stable" in str(table.info())
    before = cold(files.root, version=1)
    assert before.take([1])["id"].to_pylist() == [51]
    assert "positions within this version" in str(before.info())


def test_indexes_lie_outside_the_table_and_follow_it(files):
    files.commit([files.file({"id": [n]}) for n in range(4)])
    before = set(files.root.rglob("*"))
    assert cold(files.root).create_index("id") == 4
    assert set(files.root.rglob("*")) == before
    files.commit([files.file({"id": [2]})])
    files.evolve([column(1, "key", "long")])
    rows, stats = measured(cold(files.root).scan("key = 2"))
    assert (len(rows), stats.data_files_opened) == (2, 2)


@pytest.mark.parametrize(
    ("entry", "named"),
    [
        ({"file_format": "ORC"}, "ORC"),
        ({"file_format": "avro"}, "Avro"),
        ({"key_metadata": b"k"}, "encryption"),
    ],
)
def test_a_file_that_we_cannot_read_is_refused_when_it_is_needed(files, entry, named):
    files.commit([files.ids(0, 1), files.ids(1, 1, **entry)])
    assert ids(cold(files.root).scan("id = 0")) == [0]
    with pytest.raises(ss.FileError, match=named):
        cold(files.root).scan().to_arrow()


def test_an_array_whose_items_take_no_bytes_is_refused(files):
    """Each block of such an array could claim as many items as the whole file has bytes."""
    files.commit([files.ids(0, 1)])
    nulls = {"name": "partitions", "field-id": 507, "type": {"type": "array", "items": "null"}}
    path = {"name": "manifest_path", "field-id": 500, "type": "string"}
    header = avro({"type": "record", "name": "m", "fields": [nulls, path]}, [], codec="null")
    record = long(50) * 50 + long(0) + long(50) + b"x" * 50
    listing = Path(files.metadata["snapshots"][0]["manifest-list"])
    listing.write_bytes(header + long(1) + long(len(record)) + record + header[-16:])
    with pytest.raises(ss.FileError, match="no Avro file, or is corrupt"):
        ss.open(files.root)


def test_what_we_lack_is_named(files):
    files.commit([files.ids(0, 1)])
    files.evolve([column(1, "id", "long"), column(2, "later", "quaternion")])
    assert ids(cold(files.root).scan(columns=["id"])) == [0]
    with pytest.raises(ss.SchemaError, match='"later" has the type "quaternion"'):
        cold(files.root).scan().to_arrow()
    files.metadata["snapshots"][0]["key-id"] = "a"
    files.save()
    with pytest.raises(ss.FileError, match="encryption"):
        ss.open(files.root)
    files.metadata["format-version"] = 4
    files.save()
    with pytest.raises(ss.FileError, match="format-version 4"):
        ss.open(files.root)
