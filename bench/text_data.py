"""Tables of text and nested values, compressed with Zstandard, from fixed seeds."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from . import data
from .harness import connect_duckdb

LOG_ROWS = 3_000_000
TEXT_ROWS = 200_000
_TEXT_BLOCK = 10_000
_WORDS_IN_A_TEXT = 290  # About 2 kB.

_PICK = "CREATE MACRO pick(i, salt, n) AS (hash(hash(i) // 7 + salt) % n)::BIGINT"
_LOGS = """
SELECT i AS id,
  TIMESTAMP '2026-01-01' + to_microseconds(i * 25000 + pick(i, 1, 25000)) AS ts,
  'service-' || pick(i, 2, 100) AS service,
  ['DEBUG', 'INFO', 'INFO', 'INFO', 'WARN', 'ERROR'][1 + pick(i, 3, 6)] AS level,
  ['served', 'retried', 'timeout in', 'queued'][1 + pick(i, 4, 4)] || ' request ' || hex(hash(i, 5))
    || ' for user ' || pick(i, 6, 1000000) AS message,
  CASE WHEN pick(i, 7, 10) > 0 THEN pick(i, 8, 100000) / 100 END AS latency,
  map(['region', 'host', 'route', 'session'][1:2 + pick(i, 9, 3)],
      ['region-' || pick(i, 10, 12), 'host-' || pick(i, 11, 2000), '/api/v' || pick(i, 12, 40),
       hex(hash(i // 7, 13))][1:2 + pick(i, 9, 3)]) AS attributes,
  [{'name': 'step-' || pick(i * 4 + n, 14, 50), 'micros': pick(i * 4 + n, 15, 1000000)}
   for n in range(pick(i, 16, 4))] AS spans
FROM range($rows) AS rows(i)
"""


def _write_logs(folder: Path) -> None:
    with connect_duckdb() as connection:
        connection.execute(_PICK)
        rows = connection.sql(_LOGS.replace("$rows", str(LOG_ROWS)))
        rows.write_parquet(str(folder / "logs.parquet"), compression="zstd")


def logs(root: Path) -> Path:
    return data.kept(root / "logs", _write_logs)


def _write_texts(folder: Path) -> None:
    """Made-up words, whose frequencies follow Zipf's law as those of a language do."""
    chance = np.random.default_rng(0)
    letters = np.frombuffer(b"etaoinshrdlucmfwypvbgk", np.uint8)
    words = pa.array(
        chance.choice(letters, length).tobytes().decode()
        for length in chance.integers(2, 11, 50_000)
    )
    schema = pa.schema({"id": pa.int64(), "bucket": pa.int32(), "text": pa.string()})
    with pq.ParquetWriter(folder / "texts.parquet", schema, compression="zstd") as writer:
        for first in range(0, TEXT_ROWS, _TEXT_BLOCK):
            lengths = chance.integers(_WORDS_IN_A_TEXT // 2, _WORDS_IN_A_TEXT * 3 // 2, _TEXT_BLOCK)
            ends = np.concatenate([[0], lengths.cumsum()]).astype(np.int32)
            ranks = (len(words) ** chance.random(ends[-1])).astype(np.int32) - 1
            texts = pc.binary_join(pa.ListArray.from_arrays(ends, words.take(ranks)), " ")
            ids = np.arange(first, first + _TEXT_BLOCK)
            buckets = chance.integers(0, 1000, _TEXT_BLOCK, dtype=np.int32)
            writer.write_table(pa.table([ids, buckets, texts], schema), row_group_size=1000)


def texts(root: Path) -> Path:
    return data.kept(root / "texts", _write_texts)


def events_v2(root: Path) -> Path:
    """`events` in the encodings of Parquet version 2."""

    def write(folder: Path) -> None:
        with connect_duckdb() as connection:
            connection.execute(
                "COPY (FROM read_parquet($from)) TO $to (PARQUET_VERSION V2, COMPRESSION zstd)",
                {"from": f"{data.big(root)}/*.parquet", "to": f"{folder}/events.parquet"},
            )

    return data.kept(root / "events-v2", write)
