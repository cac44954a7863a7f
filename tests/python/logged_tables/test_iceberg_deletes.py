"""Which of an Iceberg table's delete files apply to which rows."""

import pickle
import random
import struct

import pyarrow as pa
import pytest

import skipstone as ss
from iceberg_files import IcebergFiles, bound, column
from support import cold, ids, measured

SCHEMA = pa.schema({"id": pa.int64(), "k": pa.int64(), "s": pa.string(), "part": pa.int64()})


def new_table(root, version=2):
    fields = {"id": "long", "k": "long", "s": "string", "part": "long"}
    return IcebergFiles(root, fields, partition_by=[(4, "identity", "long")], version=version)


@pytest.mark.parametrize("seed", range(6))
def test_random_deletes_against_a_list_of_rows(tmp_path, seed):
    chance = random.Random(seed)
    files = new_table(tmp_path / "t", version=3)
    written, history = [], []  # Each file has its entry, its rows, and its deleted positions.
    dead, with_vector = set(), set()

    def random_row(number, part):
        key, text = chance.choice([None, *range(6)]), chance.choice([None, "a", "b"])
        return {"id": number, "k": key, "s": text, "part": part}

    for step in range(12):
        part, manifests = chance.choice([None, 0, 1]), []
        if written and chance.random() < 0.5:
            names = chance.choice([["k"], ["k", "s"], ["s", "part"]])
            keys = pa.Table.from_pylist([random_row(0, part)], SCHEMA).select(names)
            is_global = chance.random() < 0.3
            manifests.append([files.equality_deletes(keys, *([] if is_global else [part]))])
            dead |= {
                row["id"]
                for _, rows, _ in written
                for row in rows
                if (is_global or row["part"] == part)
                and {name: row[name] for name in names} == keys.to_pylist()[0]
            }
        # Equality deletes spare the rows of their own commit, and deletes by position do not.
        rows = [random_row(100 * step + n, part) for n in range(20)]
        stored = pa.Table.from_pylist(rows, SCHEMA).drop_columns(chance.choice([[], ["part"]]))
        written.append((files.file(stored, part), rows, set()))
        manifests.append([written[-1][0]])
        near = [each for each in written if each[1][0]["part"] == part]
        deletes = []
        for entry, rows, positions in chance.sample(near, min(len(near), 2)):
            if entry["file_path"] not in with_vector:
                deletes.append((entry, some := chance.choices(range(20), k=3)))
                positions.update(some)
                dead |= {rows[at]["id"] for at in some}
                if chance.random() < 0.3:
                    with_vector.add(entry["file_path"])
                    manifests.append(files.vectors([(entry, positions)]))
                    deletes.pop()
        if deletes:
            manifests.append(
                [files.position_deletes([*deletes, ({"file_path": "gone"}, [99])], part)]
            )
        files.commit(*manifests)
        history.append([row for _, rows, _ in written for row in rows if row["id"] not in dead])

    context = ss.Context()
    for version, live in enumerate(history, 1):
        table = ss.open(files.root, version=version, context=context)
        assert table.scan().to_arrow().sort_by("id").to_pylist() == live
        assert table.scan().count() == len(live)
        assert table.scan("part = 1").count() == sum(row["part"] == 1 for row in live)
        limited = table.scan(columns=["id"], limit=len(live) - 1).to_arrow()
        assert len(set(limited["id"].to_pylist()) & {row["id"] for row in live}) == len(live) - 1
    tasks = pickle.loads(pickle.dumps(list(table.scan(columns=["id"]).plan())))
    read = pa.concat_tables(task.read() for task in tasks)
    assert sorted(read["id"].to_pylist()) == [row["id"] for row in live]
    assert table.take(range(240), missing="skip").to_pylist() == live


def test_a_vector_replaces_position_deletes_and_a_count_reads_neither(tmp_path):
    files = new_table(tmp_path / "t", version=3)
    files.commit([data := files.ids(0, 4)])
    files.commit([files.position_deletes([(data, [0])])])
    files.commit(files.vectors([(data, [0, 2])]))
    table = cold(files.root)
    assert table.scan().count() == 2
    assert (table.context.stats.data_files_opened, table.context.stats.delete_files_opened) == (
        0,
        0,
    )
    rows, stats = measured(table.scan())
    assert (rows["id"].to_pylist(), stats.delete_files_opened) == ([1, 3], 1)


def test_equality_deletes_by_a_column_that_was_widened_and_dropped(tmp_path):
    files = IcebergFiles(tmp_path / "t", {"id": "long", "k": "int"})
    files.commit([files.file({"id": [0, 1], "k": pa.array([5, 6], pa.int32())})])
    files.evolve([column(1, "id", "long"), column(2, "k", "long")])
    files.commit([files.equality_deletes({"k": [5, 2**40]})])
    files.evolve([column(1, "id", "long")])
    assert ids(cold(files.root).scan()) == [1]


def test_equality_deletes_by_a_field_of_a_struct(tmp_path):
    inner = {"type": "struct", "fields": [column(3, "x", "long")]}
    files = IcebergFiles(tmp_path / "t", {"id": "long", "s": inner})
    stored = pa.struct([pa.field("x", pa.int64(), metadata={"PARQUET:field_id": "3"})])
    files.commit([files.file({"id": [0, 1], "s": pa.array([(5,), (6,)], stored)})])
    files.commit([files.file({"s": pa.array([(6,)], stored)}, content=2, equality_ids=[3])])
    assert ids(cold(files.root).scan()) == [0]


def test_equality_deletes_are_skipped_only_by_the_bounds_of_their_keys(tmp_path):
    files = new_table(tmp_path / "t")

    def statistics(low, high, other):
        return {
            "lower_bounds": {1: bound(low), 2: bound(other)},
            "upper_bounds": {1: bound(high), 2: bound(other)},
            "null_value_counts": {1: 0, 2: 0},
        }

    data = [files.file({"id": [n, n + 1], "k": [0, 0]}, **statistics(n, n + 1, 0)) for n in (0, 5)]
    files.commit(data)
    keys = {"content": 2, "equality_ids": [1]}
    files.commit([files.file({"id": [n], "k": [9]}, **keys, **statistics(n, n, 9)) for n in (1, 9)])
    table = cold(files.root)
    assert table.scan("k = 0").count() == 3
    assert (table.context.stats.data_files_opened, table.context.stats.delete_files_opened) == (
        1,
        1,
    )
    assert table.scan().aggregate(
        {"top": "max(id)"},
    ).to_pylist() == [{"top": 6}]


@pytest.mark.parametrize("kind", ["float", "double"])
def test_floats_are_equal_keys_as_they_are_in_java(tmp_path, kind):
    (other_nan,) = struct.unpack(">d", b"\xff\xf9" + bytes(6))
    files = IcebergFiles(tmp_path / "t", {"id": "long", "f": kind})
    values = pa.array([0.0, -0.0, float("nan"), other_nan, None], kind)
    files.commit([files.file({"id": range(5), "f": values})])
    for deleted, left in (1, [0, 2, 3, 4]), (2, [0, 4]), (0, [4]), (4, []):
        files.commit([files.equality_deletes({"f": values.slice(deleted, 1)})])
        assert ids(cold(files.root).scan()) == left


@pytest.mark.parametrize("memory", [None, "1MiB"])
def test_a_stream_of_upserts(tmp_path, memory):
    """The keys of all delete files are pooled, and in the small budget more than once."""
    files = IcebergFiles(tmp_path / "t", {"id": "long", "step": "long"})
    newest = {}
    for step in range(12):
        keys = range(1500 * step, 1500 * step + 4000)
        rows = {"id": keys, "step": [step] * len(keys)}
        files.commit([files.file(rows)], [files.equality_deletes({"id": keys})])
        newest |= dict.fromkeys(keys, step)
    table = ss.open(files.root, context=ss.Context(memory=memory))
    rows, stats = measured(table.scan())
    assert sorted(zip(*rows.to_pydict().values(), strict=True)) == sorted(newest.items())
    assert stats.delete_files_opened == 11


def test_a_delete_file_without_its_key_is_an_error(tmp_path):
    files = new_table(tmp_path / "t")
    files.commit([files.ids(0, 2)])
    files.commit([files.file({"id": [0]}, content=2, equality_ids=[2])])
    with pytest.raises(ss.FileError, match='lacks the column "k"'):
        cold(files.root).scan().count()
