"""Each spelling in the tables for users of DuckDB, Polars and Lance runs, theirs and ours."""

import re
from datetime import timedelta

import lance
import polars as pl
import pyarrow as pa
import pytest

import skipstone as ss
from duck_lake import DuckLake
from support import CHECKOUT, write

PAGE = (CHECKOUT / "docs/start/coming-from.md").read_text()
DATA = pa.table(
    {
        "id": [1, 2, 3],
        "x": [5, None, 7],
        "tag": ["a", "b", "a"],
        "v": pa.array([[1, 0], [0, 1], [1, 1]], pa.list_(pa.float32(), 2)),
    }
)


def _rows(peer):
    section = PAGE.split(f"\n## {peer}\n")[1].split("\n## ")[0]
    rows = re.findall(r"(?m)^\| `([^`]*)`.* \| `([^`]*)`", section)
    assert len(rows) == section.count("\n| `") > 10
    return rows


@pytest.fixture
def names(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "events/day=1").mkdir(parents=True)
    write(tmp_path / "events/day=1/0.parquet", DATA)
    lake = ss.Lake("lake.db", create=True)
    return {
        "data": DATA,
        "q": [1.0, 0.0],
        "ss": ss,
        "lake": lake,
        "t": lake.create_table("t", DATA),
    }


def _run(code, names):
    result = eval(code, names)
    if isinstance(result, ss.Scan):
        result.to_arrow()
    elif isinstance(result, pl.LazyFrame):
        result.collect()


def test_duckdb(names, tmp_path):
    theirs = DuckLake(f"sqlite:{tmp_path}/theirs.db", tmp_path)
    theirs.duckdb.register("data", DATA.drop_columns("v"))
    theirs.sql("CREATE TABLE t AS FROM data")
    for sql, ours in _rows("DuckDB"):
        theirs.sql(sql)
        _run(ours, names)


def test_polars(names):
    frame = pl.DataFrame(DATA)
    names |= {"pl": pl, "lf": frame.lazy()}
    for theirs, ours in _rows("Polars"):
        _run(theirs, names)
        _run(ours, names)
    assert frame.sort("x")["x"].to_list() == [None, 5, 7]
    assert names["t"].scan(order_by="x").to_arrow()["x"].to_pylist() == [5, 7, None]
    assert frame.filter(pl.col("id") == 2)["x"].sum() == 0
    assert names["t"].scan("id = 2").aggregate({"s": "sum(x)"}).to_pylist() == [{"s": None}]


def test_lance(names):
    names |= {"lance": lance, "timedelta": timedelta, "ds": lance.write_dataset(DATA, "t.lance")}
    for theirs, ours in _rows("Lance"):
        _run(theirs, names)
        _run(ours, names)
