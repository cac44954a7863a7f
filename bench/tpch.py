"""The scans that TPC-H queries make of `lineitem`, as DuckDB writes it and as pyarrow does.

Parameters are drawn from the specification's ranges. These are not TPC-H results.
"""

import datetime
import random
import statistics
import subprocess
import sys
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from . import data
from .harness import Bench, Contender, connect_duckdb
from .peers import Engines, Where

SCALE = 3
_LIMIT = 1000
_TARGET_MEAN = 1.5
_MODES = ["AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"]


def generated(root: Path, table: str) -> Path:
    """The folder of one table, as `tpchgen-cli` writes it."""

    def write(folder: Path) -> None:
        program = Path(sys.executable).with_name("tpchgen-cli")
        options = [f"--scale-factor={SCALE}", f"--tables={table}", f"--output-dir={folder}"]
        subprocess.run([program, "parquet", "--quiet", *options], check=True)

    return data.kept(root / f"tpch-{table}", write)


def _write_by_duckdb(source: Path, folder: Path) -> None:
    with connect_duckdb() as connection:
        connection.read_parquet(str(source)).write_parquet(str(folder / "lineitem.parquet"))


def _write_by_pyarrow(source: Path, folder: Path) -> None:
    with connect_duckdb() as connection:
        rows = connection.read_parquet(str(source)).to_arrow_table()
    pq.write_table(rows, folder / "lineitem.parquet", write_page_index=True)


def lineitem(root: Path) -> dict[str, Path]:
    """By writer. Each has its defaults, but for the page index that pyarrow is asked for."""
    source = generated(root, "lineitem") / "lineitem.parquet"
    return {
        writer: data.kept(root / f"tpch-{writer.lower()}", partial(write, source))
        for writer, write in [("DuckDB", _write_by_duckdb), ("pyarrow", _write_by_pyarrow)]
    }


def _is_in(column: Any, values: list[str]) -> Any:
    return column.isin(values) if isinstance(column, pc.Expression) else column.is_in(values)


def _decimal(field: Callable[[str], Any], number: int | Decimal) -> Any:
    """A literal of the columns' own type, so that the peer casts no column."""
    if field is pl.col:
        return pl.lit(Decimal(number), pl.Decimal(15, 2))
    return pa.scalar(Decimal(number), pa.decimal128(15, 2))


def _within(column: Any, low: Any, high: Any) -> Any:
    if isinstance(column, pl.Expr):
        return column.is_between(low, high)
    return (column >= low) & (column <= high)


def _months(year: int, month: int, count: int) -> tuple[datetime.date, datetime.date]:
    """The first and the last day of `count` months."""
    years, after = divmod(month - 1 + count, 12)
    end = datetime.date(year + years, after + 1, 1)
    return datetime.date(year, month, 1), end - datetime.timedelta(days=1)


def q1(chance: random.Random) -> Where:
    last = datetime.date(1998, 12, 1) - datetime.timedelta(days=chance.randint(60, 120))
    return Where.of(f"l_shipdate <= DATE '{last}'", lambda c: c("l_shipdate") <= last)


def q6(chance: random.Random) -> Where:
    first, last = _months(chance.randint(1993, 1997), 1, 12)
    low = Decimal(chance.randint(1, 8)) / 100
    high = low + Decimal("0.02")
    quantity = chance.randint(24, 25)
    return Where.of(
        f"l_shipdate BETWEEN DATE '{first}' AND DATE '{last}' "
        f"AND l_discount BETWEEN {low} AND {high} AND l_quantity < {quantity}",
        lambda c: (
            _within(c("l_shipdate"), first, last)
            & _within(c("l_discount"), _decimal(c, low), _decimal(c, high))
            & (c("l_quantity") < _decimal(c, quantity))
        ),
    )


def _q12(chance: random.Random) -> Where:
    modes = chance.sample(_MODES, 2)
    first, last = _months(chance.randint(1993, 1997), 1, 12)
    return Where.of(
        f"l_shipmode IN {tuple(modes)} AND l_commitdate < l_receiptdate "
        f"AND l_shipdate < l_commitdate AND l_receiptdate BETWEEN DATE '{first}' AND DATE '{last}'",
        lambda c: (
            _is_in(c("l_shipmode"), modes)
            & (c("l_commitdate") < c("l_receiptdate"))
            & (c("l_shipdate") < c("l_commitdate"))
            & _within(c("l_receiptdate"), first, last)
        ),
    )


def q14(chance: random.Random) -> Where:
    first, last = _months(chance.randint(1993, 1997), chance.randint(1, 12), 1)
    return Where.of(
        f"l_shipdate BETWEEN DATE '{first}' AND DATE '{last}'",
        lambda c: _within(c("l_shipdate"), first, last),
    )


def _q19(chance: random.Random) -> Where:
    """The SQL repeats two tests in each branch, as the query does. The others get them once."""
    lows = [chance.randint(1, 10), chance.randint(10, 20), chance.randint(20, 30)]
    modes, instruction = ["AIR", "AIR REG"], "DELIVER IN PERSON"

    def build(c: Callable[[str], Any]) -> Any:
        a, b, d = (_within(c("l_quantity"), _decimal(c, n), _decimal(c, n + 10)) for n in lows)
        return _is_in(c("l_shipmode"), modes) & (c("l_shipinstruct") == instruction) & (a | b | d)

    branches = (
        f"(l_quantity >= {low} AND l_quantity <= {low + 10} AND l_shipmode IN {tuple(modes)} "
        f"AND l_shipinstruct = '{instruction}')"
        for low in lows
    )
    return Where.of(" OR ".join(branches), build)


def _one_order(chance: random.Random) -> Where:
    # Of every 32 keys the first 8 are used, and 0 is not.
    number = chance.randrange(1, SCALE * 1_500_000)
    key = number // 8 * 32 + number % 8
    return Where.of(f"l_orderkey = {key}", lambda c: c("l_orderkey") == key)


def _large_by_mode(chance: random.Random) -> Where:
    mode, least = chance.choice(_MODES), chance.randint(45, 50)
    return Where.of(
        f"l_shipmode = '{mode}' AND l_quantity >= {least}",
        lambda c: (c("l_shipmode") == mode) & (c("l_quantity") >= _decimal(c, least)),
    )


def _any_matches(folder: Path, contender: Contender) -> Contender:
    """Engines may pick different rows, so each answer must be _LIMIT different matching rows."""

    def check(result: Any, where: Where) -> int:
        rows = pl.DataFrame(result() if callable(result) else result)
        near = pl.col("l_orderkey").is_in(rows["l_orderkey"].to_list())
        matches = pl.scan_parquet(folder).filter(near & where.polars).collect()
        found = matches.join(rows, on=rows.columns, how="semi").height
        if not found == rows.height == _LIMIT:
            raise SystemExit(f"{where.sql}: {found} of {rows.height} rows are right")
        return found

    return lambda where: partial(check, contender(where), where)


# Name, parameters, columns without their prefix, and timed rounds. The first two of Q1 follow long
# pauses for slow peers and checks, in which a virtual machine may take back everyone's idle memory.
CASES = [
    ("Q1", q1, "returnflag linestatus quantity extendedprice discount tax", 9),
    ("Q6", q6, "extendedprice discount", 5),
    ("Q12", _q12, "orderkey shipmode", 5),
    ("Q14", q14, "partkey extendedprice discount", 5),
    ("Q19", _q19, "partkey quantity extendedprice discount", 5),
    ("one order", _one_order, "", 15),
    ("filtered `limit`", _large_by_mode, "", 9),
]


def run(bench: Bench) -> None:
    for writer, folder in lineitem(bench.data).items():
        for warm in (False, True):
            for name, draw, columns, rounds in CASES:
                limit = _LIMIT if draw is _large_by_mode else None
                names = [f"l_{column}" for column in columns.split()]
                contenders = Engines(folder, warm=warm).scans(names or None, limit=limit)
                if limit:
                    contenders = {who: _any_matches(folder, f) for who, f in contenders.items()}
                bench.compare(
                    f"{name}, written by {writer}, {'warm' if warm else 'cold'}",
                    contenders,
                    target=1,
                    files=folder,
                    draw=draw,
                    rounds=rounds,
                )
    if bench.results:
        mean = statistics.geometric_mean(result.ratio for result in bench.results)
        missed = ", missed" * (mean < _TARGET_MEAN)
        print(
            f"\ngeometric mean of {len(bench.results)}: {mean:.2f}x, target {_TARGET_MEAN}x{missed}"
        )
