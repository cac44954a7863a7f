"""Damage outside the pages gives the right rows or an error, never other rows."""

import random
import shutil
import struct
import warnings
import zlib

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import skipstone as ss
from parquet_bytes import flipped, footer_start, pages_end, replace_in_footer, text
from support import CHECKOUT, DECODERS, cold, connect, measured, write

FIXTURES = CHECKOUT / "tests/data/checksums_v1"
ROWS = pa.table({"id": range(3000), "v": [i % 7 or None for i in range(3000)]})


@pytest.fixture(params=["lake", "scan -o"])
def written(request, tmp_path, cli):
    if request.param == "scan -o":
        source = write(tmp_path / "source.parquet", ROWS)
        assert cli("scan", source, "-o", tmp_path / "written.parquet").code == 0
        return tmp_path / "written.parquet"
    lake = ss.Lake(f"ducklake:sqlite:{tmp_path}/lake.db", create=True)
    (path,) = lake.create_table("t", ROWS).files
    return shutil.copy(path, tmp_path / "written.parquet")


def answers(path):
    table = cold(path)
    return [
        table.take([2999, 1500, 3]).to_pydict(),
        table.scan("id BETWEEN 1020 AND 1030", ordered=True).to_arrow().to_pydict(),
        table.scan("v IS NULL OR id > 2047").count(),
    ]


@pytest.mark.parametrize("name", ["with", "without"])
def test_files_of_each_version_are_read(name):
    table = cold(FIXTURES / f"{name}.parquet")
    assert table.scan(ordered=True).to_arrow().to_pydict() == ROWS.to_pydict()
    assert table.take([2100]).to_pydict() == {"id": [2100], "v": [None]}
    assert table.scan("id = 5").verify()


def test_the_checksums_are_as_documented_and_version_1_is_checked(written, tmp_path):
    for data in (written.read_bytes(), (FIXTURES / "with.parquet").read_bytes()):
        start = footer_start(data)
        footer = data[start:-8]
        numbers = struct.pack("<II", zlib.crc32(footer + b"SKIPSUM1"), len(footer))
        assert data[start - 16 : start] == numbers + b"SKIPSUM1"
        (tmp_path / "bad.parquet").write_bytes(flipped(data, data.rindex(b" version ")))
        with pytest.raises(ss.FileError, match=r"bad\.parquet.*checksum"):
            cold(tmp_path / "bad.parquet")


def test_other_readers_see_nothing_of_the_checksums(written):
    assert pq.read_table(written).to_pydict() == ROWS.to_pydict()
    assert set(pq.read_metadata(written).metadata or {}) <= {b"ARROW:schema"}
    assert pl.read_parquet(written).to_dict(as_series=False) == ROWS.to_pydict()
    assert connect().sql(f"SELECT count(v) FROM '{written}'").fetchall() == [(2571,)]


def test_the_checksums_cost_no_read():
    stats = [
        measured(cold(FIXTURES / f"{name}.parquet").scan("id = 2100"))[1]
        for name in ("with", "without")
    ]
    assert stats[0].read_calls == stats[1].read_calls
    assert stats[0].pages_read == stats[1].pages_read == 2


def test_a_footer_that_a_tool_has_replaced_is_read_unchecked(written):
    replace_in_footer(written, text(pq.read_metadata(written).created_by), text("a tool"))
    assert answers(written) == answers(FIXTURES / "with.parquet")


def test_a_flipped_bit_after_the_pages_changes_no_answer_and_fails_verify(written, tmp_path):
    sound, expected = written.read_bytes(), answers(written)
    choose = random.Random(0)
    for offset in range(pages_end(written), len(sound)):
        path = tmp_path / f"{offset}.parquet"
        path.write_bytes(flipped(sound, offset, choose.randrange(8)))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ss.SkipstoneWarning)
            if offset < footer_start(sound) - 16:
                assert answers(path) == expected, offset
            with pytest.raises(ss.FileError, match=path.name):
                cold(path).scan().verify()


PRICE = b"\x25\x02\x18" + text("price")  # Optional, and then the name.
CONTRADICTIONS = {
    "an undefined repetition": (PRICE, b"\x25\x06\x18" + text("price"), "repetition 3"),
    "a negative repetition": (PRICE, b"\x25\x03\x18" + text("price"), "repetition -2"),
    "required with levels": (PRICE, b"\x25\x00\x18" + text("price"), "nulls contradict"),
    "an undefined type": (b"\x15\x04" + PRICE, b"\x15\x14" + PRICE, "type 10"),
    "another type": (b"\x15\x04" + PRICE, b"\x15\x0a" + PRICE, "another type"),
    "another name": (text("price"), text("prize"), '"prize" where .* "price"'),
    "a name that is no text": (text("price"), b"\x05pr\xffce", "not UTF-8"),
    "too few columns": (text("schema") + b"\x15\x06", text("schema") + b"\x15\x04", "tree"),
    "two scales": (b"\x25\x0a\x15\x04", b"\x25\x0a\x15\x06", "two types"),
    "two units": (text("at") + b"\x25\x14", text("at") + b"\x25\x12", "two types"),
    "no codec": (
        text("price") + b"\x15\x02",
        text("price") + b"\x15\x00",
        "names no codec|end of stream",
    ),
}


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("case", CONTRADICTIONS.values(), ids=CONTRADICTIONS)
def test_a_footer_that_contradicts_the_format_or_itself(tmp_path, case, decoder):
    data = {
        "price": [7] * 100,
        "cost": pa.array([1] * 100, pa.decimal128(9, 2)),
        "at": pa.array([1] * 100, pa.timestamp("us", "UTC")),
    }
    path = write(tmp_path / "bad.parquet", data, store_schema=False, use_dictionary=False)
    replace_in_footer(path, *case[:2])
    with pytest.raises(ss.FileError, match=rf"(?i)bad\.parquet.*({case[2]})"):
        cold(path).scan(decoder=decoder).to_arrow()


@pytest.mark.parametrize("value", ["range", "range % 3", "(range % 3)::VARCHAR"])
def test_an_optional_column_without_nulls_that_is_called_required(tmp_path, value):
    path = tmp_path / "bad.parquet"
    connect().execute(f"COPY (SELECT {value} AS price FROM range(500)) TO '{path}'")
    replace_in_footer(path, PRICE, b"\x25\x00\x18" + text("price"))
    with pytest.raises(ss.FileError, match=r"bad\.parquet.*required"):
        cold(path).take([3])


def test_required_values_that_look_like_levels_are_read(tmp_path):
    schema = pa.schema([pa.field("n", pa.int32(), nullable=False)])
    data = pa.table({"n": [2, 0x0104]}, schema)
    assert cold(write(tmp_path / "f.parquet", data, use_dictionary=False)).take([0, 1]) == data


def test_statistics_that_their_copies_contradict_are_not_used(tmp_path):
    path = write(tmp_path / "f.parquet", {"n": [1, None, 7777]})
    replace_in_footer(path, b"\x28\x08" + struct.pack("<q", 7777), b"\x28\x08" + b"\x02" + bytes(7))
    assert cold(path).scan("n > 5").count() == 1

    path = write(tmp_path / "g.parquet", {"n": [1, None, 7777]})
    replace_in_footer(path, b"\x16\x02\x28\x08", b"\x16\x00\x28\x08")
    assert pq.read_metadata(path).row_group(0).column(0).statistics.null_count == 0
    assert cold(path).scan("n IS NULL").count() == 1


def test_a_writer_name_that_is_no_text_is_still_shown(tmp_path):
    path = write(tmp_path / "f.parquet", {"n": [1]})
    replace_in_footer(path, b"parquet-cpp", b"parquet\xffcpp")
    assert cold(path).info().writers[0].startswith("parquet?cpp")
