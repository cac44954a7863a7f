"""The headline: the first query of a new process, against every peer, on many writers' files."""

import pickle
import random
import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import polars as pl

from . import data, floor, text_data, tpch
from . import first_engines as engines
from .first_engines import Query, Statement
from .fresh import Fresh
from .harness import OURS, Bench
from .peers import between

# A filter as SQL and for Polars.
Filter = tuple[str, pl.Expr] | tuple[None, None]
Draw = Callable[[random.Random], Filter]

_DUCKDB_2 = Path(sys.prefix) / "duckdb2"  # Where `make` installs it.
_CONTENDERS = {
    OURS: Fresh(engines.ours),
    "DuckDB 1.5": Fresh(partial(engines.duckdb, into_table=False)),
    "DuckDB 1.5, into a table": Fresh(partial(engines.duckdb, into_table=True)),
    "DuckDB 2": Fresh(partial(engines.duckdb, into_table=False), _DUCKDB_2),
    "DuckDB 2, into a table": Fresh(partial(engines.duckdb, into_table=True), _DUCKDB_2),
    "Polars": Fresh(partial(engines.polars, "in-memory", "auto")),
    "Polars, streaming": Fresh(partial(engines.polars, "streaming", "prefiltered")),
    "DataFusion": Fresh(engines.datafusion),
    "chDB": Fresh(engines.chdb),
}

_Q1_GROUPS = ("l_returnflag", "l_linestatus")
_Q1_SUMS = {
    "quantity": "sum(l_quantity)",
    "price": "sum(l_extendedprice)",
    "net": "sum(l_extendedprice * (1 - l_discount))",
    "charge": "sum(l_extendedprice * (1 - l_discount) * (1 + l_tax))",
    "discount": "sum(l_discount)",
}
_Q1_AVERAGES = "avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)"
# Name, filter of `lineitem`, statement, and the other tables.
_STATEMENTS = [
    (
        "Q1",
        tpch.q1,
        f"SELECT l_returnflag, l_linestatus, {', '.join(_Q1_SUMS.values())}, {_Q1_AVERAGES} "
        "FROM lineitem WHERE {} GROUP BY ALL",
        [],
    ),
    ("Q6", tpch.q6, "SELECT sum(l_extendedprice * l_discount) FROM lineitem WHERE {}", []),
    (
        "Q14",
        tpch.q14,
        "SELECT sum(l_extendedprice * (1 - l_discount)) FILTER (p_type LIKE 'PROMO%'), "
        "sum(l_extendedprice * (1 - l_discount)) "
        "FROM lineitem JOIN part ON l_partkey = p_partkey WHERE {}",
        ["part"],
    ),
    (
        "a month of `lineitem` joined to `orders`",
        tpch.q14,
        "SELECT o_orderpriority, sum(l_extendedprice) "
        "FROM lineitem JOIN orders ON l_orderkey = o_orderkey WHERE {} GROUP BY ALL",
        ["orders"],
    ),
]


def _all(_: random.Random) -> Filter:
    return None, None


def _digits(chance: random.Random) -> Filter:
    digits = str(chance.randrange(10_000, 100_000))
    return f"url LIKE '%{digits}%'", pl.col("url").str.contains(digits, literal=True)


def _two_words(chance: random.Random) -> Filter:
    first = chance.choice(["special", "pending", "unusual", "express"])
    second = chance.choice(["packages", "requests", "accounts", "deposits"])
    pattern = pl.col("l_comment").str.contains(f"{first}.*{second}")
    return f"l_comment LIKE '%{first}%{second}%'", pattern


def _one_service(chance: random.Random) -> Filter:
    service = f"service-{chance.randrange(100)}"
    return f"service = '{service}'", pl.col("service") == service


def _one_bucket(chance: random.Random) -> Filter:
    bucket = chance.randrange(1000)
    return f"bucket = {bucket}", pl.col("bucket") == bucket


def _ten_buckets(_: random.Random) -> Filter:
    return "bucket < 10", pl.col("bucket") < 10


def _q6(chance: random.Random) -> Filter:
    where = tpch.q6(chance)
    return where.sql, where.polars


def _id_range(count: int, rows: int, chance: random.Random) -> Filter:
    where = between("id", chance.randrange(rows - count), count)
    return where.sql, where.polars


def _query(folder: Path, draw: Draw, columns: tuple[str, ...], chance: random.Random) -> Query:
    sql, where = draw(chance)
    return Query(folder, sql, columns, polars=pickle.dumps((where, {})))


def _floor(query: Query) -> float:
    return floor.seconds(query.folder, pickle.loads(query.polars)[0], query.columns)


def _broad_scans(bench: Bench) -> None:
    root = bench.data
    big, logs, texts = data.big(root), text_data.logs(root), text_data.texts(root)
    lineitem = tpch.generated(root, "lineitem")
    cases = [
        ("`url LIKE '%12345%'` in `big`", big, _digits, (), 1.4),
        ("`l_comment LIKE '%special%requests%'`", lineitem, _two_words, ("l_comment",), 1.4),
        ("1% of `logs`", logs, _one_service, (), 1.5),
        ("all of `logs`", logs, _all, (), 1.3),
        ("1% of `events-v2`", text_data.events_v2(root), _ten_buckets, (), 1.2),
        ("1% of `texts`", texts, _ten_buckets, (), 1.3),
        ("all of `texts`", texts, _all, (), 1.3),
        ("0.1% of `big`", big, _one_bucket, (), 1.5),
        ("all of `big`", big, _all, (), 1.3),
        ("Q6's scan", lineitem, _q6, ("l_extendedprice", "l_discount"), 1.8),
    ]
    for name, folder, draw, columns, target in cases:
        query = partial(_query, folder, draw, columns)
        bench.first(name, _CONTENDERS, target=target, files=folder, draw=query, floor=_floor)
    if bench.results:
        mean = statistics.geometric_mean(result.ratio for result in bench.results)
        print(f"\ngeometric mean of {len(bench.results)}: {mean:.2f}x, target 1.5x")


def _q1_sums(folder: Path, chance: random.Random) -> Query:
    where = tpch.q1(chance)
    # Polars rounds a product to the greater scale of its factors, so it is given the exact one.
    price = pl.col("l_extendedprice")
    net = price.cast(pl.Decimal(38, 4)) * (1 - pl.col("l_discount"))
    charge = net.cast(pl.Decimal(38, 6)) * (1 + pl.col("l_tax"))
    terms = [pl.col("l_quantity"), price, net, charge, pl.col("l_discount")]
    sums = {name: term.sum() for name, term in zip(_Q1_SUMS, terms, strict=True)}
    return Query(folder, where.sql, _Q1_GROUPS, _Q1_SUMS, pickle.dumps((where.polars, sums)))


def _fed_to_duckdb(bench: Bench) -> None:
    contenders = {
        OURS: Fresh(partial(engines.duckdb_statement, fed=True)),
        "DuckDB 1.5's own reader": Fresh(partial(engines.duckdb_statement, fed=False)),
    }
    for name, where, sql, others in _STATEMENTS:
        tables = {table: tpch.generated(bench.data, table) for table in ["lineitem", *others]}

        def draw(chance: random.Random, where=where, sql=sql, tables=tables) -> Statement:
            return Statement(sql.format(where(chance).sql), tables)

        name = f"{name} in DuckDB, fed by `to_duckdb()`"
        bench.first(name, contenders, target=1, files=tables["lineitem"], draw=draw)


def _slab_pool(bench: Bench) -> None:
    big = data.big(bench.data)
    for name, after in [("first", None), ("second", Query(big))]:
        contenders = {
            who: Fresh(partial(engines.ours_by_pool, slabs=who == OURS, after=after))
            for who in (OURS, "skipstone, with Arrow's allocator")
        }
        name = f"the slab pool: a {name} scan of all of `big`"
        bench.first(name, contenders, target=None, files=big, draw=lambda _: Query(big))


def run(bench: Bench) -> None:
    if not _DUCKDB_2.is_dir():
        raise SystemExit(f"DuckDB 2 is not in {_DUCKDB_2}; `make bench` installs it")
    _broad_scans(bench)
    lineitem, many = tpch.generated(bench.data, "lineitem"), data.many(bench.data)
    sums = partial(_q1_sums, lineitem)
    bench.first("Q1's sums by `aggregate`", _CONTENDERS, target=1.5, files=lineitem, draw=sums)
    ids = partial(_query, many, partial(_id_range, 1000, data.ROWS), ())
    bench.first("1,000-row id range in `many`", _CONTENDERS, target=10, files=many, draw=ids)
    wide = data.wide(bench.data)
    ids = partial(_query, wide, partial(_id_range, 100, data.WIDE_ROWS), ("id", "c500"))
    bench.first("100 ids, 2 columns of `wide`", _CONTENDERS, target=3, files=wide, draw=ids)
    _fed_to_duckdb(bench)
    _slab_pool(bench)
