"""Skipping by Lance's own indexes and by bounds seen before, and the traps that they hold."""

import dataclasses
import datetime
import math
import random
import shutil
import struct
import time
from decimal import Decimal

import lance
import lance.file
import pyarrow as pa
import pytest

import skipstone as ss
from support import cold, connect, ids, measured

KINDS = {"ZONEMAP": "zonemap", "BLOOMFILTER": "bloom", "BTREE": "btree", "BITMAP": "bitmap"}
# Small zones and pages, so that small tables have many.
SMALL = {
    "ZONEMAP": {"rows_per_zone": 16},
    "BLOOMFILTER": {"number_of_items": 16, "probability": 1e-6},
    "BTREE": {"zone_size": 16},
    "BITMAP": {},
}
NEGATIVE_NAN = struct.unpack("<d", b"\0\0\0\0\0\0\xf8\xff")[0]

every_kind = pytest.mark.parametrize("kind", KINDS)
both_row_ids = pytest.mark.parametrize("stable", [False, True])


def index(dataset, column, kind, name=None):
    config = lance.indices.IndexConfig(kind.lower(), SMALL[kind])
    dataset.create_scalar_index(column, config, name=name or f"{column}_{kind}")


def make(root, columns, **options):
    """Fragments of 100 rows, with each row's number as `id`."""
    rows = len(next(iter(columns.values())))
    table = pa.table({"id": range(rows), **columns})
    return lance.write_dataset(table, root, max_rows_per_file=100, **options)


def assert_right(root, *filters):
    """Against DuckDB on all that pylance reads, with no index or filter."""
    connection = connect()
    connection.register("unfiltered", lance.dataset(root).to_table())
    connection.execute("CREATE TABLE t AS FROM unfiltered")
    table = cold(root)
    for where in filters:
        expected = [id for (id,) in connection.sql(f"SELECT id FROM t WHERE {where}").fetchall()]
        assert ids(table.scan(where)) == sorted(expected), where
        assert table.scan(where).count() == len(expected), where


def opened(root, where):
    return measured(cold(root).scan(where))[1].data_files_opened


def coverage(root, where):
    found = cold(root).scan(where).explain().coverage
    return {(item.column, item.kind): (item.files_covered, item.files_total) for item in found}


def rewrite(root, name, change, **settings):
    """Replaces the one index file of that name, as another release might have written it."""
    (path,) = root.glob(f"_indices/*/{name}")
    reader = lance.file.LanceFileReader(str(path))
    rows = change(reader.read_all().to_table().replace_schema_metadata(None))
    size, spare = path.stat().st_size, root.parent / "spare.lance"
    with lance.file.LanceFileWriter(str(spare), rows.schema, version="2.0") as file:
        file.write_batch(rows)
        for key, value in settings.items():
            file.add_schema_metadata(key, value)
    # The manifest has the file's size. No offset points past the start of the footer.
    written = spare.read_bytes()
    assert len(written) <= size
    path.write_bytes(written[:-40] + bytes(size - len(written)) + written[-40:])


def replaced(table, name, values):
    return table.set_column(
        table.column_names.index(name), name, pa.array(values, table[name].type)
    )


def append_day(root, day, **options):
    first = day * 100
    rows = {"id": range(first, first + 100), "day": [f"2026-01-0{day + 1}"] * 100}
    return lance.write_dataset(pa.table(rows), root, mode="append" if day else "create", **options)


@every_kind
@both_row_ids
def test_an_index_that_covers_three_of_five_dates(tmp_path, kind, stable):
    root = tmp_path / "t"
    for day in range(5):
        dataset = append_day(root, day, enable_stable_row_ids=stable)
        if day == 2:
            index(dataset, "day", kind)
    assert_right(root, *(f"day {op} '2026-01-0{day}'" for op in ("=", ">", "<>") for day in (2, 4)))
    assert opened(root, "day = '2026-01-02'") == 3
    assert opened(root, "day = '2026-01-05'") == 2
    assert coverage(root, "day = 'x'") == {("day", KINDS[kind]): (3, 5)}
    assert "leave 2 of 5 fragments uncovered: 3, 4." in str(cold(root).scan("day = 'x'").explain())
    assert [str(item) for item in cold(root).info().coverage] == [
        f"{KINDS[kind]} on day covers 3 of 5 files"
    ]


def test_indexes_on_two_columns_cover_what_each_does(tmp_path):
    root = tmp_path / "t"
    for day in range(5):
        dataset = append_day(root, day)
        if day in (1, 3):
            index(dataset, "day" if day == 1 else "id", "ZONEMAP")
    both, either = "day = '2026-01-03' AND id = 250", "day = '2026-01-04' OR id = 450"
    assert_right(root, both, either)
    assert coverage(root, both) == {("day", "zonemap"): (2, 5), ("id", "zonemap"): (4, 5)}
    assert (opened(root, both), opened(root, either)) == (2, 3)


def test_indexes_on_one_column_combine(tmp_path):
    root = tmp_path / "t"
    for day in range(5):
        dataset = append_day(root, day)
        if day == 0:
            ss.open(root).create_index("day")
        if day in (1, 3):
            index(dataset, "day", "ZONEMAP" if day == 1 else "BITMAP")
    assert_right(root, "day = '2026-01-03'", "day = '2026-01-05'")
    assert coverage(root, "day = 'x'") == {("day", "zonemap"): (2, 5), ("day", "bitmap"): (4, 5)}
    assert opened(root, "day = '2026-01-03'") == 2


@pytest.mark.parametrize(("kind", "rows"), [*zip(KINDS, (16, 16, 1, 1), strict=True)])
def test_indexes_skip_inside_a_fragment(tmp_path, kind, rows):
    index(make(tmp_path / "t", {"k": range(300)}), "k", kind)
    scan = cold(tmp_path / "t").scan("k = 150")
    assert (ids(scan), scan.explain().rows_to_read) == ([150], rows)
    assert scan.verify().ok
    assert measured(cold(tmp_path / "t").scan("k = 150"))[1].footers_read == 1


@every_kind
@pytest.mark.parametrize(
    ("type", "value", "literal"),
    [
        (pa.int8(), lambda i: i // 3 - 50, "-7"),
        (pa.int16(), lambda i: -i, "-7"),
        (pa.uint32(), lambda i: 2**32 - 1 - i, str(2**32 - 8)),
        (pa.uint64(), lambda i: 2**64 - 1 - i, str(2**64 - 8)),
        (pa.float32(), lambda i: i / 4, "1.25"),
        (pa.float64(), lambda i: -float(i), "0"),
        (pa.date32(), lambda i: i, "DATE '1970-01-08'"),
        (pa.timestamp("ms"), lambda i: i * 1000, "TIMESTAMP '1970-01-01 00:00:07'"),
        (pa.large_string(), lambda i: f"é{i:03}", "'é007'"),
        (pa.binary(), lambda i: b"%03d" % i, "'007'::BLOB"),
    ],
    ids=lambda each: str(each) if isinstance(each, pa.DataType) else "",
)
def test_each_type(tmp_path, kind, type, value, literal):
    root = tmp_path / "t"
    index(make(root, {"k": pa.array([*map(value, range(299)), None], type)}), "k", kind)
    assert_right(root, f"k = {literal}", f"k > {literal}", f"k <> {literal}", "k IS NULL")
    assert opened(root, f"k = {literal}") == opened(root, "k IS NULL") == 1


@every_kind
def test_a_field_of_a_struct_that_may_be_null(tmp_path, kind):
    root = tmp_path / "t"
    index(make(root, {"p": [None if i == 5 else {"x": i} for i in range(300)]}), "p.x", kind)
    assert_right(root, "p.x = 150", "p.x IS NULL", "p.x >= 0", "p.x = 0")
    assert opened(root, "p.x = 150") == 1


@every_kind
@pytest.mark.parametrize("harm", ["lose", "cut", "garble"])
def test_an_unreadable_index_costs_only_its_own_evidence(tmp_path, kind, harm):
    root = tmp_path / "t"
    dataset = make(root, {"k": range(300)})
    index(dataset, "k", kind)
    for path in root.glob("_indices/*/*"):
        data = path.read_bytes()
        path.unlink()
        if harm != "lose":
            path.write_bytes(data[:-9] if harm == "cut" else b"\xff" * (len(data) - 8) + data[-8:])
    index(dataset, "id", "ZONEMAP")
    assert_right(root, "k = 150", "k = 150 AND id > 120")
    assert coverage(root, "k = id") == {("k", KINDS[kind]): (0, 3), ("id", "zonemap"): (3, 3)}
    assert opened(root, "k = 150 AND id > 120") == 2


def test_an_index_of_another_kind_is_passed_over(tmp_path):
    dataset = make(tmp_path / "t", {"k": [f"word {i}" for i in range(300)]})
    dataset.create_scalar_index("k", "NGRAM")
    index(dataset, "k", "BTREE")
    assert coverage(tmp_path / "t", "k = 'word 7'") == {("k", "btree"): (3, 3)}


@every_kind
@pytest.mark.parametrize("declared", [True, False])
def test_trap_a_column_rewritten_in_place(tmp_path, kind, declared):
    root = tmp_path / "t"
    dataset = make(root, {"k": range(300)})
    index(dataset, "k", kind)
    new = pa.table({"id": range(100, 200), "k": range(1000, 1100)})
    fragment, fields = dataset.get_fragment(1).update_columns(new, left_on="id")
    update = lance.LanceOperation.Update(
        updated_fragments=[fragment], fields_modified=fields if declared else []
    )
    dataset = lance.LanceDataset.commit(root, update, read_version=dataset.version)
    assert_right(root, "k = 1050", "k = 150", "k < 200")
    assert coverage(root, "k = 1") == {("k", KINDS[kind]): (2, 3)}
    if declared:
        dataset.optimize.optimize_indices()
        assert_right(root, "k = 1050", "k = 150", "k < 200")
        assert coverage(root, "k = 1") == {("k", KINDS[kind]): (3, 3)}


@every_kind
def test_trap_a_bitmap_that_names_fragments_which_the_file_lacks(tmp_path, kind):
    root = tmp_path / "t"
    dataset = make(root, {"k": range(300)})
    index(dataset, "k", kind)
    dataset.delete("id = 3")
    dataset.optimize.compact_files(defer_index_remap=True)
    index(lance.dataset(root), "id", "ZONEMAP")
    dataset = lance.dataset(root)
    (claimed,) = (
        i.segments[0].fragment_ids for i in dataset.describe_indices() if i.name == f"k_{kind}"
    )
    assert set(claimed) == {fragment.fragment_id for fragment in dataset.get_fragments()}
    assert_right(root, "k = 150", "k < 10")
    assert coverage(root, "k = 1") == {("k", KINDS[kind]): (0, 1)}


@every_kind
def test_trap_a_deferred_remap_whose_mapping_was_dropped(tmp_path, kind):
    root = tmp_path / "t"
    dataset = make(root, {"k": range(300)})
    index(dataset, "k", kind)
    dataset.optimize.compact_files(defer_index_remap=True)
    index(lance.dataset(root), "id", "ZONEMAP")
    lance.dataset(root).drop_index("__lance_frag_reuse")
    assert_right(root, "k = 150", "k < 10")
    assert coverage(root, "k = 1") == {("k", KINDS[kind]): (0, 1)}


@every_kind
@both_row_ids
def test_trap_a_segment_committed_for_a_fragment_that_it_never_saw(tmp_path, kind, stable):
    root = tmp_path / "t"
    dataset = make(root, {"k": range(300)}, enable_stable_row_ids=stable)
    index(dataset, "k", kind)
    (built,) = dataset.get_transactions(1)[0].operation.new_indices
    dataset = lance.write_dataset(pa.table({"id": [300], "k": [300]}), root, mode="append")
    dataset.delete("id < 10")  # So that the index has as many rows as its fragments, and more.
    wider = dataclasses.replace(built, fragment_ids={0, 1, 2, 3})
    operation = lance.LanceOperation.CreateIndex([wider], [built])
    lance.LanceDataset.commit(root, operation, read_version=dataset.version)
    assert_right(root, "k = 300", "k > 250")
    assert coverage(root, "k = 1") == {("k", KINDS[kind]): (3, 4)}


@every_kind
def test_trap_a_rewritten_column_that_had_a_file_to_itself(tmp_path, kind):
    root = tmp_path / "t"
    dataset = make(root, {"other": range(300)})
    dataset.add_columns({"k": "id"})
    index(dataset, "k", kind)
    rewrite_undeclared(root, k=[5000])
    assert_right(root, "k = 5000", "k = 105")
    assert coverage(root, "k = 1") == {("k", KINDS[kind]): (2, 3)}


def rewrite_undeclared(root, **values):
    dataset = lance.dataset(root)
    new = pa.table({"_rowid": pa.array([(1 << 32) + 5], pa.uint64()), **values})
    fragment, _ = dataset.get_fragment(1).update_columns(new)
    update = lance.LanceOperation.Update(updated_fragments=[fragment], fields_modified=[])
    return lance.LanceDataset.commit(root, update, read_version=dataset.version)


@pytest.mark.parametrize("kind", ["ZONEMAP", "BTREE"])
@pytest.mark.parametrize("then", ["cleanup", "restore", "optimize"])
def test_trap_an_undeclared_rewrite_whose_traces_fade(tmp_path, kind, then):
    root = tmp_path / "t"
    index(make(root, {"k": range(300)}), "k", kind)
    dataset = rewrite_undeclared(root, k=[5000])
    if then == "cleanup":
        dataset.cleanup_old_versions(datetime.timedelta(0))
    elif then == "restore":
        rewritten = dataset.version
        dataset.drop_index(f"k_{kind}")
        for n in range(4):
            dataset.update_config({"n": str(n)})
        lance.dataset(root, version=rewritten).restore()
    else:
        lance.write_dataset(pa.table({"id": [300], "k": [300]}), root, mode="append")
        lance.dataset(root).optimize.optimize_indices(num_indices_to_merge=2)
    assert_right(root, "k = 5000", "k = 105")
    covered, total = coverage(root, "k = 1")["k", KINDS[kind]]
    assert covered == total - 1


@pytest.mark.parametrize("cleans_up", [False, True])
@pytest.mark.parametrize("is_appended", [False, True])
def test_trap_an_undeclared_rewrite_of_all_columns(tmp_path, is_appended, cleans_up):
    root = tmp_path / "t"
    index(make(root, {"k": range(100 if is_appended else 300)}), "k", "ZONEMAP")
    if is_appended:
        rows = pa.table({"id": range(100, 300), "k": range(100, 300)})
        dataset = lance.write_dataset(rows, root, mode="append", max_rows_per_file=100)
        dataset.optimize.optimize_indices(num_indices_to_merge=1)
    time.sleep(0.02)  # A file's time is that of the clock's last tick.
    dataset = rewrite_undeclared(root, id=[105], k=[5000])
    if cleans_up:
        dataset.cleanup_old_versions(datetime.timedelta(0))
    assert_right(root, "k = 5000", "k = 105")
    assert coverage(root, "k = 1") == {("k", "zonemap"): (2, 3)}


@pytest.mark.parametrize("kind", ["ZONEMAP", "BLOOMFILTER"])
def test_trap_zones_that_number_live_rows(tmp_path, kind):
    root = tmp_path / "t"
    dataset = make(root, {"k": range(200)})
    dataset.delete("id < 20")
    index(dataset, "k", kind)

    def shift(zones):
        starts, lengths = [], []
        for zone in zones.to_pylist():
            start = zone["zone_start"] - (20 if zone["fragment_id"] == 0 else 0)
            starts.append(max(start, 0))
            lengths.append(start + zone["zone_length"] - starts[-1])
        return replaced(replaced(zones, "zone_start", starts), "zone_length", lengths)

    rewrite(root, f"{kind.lower()}.lance", shift)
    assert_right(root, "k = 25", "k = 95", "k >= 90", "k = 150")
    rows = {k: cold(root).scan(f"k = {k}").explain().rows_to_read for k in (25, 150, 500)}
    assert rows == {25: 80, 150: 16, 500: 0}


def test_trap_null_bounds_of_zones_with_values(tmp_path):
    root = tmp_path / "t"
    values = [None if i < 100 else Decimal(i) for i in range(300)]
    index(make(root, {"k": pa.array(values, pa.decimal128(9, 2))}), "k", "ZONEMAP")
    nulls = lambda zones, name: replaced(zones, name, [None] * len(zones))  # noqa: E731
    rewrite(root, "zonemap.lance", lambda zones: nulls(nulls(zones, "min"), "max"))
    assert_right(root, "k = 150", "k IS NULL", "k IS NOT NULL")
    assert (opened(root, "k = 150"), opened(root, "k IS NULL")) == (2, 1)


@pytest.mark.parametrize("kind", [*KINDS, "ZONEMAP of version 0"])
def test_trap_nans_of_both_signs(tmp_path, kind):
    root = tmp_path / "t"
    special = {3: math.nan, 40: None, 120: NEGATIVE_NAN, 121: -math.inf, 250: -0.0}
    values = [special.get(i, float(i)) for i in range(400)]
    index(make(root, {"k": values}), "k", kind.split()[0])
    if kind not in KINDS:

        def nan_as_max(zones):
            pairs = zip(zones["max"].to_pylist(), zones["nan_count"].to_pylist(), strict=True)
            maxes = [math.nan if nans else high for high, nans in pairs]
            return replaced(zones, "max", maxes).drop_columns("negative_nan_count")

        rewrite(root, "zonemap.lance", nan_as_max)
    assert_right(root, "k > 1e9", "k = 'NaN'::DOUBLE", "k < 1", "k = 0", "k = 5", "k <= 400")
    assert opened(root, "k = -5") <= 1


def test_trap_counts_that_leave_out_deleted_rows(tmp_path):
    root = tmp_path / "t"
    dataset = make(root, {"k": [i if i in (5, 150) else None for i in range(200)]})
    dataset.delete("id = 5")
    index(dataset, "k", "ZONEMAP")
    assert_right(root, "k IS NOT NULL", "k IS NULL", "k = 5", "k = 150")


def test_trap_rows_in_no_zone(tmp_path):
    root = tmp_path / "t"
    dataset = make(root, {"k": range(200)})
    dataset.delete("id IN (0, 17, 99)")
    index(dataset, "k", "ZONEMAP")
    assert opened(root, "k = 150") == 1
    keep = lambda zones: zones.filter([k != 132 for k in zones["min"].to_pylist()])  # noqa: E731
    rewrite(root, "zonemap.lance", keep, null_bitmap="1")
    assert_right(root, "k = 140", "k = 18", "k < 100")
    assert cold(root).scan("k = 500").explain().rows_to_read == 16


@every_kind
@both_row_ids
def test_trap_rows_deleted_or_updated_since(tmp_path, kind, stable):
    root = tmp_path / "t"
    dataset = make(root, {"k": [i // 100 for i in range(300)]}, enable_stable_row_ids=stable)
    index(dataset, "k", kind)
    dataset.delete("id % 7 = 0")
    dataset.update({"k": "2"}, "id = 150")
    dataset.update({"id": "999"}, "id = 151")
    assert_right(root, "k = 1", "k = 2", "k <> 1")
    assert len(cold(root).scan("k = 1", limit=90).to_arrow()) == 85
    dataset.optimize.compact_files()
    assert_right(root, "k = 1", "k = 2", "k <> 1")


@pytest.mark.parametrize("version", ["2.0", "2.2"])
@pytest.mark.parametrize(
    "value", [int, float, lambda i: f"{i:04}", lambda i: f"{i // 200}", lambda i: i or None]
)
def test_a_handle_remembers_the_bounds_of_what_it_has_read(tmp_path, version, value):
    root = tmp_path / "t"
    rows = pa.table({"id": range(1000), "k": [value(i) for i in range(1000)]})
    dataset = lance.write_dataset(rows, root, max_rows_per_file=200, data_storage_version=version)
    dataset.delete("id % 200 IN (0, 50, 199)")
    table = cold(root)

    def scan(row):
        return table.scan("k = $k", params={"k": value(row)})

    tasks = len(scan(1).plan(task_bytes=1))
    for row in (1, 201, 401):
        assert row in ids(scan(row))
    found, stats = measured(scan(801))
    assert 801 in found["id"].to_pylist()
    assert stats.data_files_opened == 1
    # Processes that have run different queries must still agree on the tasks.
    assert len(scan(1).plan(task_bytes=1)) == tasks


def test_remembered_bounds_serve_later_handles_of_the_same_rows_only(tmp_path):
    root, context = tmp_path / "t", ss.Context()
    for keys in (range(1000), range(999, -1, -1)):  # The same path, version and sizes.
        shutil.rmtree(root, ignore_errors=True)
        rows = pa.table({"id": range(1000), "k": keys})
        lance.write_dataset(rows, root, max_rows_per_file=200)
        for key in (1, 201, 401, 801):
            found, stats = measured(ss.open(root, context=context).scan(f"k = {key}"))
            assert found["id"].to_pylist() == [keys.index(key)]
        assert stats.data_files_opened == 1


def test_remembered_bounds_hold_for_rows_that_were_deleted_when_they_were_seen(tmp_path):
    root, context = tmp_path / "t", ss.Context()
    make(root, {"k": [5000 if i == 99 else i for i in range(200)]}).delete("id = 99")
    for _ in range(3):
        assert ids(ss.open(root, context=context).scan("k = 5000")) == []
    assert ids(ss.open(root, version=1, context=context).scan("k = 5000")) == [99]


def test_remembered_bounds_skip_zones_and_lose_no_row(tmp_path):
    chance, rows = random.Random(0), 40_000
    special = {7: math.nan, 9000: NEGATIVE_NAN, 20_000: None}
    columns = {
        "id": range(rows),
        "f": [special.get(i, (i - 20_000) / 8) for i in range(rows)],
        "few": [f"{i // 3000:02}" if i != 30_000 else None for i in range(rows)],
    }
    lance.write_dataset(pa.table(columns), tmp_path / "t").delete("id % 1000 = 1")
    table = cold(tmp_path / "t")
    for _ in range(8):
        k = chance.randrange(rows)
        for where in (f"f > {(k - 20_000) / 8}", f"few = '{k // 3000:02}'", "few IS NULL"):
            scan = table.scan(where, columns=["id"])
            assert ids(scan) == ids(table.scan(where, columns=["id"], skip=False))
    assert table.scan("f = 1000").explain().rows_to_read <= 4096
    assert table.scan("few = '13'").explain().rows_to_read <= 4096


@every_kind
def test_an_index_outlives_compaction_and_cleanup(tmp_path, kind):
    root = tmp_path / "t"
    dataset = make(root, {"k": range(300)})
    index(dataset, "k", kind)
    time.sleep(0.02)
    dataset.optimize.compact_files()
    dataset = lance.write_dataset(pa.table({"id": [300], "k": [300]}), root, mode="append")
    dataset.optimize.optimize_indices()
    before = coverage(root, "k = 1")
    assert before["k", KINDS[kind]][0] > 0
    lance.dataset(root).cleanup_old_versions(datetime.timedelta(0))
    assert coverage(root, "k = 1") == before
