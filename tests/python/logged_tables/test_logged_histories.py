"""Random histories by deltalake and pyiceberg, against their own reads of whole versions."""

import pickle
import random
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import deltalake
import pyarrow as pa
import pytest
from pyiceberg import transforms
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.types import LongType, StringType

from support import cold, connect, ids, measured

pytestmark = pytest.mark.filterwarnings("ignore:Delete operation did not match")

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "k": pa.int32(),
        "f": pa.float64(),
        "s": pa.string(),
        "d": pa.date32(),
        "ts": pa.timestamp("us", "UTC"),
        "m": pa.decimal128(38, 6),
    }
)
VALUES = {
    "k": [-11, -1, 0, 3, 10, 19],
    "f": [-1.5, -0.0, 0.1, 7.0, float("nan"), float("inf")],
    "s": ["a", "a b/%41", "ab" * 40, "ab" * 40 + "c", "é\U0001f600x"],
    "d": [date(1968, 12, 31), date(1969, 12, 31), date(1970, 1, 1), date(2024, 2, 29)],
    "ts": [EPOCH + timedelta(microseconds=n) for n in (-(10**14), -1, 0, 1999, 17 * 10**14 + 999)],
    "m": [Decimal(n).scaleb(-6) for n in (-129, 0, 128, 10**25 + 1, 10**25 + 2)],
}


def random_rows(chance, first):
    """Few distinct values in each batch, so that files differ."""
    columns = {"id": range(first, first + 12)}
    for name, values in VALUES.items():
        columns[name] = chance.choices(chance.sample([None, *values], 2), k=12)
    return pa.table(columns, SCHEMA)


def check_filters(table, whole, chance):
    """DuckDB filters the rows from a table of its own, with no statistics of the format's."""
    assert table.schema.names == whole.schema.names
    found = table.scan().to_arrow().sort_by("id").to_pylist()
    assert repr(found) == repr(whole.cast(table.schema).sort_by("id").to_pylist())
    with connect() as oracle:
        oracle.register("given", whole.cast(table.schema))
        oracle.execute("CREATE TABLE t AS FROM given")
        for name in set(VALUES) & set(whole.schema.names):
            tests = [f"{name} {chance.choice(['<', '<=', '>', '>=', '<>'])} $v", f"{name} = $v"]
            for where in [*tests, f"{name} IS NULL OR {name} = $v"]:
                params = {"v": chance.choice(VALUES[name])}
                wanted = oracle.execute(f"SELECT id FROM t WHERE {where} ORDER BY id", params)
                wanted = [number for (number,) in wanted.fetchall()]
                scan = table.scan(where, params=params)
                assert (ids(scan), scan.count()) == (wanted, len(wanted)), (where, params)


@pytest.mark.parametrize("seed", range(4))
def test_histories_of_deltalake(tmp_path, seed):
    chance, root = random.Random(seed), tmp_path / "t"
    partition_by = [None, ["s"], ["d", "k"], ["ts"]][seed]
    deltalake.write_deltalake(root, random_rows(chance, 0), partition_by=partition_by)
    theirs, followed, versions = deltalake.DeltaTable(root), cold(root), {}
    for step in range(1, 11):
        some = f"id % {chance.randrange(2, 9)} = 1"
        verb = chance.choice(["append"] * 3 + ["delete", "update", "compact", "restore", "widen"])
        if verb in ("append", "widen"):
            rows = random_rows(chance, 100 * step)
            rows = rows.append_column(f"new{step}", rows["id"]) if verb == "widen" else rows
            deltalake.write_deltalake(theirs, rows, mode="append", schema_mode="merge")
        elif verb == "delete":
            theirs.delete(some)
        elif verb == "update":
            theirs.update({"f": "f + 1"}, predicate=some)
        elif verb == "compact":
            theirs.optimize.compact()
        elif theirs.version() > 1:
            theirs.restore(theirs.version() - 1)
        if chance.random() < 0.3:
            theirs.create_checkpoint()
        if step == 5:
            followed.create_index("m")
        versions[theirs.version()] = whole = pa.table(theirs.scan())
        followed.refresh()
        assert ids(followed.scan()) == sorted(whole["id"].to_pylist())
    for version in chance.sample(sorted(versions), 3):
        check_filters(cold(root, version=version), versions[version], chance)
    theirs.vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)
    assert cold(root).refresh_indexes() <= len(followed.files)
    assert cold(root).indexes()[0].files_covered == len(followed.files)
    check_filters(pickle.loads(pickle.dumps(followed)), whole, chance)


@pytest.fixture
def catalog(tmp_path):
    with SqlCatalog("c", uri=f"sqlite:///{tmp_path}/c.db", warehouse=tmp_path.as_uri()) as made:
        made.create_namespace("n")
        yield made


TRANSFORMS = [
    ("k", transforms.IdentityTransform()),
    ("s", transforms.IdentityTransform()),
    ("ts", transforms.IdentityTransform()),
    ("k", transforms.TruncateTransform(10)),
    ("s", transforms.TruncateTransform(2)),
    ("m", transforms.TruncateTransform(100)),
    ("d", transforms.YearTransform()),
    ("d", transforms.MonthTransform()),
    ("ts", transforms.MonthTransform()),
    ("ts", transforms.DayTransform()),
    ("ts", transforms.HourTransform()),
    *[(name, transforms.BucketTransform(64)) for name in ("k", "s", "d", "ts", "m")],
]


@pytest.mark.parametrize("seed", range(4))
def test_histories_of_pyiceberg(catalog, seed):
    chance = random.Random(seed)
    theirs = catalog.create_table("n.t", SCHEMA, properties={"format-version": str(1 + seed % 2)})
    theirs.append(random_rows(chance, 0))
    followed = cold(catalog.load_table("n.t"))
    unused = dict(chance.sample(TRANSFORMS, len(TRANSFORMS)))
    for step in range(1, 9):
        verb = chance.choice(["append", "delete", "partition", "partition", "evolve"])
        if verb == "delete":
            theirs.delete(f"id >= {100 * chance.randrange(step) + 5} AND id < {100 * step - 90}")
        elif verb == "partition" and unused:
            with theirs.update_spec() as spec:
                for old in theirs.spec().fields[-1:] if chance.random() < 0.5 else []:
                    if not isinstance(old.transform, transforms.VoidTransform):
                        spec.remove_field(old.name)
                spec.add_field(*unused.popitem(), f"part{step}")
        elif verb == "evolve":
            with theirs.update_schema() as schema:
                schema.add_column(f"new{step}", StringType())
                if "k" not in unused and not theirs.spec().fields:
                    schema.update_column("k", LongType())
        theirs.append(random_rows(chance, 100 * step))
    followed.refresh()
    check_filters(followed, theirs.scan().to_arrow(), chance)
    for snapshot in chance.sample(theirs.snapshots(), 2):
        whole = theirs.scan(snapshot_id=snapshot.snapshot_id).to_arrow()
        check_filters(cold(theirs.metadata_location, version=snapshot.snapshot_id), whole, chance)


@pytest.mark.parametrize(("name", "transform"), TRANSFORMS, ids=str)
def test_every_transform_skips_files_and_manifests(catalog, name, transform):
    schema = pa.schema([SCHEMA.field("id"), SCHEMA.field(name)])
    theirs = catalog.create_table(
        "n.t", schema, properties={"write.metadata.metrics.default": "none"}
    )
    with theirs.update_spec() as spec:
        spec.add_field(name, transform, "part")
    low, high = VALUES[name][0], VALUES[name][-1]
    theirs.append(pa.table({"id": [0], name: [low]}, schema))
    (unwanted,) = theirs.current_snapshot().manifests(theirs.io)
    theirs.append(pa.table({"id": [1, 2, 3], name: [low, high, None]}, schema))
    assert ids(cold(theirs).scan(f"{name} = $v", params={"v": low})) == [0, 1]
    Path(unwanted.manifest_path.removeprefix("file://")).unlink()
    for where, wanted in (f"{name} = $v", 2), (f"{name} IS NULL", 3):
        params = {"v": high} if "$" in where else None
        rows, stats = measured(cold(theirs).scan(where, params=params))
        assert (rows["id"].to_pylist(), stats.data_files_opened) == ([wanted], 1)


def test_a_handle_on_a_table_of_a_catalog_asks_that_to_refresh(catalog):
    theirs = catalog.create_table("n.t", pa.schema({"id": pa.int64()}))
    for number in range(3):
        theirs.append(pa.table({"id": [number]}))
    first = theirs.snapshots()[0].snapshot_id
    theirs.manage_snapshots().create_tag(first, "first").create_branch(first, "work").commit()
    loaded = catalog.load_table("n.t")
    handles = [cold(loaded), cold(loaded, tag="first"), cold(loaded, tag="work")]
    assert [ids(table.scan()) for table in handles] == [[0, 1, 2], [0], [0]]
    theirs.append(pa.table({"id": [3]}))
    theirs.append(pa.table({"id": [9]}), branch="work")
    before = handles[0].context.stats
    for table in handles:
        table.refresh()
    assert handles[0].scan().count() == 4
    assert (handles[0].context.stats - before).read_calls == 3  # Metadata, list and manifest.
    copies = pickle.loads(pickle.dumps(handles))
    assert [ids(table.scan()) for table in copies] == [[0, 1, 2, 3], [0, 1, 2, 3], [0, 9]]
