"""`Table.to_polars()`, against Polars' answers on a copy in memory."""

import datetime as dt
import functools
import json
import math
import operator
import os
import random
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pytest
from polars import col
from polars.testing import assert_frame_equal

import random_tables
import skipstone as ss
from skipstone._arrow import JSON
from support import TRAPS, cold, run_python, write

CASES = json.loads((TRAPS / "cases.json").read_text())
SEEDS = range(int(os.environ.get("SKIPSTONE_SEEDS", "40")))
ENGINES = ["in-memory", "streaming"]
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


def agree(ours, copy, query, engine="in-memory"):
    """The query's rows, or None if Polars refuses it on the copy too."""
    try:
        expected = query(copy.lazy()).collect(engine=engine)
    except pl.exceptions.PolarsError:
        return None
    assert_frame_equal(query(ours).collect(engine=engine), expected, check_exact=True)
    return expected


def both(table):
    return table.to_polars(), pl.DataFrame(table.scan(skip=False, ordered=True).to_arrow())


def test_traps():
    """Polars reads the SQL in its own way, and cannot read some of it."""
    tables = {name: both(ss.open(TRAPS / name, union_by_name=True)) for name in _names()}
    answered = 0
    for case in CASES:
        print(case["name"])  # Shown when the test fails.

        def query(frame, where=case["where"]):
            return pl.SQLContext(t=frame).execute(f"SELECT * FROM t WHERE {where}")

        answered += all(agree(*tables[case["table"]], query, e) is not None for e in ENGINES)
    assert answered > 0.8 * len(CASES)


def _names():
    return sorted({case["table"] for case in CASES})


@pytest.mark.parametrize("name", _names())
def test_each_value_of_a_trap_as_a_bound(name):
    ours, copy = both(ss.open(TRAPS / name, union_by_name=True))
    rng = random.Random(name)
    for column in copy.drop("id").iter_columns():
        values = column.unique(maintain_order=True)
        for row in rng.sample(range(len(values)), min(len(values), 4)):
            value = pl.lit(values[row : row + 1]).first()
            for compare in COMPARISONS:
                agree(ours, copy, operator.methodcaller("filter", compare(col(column.name), value)))


def _predicate(rng, kinds, depth):
    if depth and rng.random() < 0.6:
        if rng.random() < 0.3:
            return ~_predicate(rng, kinds, depth - 1)
        parts = [_predicate(rng, kinds, depth - 1) for _ in range(rng.randint(2, 3))]
        return functools.reduce(
            rng.choice([operator.and_, operator.or_] * 3 + [operator.xor]), parts
        )
    name, kind = rng.choice(list(kinds.items()))
    top, *fields = name.split(".")
    column = functools.reduce(lambda parent, field: parent.struct.field(field), fields, col(top))
    first, second = (pl.lit(value) for value in rng.choices(kind.values, k=2))
    listed = pl.Series(pa.array(rng.choices([*kind.values, None], k=rng.randrange(5)), kind.type))
    compare = rng.choice(COMPARISONS)
    tests = [
        compare(column, first),
        compare(column, first),
        compare(first, column),
        compare(column, pl.lit(None)),
        column.is_between(first, second, closed=rng.choice(["both", "left", "right", "none"])),
        column.is_in(listed.implode(), nulls_equal=rng.random() < 0.5),
        column.is_null(),
        column.is_not_null(),
        column.ne_missing(first),
    ]
    if pa.types.is_floating(kind.type):
        tests += [column.is_nan(), column.is_not_nan(), compare(column * 2, 3)]
    if pa.types.is_integer(kind.type) or pa.types.is_decimal(kind.type):
        tests += [
            compare(column, rng.choice([1.5, -1, 70_000, Decimal("1.275")])),
            compare(column.cast(rng.choice([pl.Int8, pl.Int64]), strict=False), 3),
        ]
    if kind.literal is random_tables.quoted:
        tests += [column.str.starts_with(first), column.str.ends_with(first)]
    if kind.type == pa.bool_():
        tests.append(column)
    return rng.choice(tests)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_filters(seed, tmp_path):
    rng = random.Random(f"polars {seed}")
    made = random_tables.make(rng, tmp_path)
    names = [field.name for field in made.data.schema if not pa.types.is_decimal256(field.type)]
    ours, copy = ss.open(tmp_path).to_polars(columns=names), pl.DataFrame(made.data.select(names))
    answered = 0
    for _ in range(20):
        predicate = _predicate(rng, made.kinds, rng.choice([0, 1, 3]))
        columns = rng.sample(names, rng.randint(1, len(names)))
        print(predicate, columns)

        def query(frame, predicate=predicate, columns=columns):
            return frame.filter(predicate).select(columns)

        answered += agree(ours, copy, query, rng.choice(ENGINES)) is not None
    assert answered >= 10


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize(
    ("predicate", "rows", "most_pages"),
    [
        (col("id").is_between(4010, 4014), 5, 2),
        (col("id").is_in([7, 39000]), 2, 4),
        (~((col("id") >= 3) & (pl.lit(39997) >= col("id"))), 5, 4),
        ((col("part") == 3) & col("text").str.starts_with("event 1200"), 10, 1),
        ((col("rowid") == 77) & (col("bucket") % 2 == 1), 1, 2),
        (col("id").is_null(), 0, 0),
    ],
    ids=str,
)
def test_filters_skip(events, engine, predicate, rows, most_pages):
    table = cold(events)
    frame = table.to_polars(columns=["rowid", *table.schema.names])
    assert len(frame.filter(predicate).select("text").collect(engine=engine)) == rows
    assert table.context.stats.pages_read <= most_pages


@pytest.mark.parametrize(
    ("values", "predicate"),
    [
        (pa.array([1, 5], pa.int32()), col("x").is_in(pl.Series([5, 9]).implode())),
        (pa.array([1, 5], pa.uint64()), col("x") > 2.5),
        (pa.array([math.inf, 0.1], pa.float32()), col("x") < math.inf),
        (pa.array([1, 0.5], pa.float16()), col("x") == 0.5),
        (pa.array([1, 5], pa.decimal128(9, 2)), col("x") > Decimal("1.005")),
        (pa.array([False, True]), col("x")),
        (pa.array([b"a", b"\xff"]), col("x") > b"b"),
        (pa.array(["a", "b"]).dictionary_encode(), col("x") == "b"),
        (pa.array([0, 9], pa.date32()), col("x") > dt.date(1970, 1, 2)),
        (pa.array([0, 9], pa.time32("ms")), col("x") > dt.time(0)),
        (pa.array([0, 9], pa.duration("s")), col("x") > dt.timedelta(seconds=1)),
        (pa.array([0, 9000], pa.timestamp("ns")), col("x") > dt.datetime(1970, 1, 1)),
        (
            pa.array([0, 9], pa.timestamp("ms", "UTC")),
            col("x") > dt.datetime.fromtimestamp(0, dt.UTC),
        ),
        (pa.array([{"y": 1}, {"y": 5}]), col("x").struct.field("y") != 1),
    ],
    ids=lambda each: str(getattr(each, "type", "")),
)
def test_each_type_skips(tmp_path, values, predicate):
    """This is what fails when Polars changes the form of its expressions."""
    table = cold(write(tmp_path / "a.parquet", {"x": values}, row_group_size=1))
    assert_frame_equal(
        table.to_polars().filter(predicate).collect(), pl.DataFrame({"x": values})[1]
    )
    assert table.context.stats.pages_read == 1


@pytest.mark.parametrize("engine", ENGINES)
def test_limits_projections_and_order(events, engine):
    ours, copy = both(ss.open(events))
    late = col("bucket") > 50
    for query in (
        lambda frame: frame.head(60).filter(late),
        lambda frame: frame.head(60).filter(col("id") > 55).select("text"),
        lambda frame: frame.filter(late).head(3),
        lambda frame: frame.head(0),
        lambda frame: frame.slice(3999, 3).select("part", "id"),
        lambda frame: frame.tail(2),
        lambda frame: frame.select(pl.len()),
        lambda frame: frame.filter(late).select(pl.len()),
        lambda frame: frame.filter(late).sort("key").head(5),
        lambda frame: frame.with_row_index().filter(late),
        lambda frame: frame.filter(col("id") > col("id").mean()),
        lambda frame: pl.concat([frame.filter(late), frame, frame.filter(~late)]),
        lambda frame: frame.filter(pl.any_horizontal(col("id") == 7 * n for n in range(300))),
    ):
        assert agree(ours, copy, query, engine) is not None


def test_only_what_the_query_needs_is_read(events):
    table = cold(events)
    assert table.to_polars().select(col("bucket").sum()).collect().item() == 1_980_000
    before = table.context.stats
    assert before.pages_read == 400
    assert table.to_polars().select("id").head(3).collect()["id"].to_list() == [0, 1, 2]
    assert (table.context.stats - before).pages_read == 1


def test_an_enum_keeps_its_own_order(tmp_path):
    sizes = pl.DataFrame({"size": ["small", "large"]}, {"size": pl.Enum(["small", "large"])})
    ours, copy = both(ss.open(write(tmp_path / "a.parquet", sizes.to_arrow(), row_group_size=1)))
    for compare in COMPARISONS:
        query = operator.methodcaller("filter", compare(col("size"), "small"))
        assert agree(ours, copy, query) is not None


def test_many_small_dictionaries(tmp_path):
    for part in range(8):
        words = pa.array([f"{part}-{n}" for n in range(100)]).dictionary_encode()
        write(
            tmp_path / f"{part}.parquet", {"w": words.cast(pa.dictionary(pa.int8(), pa.string()))}
        )
    assert ss.open(tmp_path).to_polars().collect()["w"].n_unique() == 800


def test_names_that_look_like_patterns(tmp_path):
    data = {"^a.*$": [1, 2], "ab": [3, 4], 'A"B': [5, 6]}
    ours, copy = both(ss.open(write(tmp_path / "a.parquet", data, row_group_size=1)))
    assert len(agree(ours, copy, lambda frame: frame.filter(col('A"B') > 5).drop('A"B'))) == 1


def test_a_frame_keeps_its_listing(tmp_path):
    table = ss.open(write(tmp_path / "a.parquet", {"id": [1]}).parent)
    frame = table.to_polars(columns=["id", "filename"])
    write(tmp_path / "b.parquet", {"id": [2]})
    table.refresh()
    assert frame.collect().rows() == [(1, table.files[0])]
    (tmp_path / "a.parquet").unlink()
    with pytest.raises(ss.FileError, match=r"a\.parquet"):
        frame.collect()


def test_a_type_that_polars_lacks(tmp_path):
    table = ss.open(write(tmp_path / "a.parquet", {"huge": pa.array([1], pa.decimal256(50, 0))}))
    with pytest.raises(ss.SchemaError, match=r'Polars has no type for .* column "huge"'):
        table.to_polars()


def test_exit_after_an_abandoned_scan(endless):
    code = """
        import sys, polars as pl, skipstone as ss
        frame = ss.open(sys.argv[1]).to_polars().filter(pl.col("id") % 2 == 1).head(3)
        print(frame.collect(engine="streaming")["id"].to_list())
    """
    assert run_python(code, endless) == "[1, 3, 5]"


def test_json_inside_a_struct(tmp_path):
    texts = pa.array(["7", '"bob"']).cast(JSON)
    rows = {"id": [1, 2], "attrs": pa.StructArray.from_arrays([texts], ["user"])}
    table = ss.Lake(tmp_path / "lake.db", create=True).create_table("t", rows)
    assert table.schema.field("attrs").type.field("user").type == JSON
    found = table.to_polars().filter(col("id") == 2).collect()
    assert found.to_dicts() == [{"id": 2, "attrs": {"user": '"bob"'}}]
    assert ss.to_numpy(table.scan("false"))["attrs"].shape == (0,)
