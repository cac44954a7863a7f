"""Reading a table as a Ray Dataset. The oracle is Ray's own filter on a copy in memory."""

import datetime
import math
import pickle
import re
from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import skipstone as ss
import skipstone.ray as sr
from ray_cluster import col, lit, ray
from skipstone._arrow import JSON
from support import TRAPS, assert_same, cold, write


def collect(dataset):
    return pa.concat_tables(ray.get(dataset.to_arrow_refs()))


def source_of(dataset):
    return next(iter(dataset._logical_plan.sources())).datasource


def tasks_of(source):
    return source.get_read_tasks(1, data_context=ray.data.DataContext.get_current())


@pytest.fixture
def here(monkeypatch):
    """Runs a source's tasks on the driver, which is quick, and gives their rows and counters."""

    def run(source):
        context = ss.Context(threads=1)
        monkeypatch.setattr(
            "skipstone.ray._workers.WorkerStorage.reading_context", lambda _: context
        )
        return pa.concat_tables(b for task in tasks_of(source) for b in task()), context.stats

    return run


def test_the_cluster_has_three_nodes_on_loopback():
    import psutil  # Ray brings it.

    assert [node["NodeManagerAddress"] for node in ray.nodes() if node["Alive"]] == [
        "127.0.0.1"
    ] * 3
    listening = {
        socket.laddr.ip
        for process in psutil.Process().children(recursive=True)
        if "/ray/" in " ".join(process.cmdline())
        for socket in process.net_connections()
        if socket.status == "LISTEN"
    }
    assert listening and listening <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}


def test_it_reads_what_a_scan_reads(events):
    table = ss.open(events)
    options = {"params": {"n": 7}, "columns": ["text", "rowid", "part", "ID"]}
    dataset = sr.read(table, "bucket = $n", **options)
    expected = table.scan("bucket = $n", ordered=True, **options).to_arrow()
    assert dataset.schema().base_schema == expected.schema
    assert_same(collect(dataset).sort_by("id"), expected)
    assert_same(collect(sr.read(table)).sort_by("id"), table.scan(ordered=True).to_arrow())


def test_rays_filter_and_projection_are_pushed_down(events):
    table = cold(events)
    opened = table.context.stats.footers_read
    dataset = (
        sr.read(table, "bucket < 50")
        .filter(expr=col("part") == 3)
        .filter(expr=(col("id") >= 13_000) & (col("key") % 2 == 0))
        .select_columns(["text", "bucket"])
        .rename_columns({"text": "words"})
    )
    assert dataset.schema().names == ["words", "bucket"]
    assert table.context.stats.footers_read == opened
    done = dataset.materialize()
    assert table.context.stats.footers_read == opened + 1
    assert "Filter" not in done.stats()
    wanted = [i for i in range(13_000, 16_000) if i % 100 < 50 and i * 7919 % 40_009 % 2 == 0]
    assert collect(done).to_pydict() == {
        "words": [f"event {i}" for i in wanted],
        "bucket": [i % 100 for i in wanted],
    }


def test_a_star_leaves_out_no_column_of_a_later_file(tmp_path, here):
    write(tmp_path / "0.parquet", {"a": [1]})
    write(tmp_path / "1.parquet", {"a": [2], "late": [3]})
    source = source_of(sr.read(ss.open(tmp_path), columns=["*", "rowid"]))
    with pytest.raises(ss.SchemaError, match="late"):
        here(source)
    assert sorted(here(source.apply_projection({"a": "a"}))[0]["a"].to_pylist()) == [1, 2]


def test_a_retry_on_a_smaller_node_cuts_the_same_blocks(tmp_path, monkeypatch):
    path = write(tmp_path / "t.parquet", {"s": [f"{n:01000}" for n in range(20_000)]})
    (task,) = tasks_of(source_of(sr.read(ss.open(path), task_bytes=1 << 30)))
    monkeypatch.setattr("skipstone.ray._workers._task_cpus", lambda: 1)

    def chunks(memory):
        node = ss.Context(threads=1, memory=memory)
        monkeypatch.setattr("skipstone.ray._workers.default_context", lambda: node)
        return [[len(chunk) for chunk in block["s"].chunks] for block in task()]

    assert chunks(64 << 20) == chunks(4 << 30)


def test_pushdown_saves_reading(events, here):
    source = source_of(sr.read(ss.open(events)))
    narrow = source.apply_predicate((col("id") >= 5000) & (col("id") < 5100))
    rows, stats = here(narrow.apply_projection({"text": "text"}))
    assert (rows.shape, stats.data_files_opened) == ((100, 1), 1)
    assert stats.pages_read <= 2
    assert here(source)[1].pages_read == 4 * 400


def test_a_python_function_is_left_to_ray(events):
    from ray.data.expressions import DataType, udf

    @udf(return_dtype=DataType.bool())
    def is_even(values):
        return pc.equal(pc.bit_wise_and(values, 1), 0)

    dataset = sr.read(ss.open(events)).filter(expr=is_even(col("id")) & (col("id") < 10))
    assert collect(dataset.select_columns(["bucket"])).to_pydict() == {"bucket": [0, 2, 4, 6, 8]}


def test_columns_that_the_dataset_lacks_are_not_reached(events):
    dataset = sr.read(ss.open(events), columns=["id"])
    source = source_of(dataset)
    assert source.apply_predicate(col("bucket") > 1) is source
    assert source.apply_predicate(col("ID") > 1) is source
    with pytest.raises(ss.SchemaError, match='no column "rowid"'):
        source.apply_projection({"rowid": "rowid"})


NAN, DAY = math.nan, datetime.datetime(2026, 1, 1)
AWKWARD = pa.table(
    {
        "id": range(8),
        "f": [5.0, 5.0, NAN, None, -0.0, 0.0, math.inf, 0.1],
        "f32": pa.array([0.1, 0.5, NAN, None, 0.1, 0.1, 2**24, 1], pa.float32()),
        "i8": pa.array([100, 127, -128, None, 1, 1, 2, 3], pa.int8()),
        "i32": pa.array([2**24 + 1, 2, 3, None, 5, 5, 7, 2**31 - 1], pa.int32()),
        "s": ["a", "ab", None, "", "b", "b", "é", "abc"],
        "d": pa.array(["x", "x", "y", None, "z", "z", "x", "y"]).dictionary_encode(),
        "b": [True, True, None, False, False, False, True, None],
        "ts": pa.array([DAY + datetime.timedelta(seconds=i) for i in range(8)], pa.timestamp("ms")),
        "dec": pa.array([Decimal(i) / 2 for i in range(8)], pa.decimal128(5, 1)),
        "st": [{"x": 1}, {"x": 2}, None, {"x": None}, {"x": 5}, {"x": 5}, {"x": 6}, {"x": 7}],
    }
)
# Each filter, and whether it must be used for skipping.
FILTERS = [
    (col("f") != 5, True),
    (col("f") > 4, True),
    (~(col("f") > 4), True),
    (col("f") == NAN, False),
    (col("f") == 0, True),
    ((col("f") > 9) | col("f").is_nan(), True),
    (col("f").is_null(), True),
    (col("f").is_in([0.0, NAN]), False),
    (col("f").not_in([5.0]), True),
    (col("f32") == 0.1, True),
    (col("f32") > 0.1, True),
    (col("f32").is_in([0.1, 2.0**24]), False),
    (col("f32").not_in([0.1]), False),
    (col("f32").is_in([0.5]), True),
    (col("i8") + 100 > 127, True),
    (7 - col("i8") * 2 < 0, True),
    (col("i32") * 2**62 < 0, False),
    (col("f") * 2 + 1 > 11, True),
    (col("i8") + 0.5 > 100, True),
    (col("i8") < 1000, False),
    (col("i8") // 2 == 0, False),
    (lit(2) < col("i8"), True),
    (col("i8").is_in([1, None]), True),
    (col("i8").is_in([]), False),
    (col("i8").not_in([1]), True),
    (col("i32") > 4.5, True),
    (col("i32") == 2.0**24, True),
    (col("i32") < col("i8"), False),
    (col("s") >= "b", True),
    (col("s").str.starts_with("ab"), True),
    (col("s") + "c" == "abc", False),
    (col("s").str.len() == 1, False),
    (col("s").str.byte_len() == 2, False),
    (col("s").str.upper() == "É", False),
    (~col("s").str.contains("b"), False),
    (col("s").str.ends_with("b"), False),
    (col("s").str.match("ab%"), True),
    (col("s").str.match_regex("^a.$"), False),
    (col("s").str.contains("A", ignore_case=True), False),
    (col("ts").dt.year() == 2025, True),
    (col("ts").dt.second() == 3, False),
    (col("ts").dt.floor("second") == DAY, True),
    (col("d") == "z", True),
    (col("d").is_in(["y"]), True),
    (col("b"), True),
    (~col("b") | col("s").is_null(), True),
    (col("ts") >= DAY + datetime.timedelta(seconds=5), True),
    (col("ts") < DAY + datetime.timedelta(seconds=1, microseconds=1), False),
    (col("dec") >= 2, True),
    (col("dec") < Decimal("1.05"), False),
    (col("st").struct["x"] > 5, True),
    ((col("i8") == 1) & (col("id") % 2 == 0), True),
    ((col("i8") == 1) | (col("id") % 2 == 0), False),
]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    root = tmp_path_factory.mktemp("awkward")
    for start in range(0, 8, 2):
        write(root / f"{start}.parquet", AWKWARD.slice(start, 2))
    return ss.open(root)


def rays_answer(rows, predicate):
    """What Ray's Filter operator does with a block."""
    return ray.data.block.BlockAccessor.for_block(rows).filter(predicate)["id"].to_pylist()


@pytest.mark.parametrize(("predicate", "skips"), FILTERS, ids=range(len(FILTERS)))
def test_a_pushed_filter_keeps_what_rays_own_keeps(awkward, here, predicate, skips):
    source = source_of(sr.read(awkward)).apply_predicate(predicate)
    rows, stats = here(source.apply_projection({"id": "id"}))
    assert sorted(rows["id"].to_pylist()) == rays_answer(AWKWARD, predicate)
    if skips:
        assert source._query.condition is not None
        assert stats.pages_read < 8


def test_the_oracle_is_rays_own_answer_on_the_cluster(awkward):
    predicate = (
        ~(col("f") > 4) | col("i8").not_in([100, 127, -128, 1, 2, 3]) | (col("i8") + 100 > 226)
    )
    for dataset in (ray.data.from_arrow(AWKWARD), sr.read(awkward)):
        found = collect(dataset.filter(expr=predicate))["id"].to_pylist()
        assert sorted(found) == rays_answer(AWKWARD, predicate) == [1, 2, 3, 4, 5, 7]


def test_rays_own_translation_to_arrow_would_lose_rows():
    predicate = col("i8") + 100 > 127
    assert rays_answer(AWKWARD, predicate) == [0, 1]
    assert len(AWKWARD.filter(predicate.to_pyarrow())) == 0


def probes(rows):
    """Filters on each column, against its least, middle and greatest values."""
    for name in rows.column_names:
        yield col(name).is_null()
        if name == "id" or pa.types.is_nested(rows[name].type):
            continue
        try:
            values = sorted({value for value in rows[name].to_pylist() if value == value} - {None})
        except (ValueError, OverflowError):  # Python cannot hold them.
            continue
        for value in {*values[:1], *values[len(values) // 2 :][:1], *values[-1:]}:
            try:
                yield from (col(name) > value, ~(col(name) <= value), col(name) != value)
                yield col(name).not_in([value])
            except (OverflowError, pa.ArrowException):  # Ray cannot make a literal of it.
                continue


@pytest.mark.parametrize("name", sorted(path.name for path in TRAPS.iterdir() if path.is_dir()))
def test_the_traps_lose_no_row(name, here):
    table = ss.open(TRAPS / name, union_by_name=True)
    rows = table.scan(skip=False, decoder="libparquet").to_arrow()
    source = source_of(sr.read(table))
    compared = 0
    for predicate in probes(rows):
        try:
            expected = sorted(rays_answer(rows, predicate))
        except (pa.ArrowException, OverflowError, TypeError):  # Ray has no answer.
            continue
        found, _ = here(source.apply_predicate(predicate).apply_projection({"id": "id"}))
        assert sorted(found["id"].to_pylist()) == expected, repr(predicate)
        compared += 1
    assert compared > 1


def test_counts_are_given_only_where_they_are_exact(events, lake):
    def counts(dataset, predicate=None):
        source = source_of(dataset)
        source = source if predicate is None else source.apply_predicate(predicate)
        return [task.metadata.num_rows for task in tasks_of(source)]

    table = ss.open(events)
    assert sum(counts(sr.read(table, "id < 6000"))) == 6000
    assert None in counts(sr.read(table, "id < 6001"))
    assert None in counts(sr.read(table), col("id") % 2 == 0)
    assert sr.read(table, "bucket = 3").count() == 400
    assert sr.read(table).filter(expr=col("id") % 7 == 0).count() == 5715

    kept = lake.create_table("t", {"id": range(100)})
    assert sr.read(kept)._meta_count() == 100
    assert sr.read(kept, "id < 10")._meta_count() is None
    kept.delete("id < 30")
    assert sr.read(kept).count() == 70


def test_limits(events):
    table = cold(events)
    opened = table.context.stats.footers_read
    assert len(collect(sr.read(table, limit=4500))) == 4500
    assert table.context.stats.footers_read <= opened + 2
    some = collect(sr.read(table, "bucket = 3", limit=25, task_bytes=1))
    assert (len(set(some["id"].to_pylist())), set(some["bucket"].to_pylist())) == (25, {3})
    # A filter after a limit sees only the rows that the limit lets through.
    assert sr.read(table, limit=10).filter(expr=col("id") > 30_000).count() == 0
    assert sr.read(table, limit=0).count() == 0


def test_rays_limit_reaches_the_plan_through_a_map(events):
    table = cold(events)
    opened = table.context.stats.footers_read
    assert len(sr.read(table).map(lambda row: row).limit(5).take_all()) == 5
    assert table.context.stats.footers_read <= opened + 1
    # It must not come before the part of the filter that Ray evaluates.
    rare = sr.read(table).filter(expr=col("id") % 10_000 == 9999)
    assert len(rare.map(lambda row: row).limit(3).take_all()) == 3


def test_the_order_is_kept_on_request_and_blocks_are_not_cut(events):
    dataset = sr.read(ss.open(events), columns=["id"], task_bytes=50_000)
    dataset.context.execution_options.preserve_order = True
    done = dataset.materialize()
    assert collect(done)["id"].to_pylist() == list(range(40_000))
    tasks = ss.open(events).scan(columns=["id"], ordered=True).plan(task_bytes=50_000)
    assert done.num_blocks() == len(tasks) > 4


def test_small_files_become_large_chunks_unless_their_dictionaries_forbid_it(tmp_path):
    words = [f"word {i}" for i in range(300)]
    for start in range(0, 300, 100):
        codes = pa.DictionaryArray.from_arrays(pa.array(range(100), pa.int8()), words[start:][:100])
        write(tmp_path / f"{start}.parquet", {"id": range(start, start + 100), "word": codes})
    table = ss.open(tmp_path)
    assert collect(sr.read(table, columns=["id"]))["id"].num_chunks == 1
    assert sorted(collect(sr.read(table))["word"].to_pylist()) == sorted(words)


def test_no_rows_still_have_their_columns(events):
    rows = collect(sr.read(ss.open(events), "id < 0", columns=["text", "id"]))
    assert (rows.shape, rows.column_names) == ((0, 2), ["text", "id"])


def test_one_snapshot_is_pinned_also_in_a_pickle(lake):
    table = lake.create_table("t", {"id": [1, 2, 3]})
    dataset = sr.read(table, pc.field("id") > 1)
    table.delete("id = 2")
    table.append({"id": [4]})
    assert sorted(collect(dataset)["id"].to_pylist()) == [2, 3]
    copy = pickle.loads(ray.cloudpickle.dumps(source_of(dataset)))
    assert sorted(collect(ray.data.read_datasource(copy))["id"].to_pylist()) == [2, 3]


def test_a_read_task_holds_neither_the_list_of_files_nor_a_secret(events):
    options = {"access_key_id": "someone", "secret_access_key": "very-secret"}
    dataset = sr.read(ss.open(events), "part = 3", storage_options=options)
    [task] = tasks_of(source_of(dataset))
    sent = ray.cloudpickle.dumps(task)
    assert b"part=4" not in sent
    assert b"very-secret" not in sent + ray.cloudpickle.dumps(source_of(dataset))
    done = dataset.materialize()
    assert done.count() == 4000
    assert "very-secret" not in repr(dataset) + done.stats()


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"where": "nothing = 1"}, ss.FilterError, "nothing"),
        ({"columns": ["nothing"]}, ss.SchemaError, "nothing"),
        ({"columns": []}, ss.ArgumentError, "one or more columns"),
        ({"columns": ["id", "ID"]}, ss.ArgumentError, "a name of its own"),
        ({"limit": -1}, ss.ArgumentError, "limit"),
        ({"footers": 8}, ss.ArgumentError, "FooterPool"),
        ({"storage_options": {"region": []}}, ss.ArgumentError, "storage_options"),
    ],
)
def test_bad_arguments_are_refused_at_once(events, options, error, words):
    with pytest.raises(error, match=re.escape(words)):
        sr.read(ss.open(events), **options)


def test_no_rows_with_json_inside_a_struct(lake):
    attrs = pa.StructArray.from_arrays([pa.array(["7", "8"]).cast(JSON)], ["user"])
    table = lake.create_table("t", {"id": [1, 3], "attrs": attrs})
    rows = collect(sr.read(table, where="id = 2"))
    assert (rows.num_rows, rows.schema) == (0, table.schema)
