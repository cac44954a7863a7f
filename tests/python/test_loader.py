"""A loader's epochs: which rows, in which order, and how they resume."""

import collections
import itertools
import json
import os
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import skipstone as ss

ROWS = 1000


def data(first, count):
    keys = np.arange(first, first + count)
    vectors = np.repeat(keys, 300).astype("float32")
    return pa.table(
        {
            "k": keys,
            "text": [None if k % 7 == 0 else f"row {k}" for k in keys],
            "vector": pa.FixedSizeListArray.from_arrays(vectors, 300),
        }
    )


def make_directory(folder):
    folder.mkdir(exist_ok=True)
    for first in range(0, ROWS, 250):
        pq.write_table(data(first, 250), folder / f"{first:04}.parquet", row_group_size=100)
    return ss.open(folder)


def make_lake(folder):
    lake = ss.Lake(f"ducklake:sqlite:{folder}/lake.db", create=True)
    table = lake.create_table("t", data(0, 300))
    table.append(data(300, 800))
    table.delete(f"k >= {ROWS}")
    table.update({"text": ss.sql("text")}, "k % 10 = 3")
    return table


def make_lance(folder):
    lance = pytest.importorskip("lance")
    dataset = lance.write_dataset(data(0, ROWS + 50), folder / "t.lance", max_rows_per_file=400)
    dataset.delete(f"k >= {ROWS}")
    return ss.open(folder / "t.lance")


@pytest.fixture(scope="module", params=[make_directory, make_lake, make_lance])
def table(request, tmp_path_factory):
    return request.param(tmp_path_factory.mktemp("loader"))


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return make_directory(tmp_path_factory.mktemp("loader"))


def keys(batches):
    return [batch["k"].to_pylist() for batch in batches]


def flat(batches):
    return list(itertools.chain.from_iterable(keys(batches)))


def test_an_epoch_has_every_live_row_once_with_its_values(table):
    loader = table.loader(batch_size=64)
    batches = list(loader)
    assert [len(batch) for batch in batches] == [64] * 15 + [40]
    assert len(loader) == 16
    assert all(batch.schema == loader.schema == table.schema for batch in batches)
    rows = pa.Table.from_batches(batches)
    rows.validate(full=True)
    assert rows.sort_by("k").to_pylist() == data(0, ROWS).to_pylist()


def test_filters_and_computed_columns(table):
    columns = {"k": "k", "id": "rowid", "twice": "2 * k"}
    rows = pa.Table.from_batches(table.loader(columns, "k % 3 = $r", params={"r": 1}))
    expected = table.scan("k % 3 = 1", columns=columns).to_arrow()
    assert rows.sort_by("k") == expected.sort_by("k")
    assert list(table.loader(where="k < 0")) == []


def test_without_shuffling_rows_come_in_order(table):
    assert flat(table.loader(["k"], shuffle=False, batch_size=7)) == list(range(ROWS))


def test_a_seed_and_an_epoch_fix_the_order(table):
    loader = table.loader(["k"], seed=5)
    first = keys(loader)
    assert keys(loader) == keys(table.loader(["text", "k"], seed=5)) == first
    assert keys(table.loader(["k"], seed=6)) != first
    loader.set_epoch(1)
    assert keys(loader) != first
    assert keys(loader) != keys(table.loader(["k"], seed=6))


def test_the_shuffle_spans_the_table(directory):
    loader = directory.loader(["k"], batch_size=ROWS)
    orders = []
    for epoch in range(20):
        loader.set_epoch(epoch)
        orders.append(flat(loader))
    # Which tenth of the table a row comes from says nothing about where it goes, or its neighbour.
    order = np.array(orders) // 100
    for other in np.arange(ROWS) // 100, np.roll(order, 1, axis=1):
        counts = np.bincount((order * 10 + other).ravel())
        assert ((counts - 200) ** 2 / 200).sum() < 140  # Chi-squared, with 81 degrees of freedom.


def test_each_order_of_three_rows_is_as_likely(directory):
    loader = directory.loader(["k"], "k < 3")
    seen = collections.Counter()
    for epoch in range(300):
        loader.set_epoch(epoch)
        seen[tuple(flat(loader))] += 1
    assert len(seen) == 6
    assert min(seen.values()) > 25


@pytest.mark.parametrize("rows", [1, 2, 7, 8, 9, 12, 13, 14, 25, 100])
@pytest.mark.parametrize(("world_size", "batch_size"), [(1, 4), (3, 4), (4, 2), (3, 1), (8, 50)])
def test_ranks_share_the_rows_in_equally_many_batches(directory, rows, world_size, batch_size):
    options = {"batch_size": batch_size, "world_size": world_size}
    ranks = [
        keys(directory.loader(["k"], f"k < {rows}", rank=rank, **options))
        for rank in range(world_size)
    ]
    assert {len(batches) for batches in ranks} == {-(-rows // (world_size * batch_size))}
    batches = [batch for each in ranks for batch in each]
    assert sorted(itertools.chain(*batches)) == list(range(rows))
    assert max(map(len, batches)) <= batch_size
    assert all(batches) or rows < len(batches)


@pytest.mark.parametrize("done", [0, 1, 9, 10])
def test_resuming(table, done):
    options = {"batch_size": 50, "seed": 3, "world_size": 2}
    loader, other_rank = (table.loader(["k"], rank=rank, **options) for rank in (0, 1))
    loader.set_epoch(4)
    other_rank.set_epoch(4)
    assert len(list(itertools.islice(loader, done))) == done
    state = json.dumps(loader.state_dict())
    assert len(state) < 300
    resumed = table.loader(["k"], rank=1, **options)
    resumed.load_state_dict(json.loads(state))
    resumed.set_epoch(4)
    assert keys(pickle.loads(pickle.dumps(resumed))) == keys(resumed) == keys(other_rank)[done:]
    assert keys(resumed) == keys(other_rank)


def test_a_state_pins_its_snapshot_through_writes_and_compaction(tmp_path):
    table = make_lake(tmp_path)
    loader = table.loader(batch_size=100)
    expected = list(loader)
    state = loader.state_dict(batches_done=3)
    table.append(data(5000, 10))
    table.delete("k % 2 = 0")
    table.drop_column("text")
    assert table.compact().files_removed > 0
    resumed = table.loader(batch_size=100)
    resumed.load_state_dict(state)
    assert list(resumed) == expected[3:]


def test_an_epoch_follows_rows_that_maintenance_moves(tmp_path):
    table = make_lake(tmp_path)
    expected, loader = list(table.loader(batch_size=100)), table.loader(batch_size=100)
    files = table.files
    table.compact()
    for file in set(files) - set(table.files):
        os.remove(file)
    assert list(loader) == expected


def test_a_state_pins_a_lance_version(tmp_path):
    loader = make_lance(tmp_path).loader(["k"])
    pytest.importorskip("lance").dataset(tmp_path / "t.lance").delete("k < 500")
    resumed = ss.open(tmp_path / "t.lance").loader(["k"])
    resumed.load_state_dict(loader.state_dict())
    assert keys(resumed) == keys(loader)


def delta_writer(folder):
    deltalake = pytest.importorskip("deltalake")
    return lambda rows: deltalake.write_deltalake(folder, rows, mode="append") or folder


def iceberg_writer(folder):
    sql = pytest.importorskip("pyiceberg.catalog.sql")
    catalog = sql.SqlCatalog("c", uri=f"sqlite:///{folder}/c.db", warehouse=f"file://{folder}")
    catalog.create_namespace("n")
    table = catalog.create_table("n.t", pa.schema({"k": pa.int64()}))
    return lambda rows: table.append(rows) or table.metadata_location


@pytest.mark.parametrize("writer", [delta_writer, iceberg_writer])
def test_tables_without_row_ids_and_their_versions(tmp_path, writer):
    append = writer(tmp_path)
    append(pa.table({"k": range(100)}))
    loader = ss.open(append(pa.table({"k": range(100, 300)}))).loader(where="k != 7", batch_size=50)
    assert sorted(flat(loader)) == [k for k in range(300) if k != 7]
    resumed = ss.open(append(pa.table({"k": [-1]}))).loader(where="k != 7", batch_size=50)
    resumed.load_state_dict(loader.state_dict(batches_done=2))
    assert keys(pickle.loads(pickle.dumps(resumed))) == keys(resumed) == keys(loader)[2:]


def test_a_state_is_refused_once_files_have_changed(tmp_path):
    state = make_directory(tmp_path).loader().state_dict()
    pq.write_table(data(5000, 250), tmp_path / "0250.parquet", row_group_size=100)
    with pytest.raises(ss.ArgumentError, match="files have changed"):
        ss.open(tmp_path).loader().load_state_dict(state)


@pytest.mark.parametrize(
    ("options", "edit", "message"),
    [
        ({"seed": 1}, {}, "seed=0 and this loader 1"),
        ({"world_size": 2}, {}, "world_size=1"),
        ({"batch_size": 3}, {}, "batch_size=256"),
        ({"shuffle": False}, {}, "shuffle=1"),
        ({"where": "k >= 500"}, {}, "not this loader's 500"),
        ({}, {"version": 2}, "version=2"),
        ({}, {"snapshot_id": 2}, "no version 2"),
        ({}, {"batches_done": 3}, "batches_done"),
        ({}, {"epoch": "1"}, "epoch"),
        ({}, {"fingerprint": "-1"}, "what state_dict"),
    ],
)
def test_states_of_other_loaders_are_refused(directory, options, edit, message):
    state = directory.loader(where="k < 500").state_dict()
    with pytest.raises(ss.ArgumentError, match=message):
        directory.loader(**{"where": "k < 500", **options}).load_state_dict({**state, **edit})


@pytest.mark.parametrize(
    "options",
    [{"rank": 1}, {"batch_size": 0}, {"world_size": 2**40}, {"seed": -1}, {"columns": []}],
)
def test_bad_options(directory, options):
    with pytest.raises(ss.ArgumentError):
        directory.loader(**options)


def test_reading_ahead_keeps_to_the_budget(tmp_path):
    lake = ss.Lake(f"ducklake:sqlite:{tmp_path}/lake.db", create=True)
    lake.create_table("t", {"image": [os.urandom(50_000) for _ in range(800)]})
    context = ss.Context(threads=2, memory="8MiB")
    batches = iter(ss.Lake(lake.address, context=context).table("t").loader(batch_size=4))
    next(batches)
    assert context.stats.bytes_read < 4 << 20
    assert sum(map(len, batches)) == 796
    assert context.stats.bytes_read < 44_000_000
    assert context.peak_memory <= 8 << 20


def test_the_command_gives_a_loaders_rows(cli, tmp_path):
    table = ss.Lake(tmp_path / "lake.db", create=True).create_table("t", {"k": range(50)})
    loader = table.loader(where="k > 4", batch_size=4, seed=7, rank=1, world_size=2)
    loader.set_epoch(3)
    expected = [k for batch in list(loader)[2:] for k in batch["k"].to_pylist()]
    command = ["epoch", f"ducklake:{tmp_path}/lake.db", "t", "-w", "k > 4", "--no-header"]
    options = "--batch-size 4 --seed 7 --rank 1 --world-size 2 --epoch 3 --batches-done 2"
    assert list(map(int, cli(*command, *options.split()).out.split())) == expected != []
    assert list(map(int, cli(*command, "--no-shuffle").out.split())) == list(range(5, 50))
    assert cli(*command, "--rank", "1").code == 2
