"""DuckDB gets dictionaries and 64-bit decimals, however a file stores its columns."""

from decimal import Decimal

import pyarrow as pa
import pytest

import skipstone as ss
from skipstone._hosts import duckdb as adapter
from skipstone._hosts.source import Source
from support import connect, write

LAYOUTS = {
    "plain": {"use_dictionary": False},
    "dictionary": {},
    "dictionary, then plain": {"dictionary_pagesize_limit": 2000, "write_batch_size": 100},
    "integers": {"store_decimal_as_integer": True},
}
QUERIES = [
    "FROM t ORDER BY id",
    "FROM t WHERE id % 1000 = 7 OR id = 3 ORDER BY id",
    "FROM t WHERE id > 4990 ORDER BY id",
    "FROM t WHERE few = 'kind 2' AND price > 0 ORDER BY id",
    "SELECT few, sum(price * rate), min(many), count(many) FROM t GROUP BY few ORDER BY few",
    "SELECT count(*) FROM t a JOIN t b ON a.many = b.many AND a.rate = b.rate",
]


def rows(text):
    ids = range(5000)
    rates = [Decimal(i % 9) / 10 if i % 5 else None for i in ids]
    return pa.table(
        {
            "id": ids,
            "few": pa.array([f"kind {i % 3}" if i % 11 else None for i in ids], text),
            "many": pa.array([f"a long text, number {i}" if i % 7 else None for i in ids], text),
            "price": pa.array([Decimal(i - 2500) * 10**7 for i in ids], pa.decimal128(15, 2)),
            "rate": pa.array(rates, pa.decimal128(3, 1)),
        }
    )


@pytest.mark.parametrize("text", [pa.string(), pa.large_string(), pa.string_view()], ids=str)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_answers(tmp_path, layout, text):
    table = ss.open(write(tmp_path / "f.parquet", rows(text), **LAYOUTS[layout]))
    ours, theirs = connect(), connect()
    table.to_duckdb(ours).create_view("t")
    theirs.from_arrow(rows(pa.string())).create("t")
    assert ours.table("t").types == theirs.table("t").types
    for query in QUERIES:
        assert ours.sql(query).fetchall() == theirs.sql(query).fetchall(), query


def test_a_file_s_dictionary_reaches_duckdb(tmp_path):
    table = ss.open(write(tmp_path / "f.parquet", rows(pa.string())))
    dataset = adapter._Dataset(Source(table, None, adapter._HOST))
    batch = dataset.scanner(["few", "price"]).to_reader().read_next_batch()
    batch.validate(full=True)
    assert sorted(batch["few"].dictionary.to_pylist()) == ["kind 0", "kind 1", "kind 2"]
    assert batch["price"].type.bit_width == (64 if adapter._DUCKDB_1 else 128)
