"""Tests of text search whole pages and dictionaries. The answers are DuckDB's."""

import random

import pyarrow as pa
import pytest

import skipstone as ss
from support import connect, measured, write

# A page has each length before its string, and that of a string of 120 bytes starts with an "x".
WORDS = ["time", "out", "timeout", "TimeOut", "t\u0130meout", "\u212aelvin", "ÉTÉ", "y" * 120, ""]
CONDITIONS = [
    "s LIKE '%timeout%'",
    "s LIKE '%time%out_7%'",
    "s LIKE '%7'",
    "s LIKE '%x%'",
    "s LIKE '%absent%'",
    f"s LIKE '%{'y' * 40}t%'",
    "s NOT LIKE '%timeout%'",
    "s LIKE '%timeout%' OR s IS NULL",
    "s LIKE '%timeout%' AND s LIKE '%1%' AND s > 'a'",
    "(s LIKE '%timeout%') IS NOT TRUE",
    "s ILIKE '%TIMEOUT%'",
    "s ILIKE '%kelvin%'",
    "s ILIKE '%été%'",
    "s NOT ILIKE '%out%'",
    "contains(s, 'Out')",
    "regexp_matches(s, 'time.*out\\d')",
    "regexp_matches(s, 'timeouts?1|^7')",
    "regexp_matches(s, '(?i)timeout')",
    "regexp_matches(s, 'timeout', 'i')",
    "regexp_full_match(s, '(timeout)*1[0-9]')",
    "NOT regexp_matches(s, 'timeout')",
    "regexp_matches(s, 'timeout') IS NOT FALSE",
    "n < 5 AND contains(s, 'time') AND length(s) > n",
    "n = 0 AND id % 3 = 0 AND ends_with(s, '3')",
]
LAYOUTS = {
    "plain": {"use_dictionary": False, "compression": "snappy"},
    "small pages": {"use_dictionary": False, "max_rows_per_page": 33, "write_page_index": True},
    "dictionary": {"compression": "zstd"},
    "dictionary, then plain": {"dictionary_pagesize_limit": 6000, "write_batch_size": 100},
    "deltas": {"use_dictionary": False, "column_encoding": {"s": "DELTA_LENGTH_BYTE_ARRAY"}},
}


def texts(count, nulls):
    rng = random.Random(0)
    for _ in range(count):
        words = rng.choices([*WORDS, *map(str, range(40))], k=rng.randrange(4))
        yield None if rng.random() < nulls else "".join(words)


@pytest.mark.parametrize(
    ("type", "nulls"), [(pa.string(), 0), (pa.large_string(), 0.2), (pa.string_view(), 0.01)]
)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_answers(tmp_path, layout, type, nulls):
    ids = range(3000)
    rows = pa.table({"id": ids, "n": [i % 9 for i in ids], "s": list(texts(len(ids), nulls))})
    stored = rows.set_column(2, "s", rows["s"].cast(type))
    table = ss.open(write(tmp_path / "f.parquet", stored, **LAYOUTS[layout]))
    duck = connect()
    duck.from_arrow(rows).create("t")
    for where in CONDITIONS:
        expected = duck.sql(f"FROM t WHERE {where} ORDER BY id").fetchall()
        found, stats = measured(table.scan(where, ordered=True))
        found.validate(full=True)
        assert [tuple(row.values()) for row in found.to_pylist()] == expected, where
        assert table.scan(where).count() == len(expected), where
        assert stats.fallback_decodes == 0


def test_a_page_that_several_batches_search(tmp_path):
    ids = pa.arange(0, 150_000)
    data = {"id": ids, "s": ids.cast(pa.string())}
    options = {"use_dictionary": False, "max_rows_per_page": 1 << 20, "data_page_size": 1 << 30}
    table = ss.open(write(tmp_path / "f.parquet", data, **options))
    for text in [
        "553",
        "1",
    ]:  # The second is in so many rows that it is not searched for.
        found = table.scan(f"s LIKE '%{text}%'", ordered=True).to_arrow()["s"].to_pylist()
        assert found == [str(i) for i in range(len(ids)) if text in str(i)]


def test_a_few_views_do_not_keep_their_neighbours_alive(tmp_path):
    texts = pa.array([f"{i:0100}" for i in range(20_000)], pa.string_view())
    table = ss.open(write(tmp_path / "f.parquet", {"s": texts}, use_dictionary=False))
    found = table.scan("right(s, 3) = '007'", ordered=True).to_arrow()
    assert found["s"].to_pylist() == texts.to_pylist()[7::1000]
    assert found.get_total_buffer_size() < 10_000
