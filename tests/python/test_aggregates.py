"""Aggregates: their answers against DuckDB's, and what evidence saves by the counters."""

import datetime as dt
import json
import math
import random
import struct
from decimal import Decimal

import pyarrow as pa
import pytest

import random_filters
import random_tables
import skipstone as ss
from support import cold, connect, write


def _same(got, wanted):
    if isinstance(got, float) and isinstance(wanted, float):
        return got == pytest.approx(wanted, rel=1e-9, abs=1e-3, nan_ok=True)
    return got == wanted


def agrees(scan, duck, source, aggregates, keys):
    """Holds types, values and the order of `sorted=True` against DuckDB's."""
    items = ", ".join(f'{sql} AS "{name}"' for name, sql in (keys | aggregates).items())
    places = ", ".join(str(place + 1) for place in range(len(keys)))
    sql = f"SELECT {items} FROM {source}" + (f" GROUP BY {places} ORDER BY {places}" * bool(keys))
    print(sql)
    expected = duck.execute(sql).to_arrow_table()
    result = scan.aggregate(aggregates, group_by=keys, sorted=True)
    result.validate(full=True)
    assert result.column_names == expected.column_names
    for name, got, wanted in zip(result.column_names, result, expected, strict=True):
        if aggregates.get(name, "").startswith(("count", "sum", "avg")):
            assert got.type == wanted.type, name
        pairs = zip(got.to_pylist(), wanted.to_pylist(), strict=True)
        assert all(_same(*pair) for pair in pairs), (name, got, wanted)


def random_question(rng, types):
    """Often one that evidence can answer."""
    numbers = [
        name
        for name, kind in types.items()
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    ]
    forms = ["count(*)", "count({any})", "min({any})", "max({any})"]
    if rng.random() < 0.5:
        forms += ["count(DISTINCT {any})", "sum({number})", "avg({number})", "sum(DISTINCT id % 7)"]
        forms += ["max(id + 1) - min(id)", "count({any}) / count(*)", "sum(({any} IS NULL)::INT)"]
    names = list(types)
    aggregates = {
        f"a{index}": rng.choice(forms).format(any=rng.choice(names), number=rng.choice(numbers))
        for index in range(rng.randint(1, 3))
    }
    keys = rng.sample([*names, "id % 3", f"{names[-1]} IS NULL"], rng.choice([0, 0, 1, 1, 2]))
    return aggregates, {f"k{index}": key for index, key in enumerate(keys)}


@pytest.mark.parametrize("seed", range(80))
def test_random_aggregates_agree_with_duckdb(seed, tmp_path):
    rng = random.Random(f"aggregate {seed}")
    made = random_tables.make(rng, tmp_path)
    table = ss.open(tmp_path, context=ss.Context(threads=rng.choice([1, 3])))
    types = {name: kind.type for name, kind in made.kinds.items()}
    with connect() as duck:
        duck.execute("PRAGMA disable_optimizer")
        duck.register("source", made.filterable)
        duck.execute("CREATE TABLE copy AS SELECT * FROM source")
        for _ in range(6):
            where = random_filters.sql(rng, made.kinds, 1) if rng.random() < 0.4 else None
            question = random_question(rng, types)
            for skip in (True, False):
                scan = table.scan(where, skip=skip)
                agrees(scan, duck, f"copy WHERE {where or 'true'}", *question)


@pytest.mark.parametrize("seed", range(6))
def test_lakes_with_deletes_agree_with_duckdb(seed, tmp_path):
    rng = random.Random(f"lake aggregate {seed}")
    types = {"id": pa.int64(), "day": pa.int32(), "x": pa.float64(), "tag": pa.string()}
    lake = ss.Lake(f"ducklake:sqlite:{tmp_path}/lake.db", create=True)
    table = lake.create_table("t", pa.schema(types), partition_by=["day"] if seed % 2 else None)
    with connect() as duck:
        duck.execute("CREATE TABLE copy (id BIGINT, day INT, x DOUBLE, tag VARCHAR)")
        for day in range(4):
            rows = pa.table(
                {
                    "id": range(day * 100, (day + 1) * 100),
                    "day": [day] * 100,
                    "x": rng.choices([1.5, -2.0, 7.25, None, math.nan][: day + 2], k=100),
                    "tag": rng.choices(["a", "z" * 300, None][: day + 1], k=100),
                },
                pa.schema(types),
            )
            table.append(rows)
            duck.from_arrow(rows).insert_into("copy")
        for doomed in ["false", "id = 0 OR id > 390", "x = 7.25 AND day = 1", "day = 2"]:
            table.delete(doomed)
            duck.execute(f"DELETE FROM copy WHERE {doomed}")
            for where in ["true", "true", "day > 0", "id >= 150"]:
                question = random_question(rng, types)
                for scan in (table.scan(where), table.scan(where, skip=False)):
                    agrees(scan, duck, f"copy WHERE {where}", *question)
            agrees(table.scan(), duck, "copy", {"low": "min(id)", "high": "max(id)"}, {})


def test_keys_of_nested_types_and_both_zeros(tmp_path):
    data = pa.table(
        {
            "xs": [[1, None], [], None, [1, None], [1], []],
            "s": [{"a": 0.0}, {"a": -0.0}, {"a": None}, None, {"a": math.nan}, {"a": -math.nan}],
            "d": pa.array(list("abab") + [None] * 2).dictionary_encode(),
        }
    )
    scan = ss.open(write(tmp_path / "t.parquet", data, row_group_size=2)).scan()
    for key, counts in {
        "xs": [2, 1, 2, 1],
        "s": [2, 2, 1, 1],
        "s.a": [2, 2, 2],
        "d": [2] * 3,
    }.items():
        assert (
            scan.aggregate({"n": "count(*)"}, group_by=key, sorted=True)["n"].to_pylist() == counts
        )
    assert scan.aggregate({"top": "max(xs)", "n": "count(DISTINCT s)"}).to_pylist() == [
        {"top": [1, None], "n": 3}
    ]


def test_sums_of_decimal_products_by_dictionary_keys(tmp_path):
    rng = random.Random(1)
    money = pa.decimal128(15, 2)
    cents = {"price": 10**7, "discount": 11, "tax": 9}
    data = pa.table(
        {"flag": rng.choices(["A", "N", None], k=20_000), "status": rng.choices("FO", k=20_000)}
        | {
            name: pa.array([Decimal(rng.randrange(top)) / 100 for _ in range(20_000)], money)
            for name, top in cents.items()
        }
    )
    path = write(tmp_path / "t.parquet", data, row_group_size=12_000)
    aggregates = {
        "net": "sum(price * (1 - discount))",
        "charge": "sum(price * (1 - discount) * (1 + tax))",
        "price": "avg(price)",
    }
    with connect() as duck:
        duck.register("copy", data)
        scan = ss.open(path).scan("tax < 0.08")
        agrees(scan, duck, "copy WHERE tax < 0.08", aggregates, {"f": "flag", "s": "status"})


def test_averages_of_times(tmp_path):
    stamps = pa.array([-2, -1, 0, 1, 1, 86_400_000_000 * 40], pa.timestamp("us"))
    data = pa.table({"k": [0, 0, 1, 1, 1, 2], "ts": stamps})
    scan = ss.open(write(tmp_path / "t.parquet", data)).scan()
    with connect() as duck:
        duck.register("copy", data)
        agrees(scan, duck, "copy", {"ts": "avg(ts)", "day": "avg(ts::DATE)"}, {"k": "k"})
    wait = scan.aggregate({"wait": "avg(ts - TIMESTAMP '1970-01-01')"})["wait"].to_pylist()
    assert wait == [dt.timedelta(days=40) / 6]


def asked(table, aggregates, where=None, *, skip=True, **options):
    """The result's rows, and what was read for them."""
    before = table.context.stats
    result = table.scan(where, skip=skip).aggregate(aggregates, sorted=True, **options)
    after = table.context.stats
    rows = [tuple(row.values()) for row in result.to_pylist()]
    return rows, after.pages_read - before.pages_read


@pytest.mark.parametrize(
    ("aggregates", "options", "expected"),
    [
        (["count(*)", "count(text)"], {}, [(40_000, 40_000)]),
        (
            ["count(1)", "count(DISTINCT 1)", "count(NULL)", "count(NULL::INT)"],
            {},
            [(40_000, 1, 0, 0)],
        ),
        (
            ["min(id)", "max(id)", "max(text)"],
            {"where": "part > 2"},
            [(12_000, 39_999, "event 39999")],
        ),
        (["count(DISTINCT part)", "max(part * 2)"], {}, [(10, 18)]),
        (
            ["count(*)", "min(id)"],
            {"where": "part < 2", "group_by": ["part"]},
            [(0, 4000, 0), (1, 4000, 4000)],
        ),
        (["count(*)"], {"group_by": {"odd": "part % 2 = 1"}}, [(False, 20_000), (True, 20_000)]),
    ],
)
def test_fully_matched_zones_answer_from_evidence(events, aggregates, options, expected):
    named = {sql: sql for sql in aggregates}
    assert asked(cold(events), named, **options) == (expected, 0)
    assert asked(cold(events), named, skip=False, **options)[0] == expected


def test_only_the_zones_at_the_edges_are_read(events):
    rows, pages = asked(cold(events), {"n": "count(*)", "top": "max(key)"}, "id >= 950")
    assert rows == [(39_050, max(i * 7919 % 40_009 for i in range(950, 40_000)))]
    assert pages == 2


def test_a_lake_counts_its_partitions_without_opening_a_file(tmp_path):
    address = f"ducklake:sqlite:{tmp_path}/lake.db"
    rows = pa.table({"id": range(300), "day": [i // 100 for i in range(300)]})
    table = ss.Lake(address, create=True).create_table("t", rows.schema, partition_by=["day"])
    table.append(rows)
    context = ss.Context()
    fresh = ss.Lake(address, context=context).table("t")
    assert asked(fresh, {"n": "count(id)"}, group_by="day")[0] == [(0, 100), (1, 100), (2, 100)]
    assert context.stats.data_files_opened == 0
    assert asked(fresh, {"top": "max(id)"}) == ([(299,)], 0)
    table.delete("id = 299")
    assert asked(table, {"top": "max(id)"})[0] == [(298,)]
    changes = table.changes(1).aggregate(
        {"n": "count(*)", "low": "min(id)"}, group_by="change_type", sorted=True
    )
    assert [list(row.values()) for row in changes.to_pylist()] == [
        ["delete", 1, 299],
        ["insert", 300, 0],
    ]


def test_bounds_that_are_not_marked_exact_are_not_answers(tmp_path):
    path = write(tmp_path / "t.parquet", {"x": [1000, 2000]}, write_page_index=False)
    stored = path.read_bytes()
    footer = len(stored) - 8 - struct.unpack("<I", stored[-8:-4])[0]
    # The maximum becomes a looser bound, and the two flags after the minimum become false.
    loose = stored[footer:].replace(struct.pack("<q", 2000), struct.pack("<q", 2500))
    flags = struct.pack("<q", 1000) + b"\x11\x11"
    assert flags in loose
    path.write_bytes(stored[:footer] + loose.replace(flags, flags[:-2] + b"\x12\x12"))
    assert asked(cold(path), {"top": "max(x)"})[0] == [(2000,)]


def test_floats_whose_bounds_hide_nan_or_a_sign(tmp_path):
    path = write(tmp_path / "t.parquet", {"x": [1.0, math.nan, 2.0], "z": [0.0, 1.0, 2.0]})
    assert repr(asked(cold(path), {"top": "max(x)"})[0]) == "[(nan,)]"
    assert repr(asked(cold(path), {"low": "min(z)"})[0]) == "[(0.0,)]"


def test_half_floats_answer_from_evidence(tmp_path):
    halves = pa.array([2.0, -1.5, 0.5, 3.0]).cast(pa.float16())
    path = write(tmp_path / "t.parquet", {"x": halves}, row_group_size=2)
    assert asked(cold(path), {"low": "min(x)"}) == ([(-1.5,)], 0)


def test_computed_columns_parameters_limit_and_order(events):
    table = ss.open(events)
    scan = table.scan("id < $n", columns={"id": "id * 2", "odd": "id % 2"}, params={"n": 10})
    result = scan.aggregate({"top": "max(id) + $n + odd"}, group_by=["odd", "part"], sorted=True)
    assert result.to_pydict() == {"odd": [0, 1], "part": [0, 0], "top": [26, 29]}
    total = {"n": "count(*)", "total": "sum(id)"}
    for options, ids in [
        ({"order_by": "id DESC", "limit": 3}, range(39_997, 40_000)),
        ({"order_by": "abs(id - 100)", "limit": 3}, range(99, 102)),
        ({"ordered": True, "limit": 4500}, range(4500)),
        ({"order_by": "key"}, range(40_000)),
    ]:
        scan = table.scan(**options)
        assert scan.aggregate(total).to_pylist() == [{"n": len(ids), "total": sum(ids)}]
        assert scan.aggregate({"n": "count(*)"})["n"].to_pylist() == [len(ids)]
    assert table.scan(limit=0).aggregate(total).to_pylist() == [{"n": 0, "total": None}]
    assert table.scan("id < 0").aggregate(total, group_by="part").num_rows == 0


def test_only_groups_count_against_the_budget(tmp_path):
    ids = pa.arange(0, 400_000)
    path = write(tmp_path / "t.parquet", {"id": ids}, row_group_size=20_000, use_dictionary=False)
    context = ss.Context(memory="2MiB", threads=2)
    scan = ss.open(path, context=context).scan()
    result = scan.aggregate({"total": "sum(id)"}, group_by={"k": "id % 10"})
    assert sum(result["total"].to_pylist()) == sum(range(400_000))
    assert context.peak_memory <= 2 << 20
    with pytest.raises(ss.Error, match="too small for the groups of this query"):
        scan.aggregate({"n": "count(DISTINCT id)"})
    context.clear_caches()
    assert context.memory_in_use == 0


@pytest.mark.parametrize(
    ("aggregates", "group_by", "message"),
    [
        ({"x": "id + count(*)"}, None, '"id" must be in group_by'),
        ({"x": "sum(text)"}, None, "sum takes numbers, not string"),
        ({"x": "sum(max(id))"}, None, "cannot be in a group key or another aggregate"),
        ({"x": "count(*)"}, {"k": "min(id)"}, "cannot be in a group key"),
        ({"x": "max(id, key)"}, None, "max takes one argument"),
        ({"x": "median(id)"}, None, 'no function "median"'),
        ({"x": "max(bucket2)"}, None, 'did you mean "bucket"'),
        ({"x": "count(*)"}, ["bucket2"], 'did you mean "bucket"'),
        ({"id": "count(*)"}, ["id"], 'two columns named "id"'),
        ({"x": "sum(id * 9223372036854775807)"}, None, "(?i)overflow"),
        ({"x": "count(*)"}, {"k": ""}, "group_by"),
        ({}, None, "give an aggregate"),
        (["count(*)"], None, "aggregates must be a dict"),
    ],
)
def test_refusals(events, aggregates, group_by, message):
    with pytest.raises(ss.Error, match=message):
        ss.open(events).scan().aggregate(aggregates, group_by=group_by)


def test_the_command_line(cli, events):
    def rows(*args):
        result = cli("aggregate", events, "-f", "jsonl", *args)
        assert result.code == 0, result.err
        return [json.loads(line) for line in result.out.splitlines()]

    assert rows() == [{"count": 40_000}]
    assert rows("-a", "top=max(id) + $n", "-a", "min(id)", "--param-json", "n=1") == [
        {"top": 40_000, "min(id)": 0}
    ]
    assert rows("-w", "id IN (1, 4000, 4002)", "-g", "part", "-g", "id % 2 = 0") == [
        {"part": 0, "id % 2 = 0": False, "count": 1},
        {"part": 1, "id % 2 = 0": True, "count": 2},
    ]
    assert cli("aggregate", events, "-a", "sum(text)").code == 2
    assert "twice" in cli("aggregate", events, "-a", "n=min(id)", "-a", "n=max(id)").err
