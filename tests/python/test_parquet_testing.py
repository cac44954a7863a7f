"""Files from other writers: the Apache parquet-testing collection, against pyarrow."""

import random

import pyarrow.parquet as pq
import pytest

import skipstone as ss
from support import DECODERS, assert_same, shared

FOLDER = shared("parquet-testing")
REJECTED = "incorrect_map_schema.parquet"
MISREAD_BY_PYARROW = "int96_from_spark.parquet"
NAMES = sorted({path.name for path in FOLDER.glob("*.parquet")} - {REJECTED, MISREAD_BY_PYARROW})


def test_the_collection_is_complete():
    assert len({*NAMES, MISREAD_BY_PYARROW}) >= 60


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("name", NAMES)
def test_equals_pyarrow(name, decoder):
    expected = pq.read_table(FOLDER / name, partitioning=None, coerce_int96_timestamp_unit="us")
    context = ss.Context()
    table = ss.open(FOLDER / name, context=context)
    assert_same(table.scan(ordered=True, decoder=decoder).to_arrow(), expected)
    assert table.scan().count() == expected.num_rows
    assert table.scan().verify()

    rows = range(expected.num_rows)
    if rows:
        rng = random.Random(name)
        for wanted in ([rows[-1]], rng.choices(rows, k=7), list(reversed(rows))):
            assert_same(table.take(wanted, decoder=decoder), expected.take(wanted))
    if decoder == "tuned":
        assert context.stats.fallback_decodes == 0


@pytest.mark.parametrize("decoder", DECODERS)
def test_spark_timestamps_are_the_microseconds_that_it_was_given(decoder):
    found = ss.open(FOLDER / MISREAD_BY_PYARROW).scan(decoder=decoder).to_arrow()["a"]
    assert found[2].as_py().isoformat() == "9999-12-31T03:00:00"
    # Spark's own arithmetic wraps for this one.
    assert str(found.to_numpy()[5]).startswith("290000-12-3")


def test_a_malformed_map_is_an_error_that_names_the_file():
    with pytest.raises(ss.Error, match=REJECTED):
        ss.open(FOLDER / REJECTED).scan().to_arrow()
