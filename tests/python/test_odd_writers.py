"""Files whose writers got statistics, page indexes or levels wrong, or encrypted a column."""

import base64
import re

import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as encryption
import pytest

import skipstone as ss
from parquet_bytes import footer_start, pages_end, pretend_writer, replace_in_footer, text
from support import DECODERS, cold, connect, measured, write

COLOURS = pa.array(["blue", None, "red"])


def from_arrow(path, version, values, **options):
    """The counts of levels, which would give a wrong null count away, came with Arrow 19."""
    write(path, {"colour": values}, **options)
    replace_in_footer(path, b"\x19\x26\x02\x04\x00", b"\x19\x06\x00")
    pretend_writer(path, f"parquet-cpp-arrow version {version}")
    return path


@pytest.mark.parametrize("version", ["4.0.1", "10.0.1"])
@pytest.mark.parametrize("store_schema", [False, True])
def test_old_arrow_miscounted_the_nulls_of_a_dictionary(tmp_path, version, store_schema):
    codes = COLOURS.dictionary_encode()
    path = from_arrow(tmp_path / "f.parquet", version, codes, store_schema=store_schema)
    replace_in_footer(path, b"\x36\x02\x28" + text("red"), b"\x36\x00\x28" + text("red"))
    assert cold(path).scan("colour IS NULL").count() == 1
    assert cold(path).scan("colour >= 'a'").count() == 2


def test_old_arrow_bounded_only_the_first_batch_of_a_dictionary(tmp_path):
    path = from_arrow(tmp_path / "f.parquet", "10.0.1", COLOURS.dictionary_encode())
    replace_in_footer(path, text("red"), text("blue"))
    assert cold(path).scan("colour = 'red'").count() == 1


@pytest.mark.parametrize(
    ("version", "values"),
    [
        ("4.0.1", COLOURS.dictionary_encode()),
        ("10.0.1", COLOURS),
        ("11.0.0", COLOURS.dictionary_encode()),
    ],
)
def test_its_sound_bounds_still_skip(tmp_path, version, values):
    path = from_arrow(tmp_path / "f.parquet", version, values)
    assert measured(cold(path).scan("colour > 'x'"))[1].pages_read == 0


def test_an_offset_index_whose_sizes_leave_out_the_headers(tmp_path):
    options = {"use_dictionary": False, "compression": "none", "write_page_index": True}
    path = write(tmp_path / "f.parquet", {"n": range(1000)}, max_rows_per_page=100, **options)
    data = bytearray(path.read_bytes())
    sizes = re.compile(rb"\x15([\x80-\xff])\x0c\x16")
    found = list(sizes.finditer(bytes(data), pages_end(path), footer_start(data)))
    assert len(found) == 10
    for size in found:
        data[size.start(1)] -= 2 * 20
    path.write_bytes(data)
    assert cold(path).take([999, 450])["n"].to_pylist() == [999, 450]
    rows, stats = measured(cold(path).scan("n = 450"))
    assert (rows["n"].to_pylist(), stats.pages_read) == ([450], 1)


def test_a_null_array_with_an_entry_for_each_element(tmp_path):
    arrays = "SELECT if(range = 1, NULL, [range, NULL])::INTEGER[2] AS a FROM range(3)"
    connect().execute(f"COPY ({arrays}) TO '{tmp_path}/f.parquet'")
    assert cold(tmp_path).take([0, 1, 2])["a"].to_pylist() == [[0, None], None, [2, None]]


class UnwrappedKeys(encryption.KmsClient):
    def wrap_key(self, key, master):
        return base64.b64encode(key)


@pytest.mark.parametrize("decoder", DECODERS)
def test_the_columns_beside_an_encrypted_one_are_read(tmp_path, decoder):
    configuration = encryption.EncryptionConfiguration(
        "footer", column_keys={"key": ["secret"]}, plaintext_footer=True
    )
    factory = encryption.CryptoFactory(lambda _: UnwrappedKeys())
    properties = factory.file_encryption_properties(encryption.KmsConnectionConfig(), configuration)
    data = pa.table({"id": [1, 2], "secret": ["x", None], "lists": [[[1]], [[2, 3]]]})
    path = write(tmp_path / "f.parquet", data, encryption_properties=properties)
    table, plain = cold(path), ["id", "lists"]
    scan = table.scan("id > 0", columns=plain, decoder=decoder)
    assert scan.to_arrow().to_pydict() == pq.read_table(path, columns=plain).to_pydict()
    assert table.info().rows == 2
    for where in ("secret IS NULL", "secret > 'y'"):
        with pytest.raises(ss.FileError, match=r'f\.parquet.*"secret".*encrypted'):
            table.scan(where, decoder=decoder).count()
