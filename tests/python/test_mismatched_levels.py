"""Fields of a struct that disagree about the lists around it are damage, not shifted values."""

import pyarrow.parquet as pq
import pytest

import skipstone as ss
from support import cold, write


def test_an_empty_list_in_one_field_and_an_element_in_the_other(tmp_path):
    one = [{"a": 1, "b": 2}]
    plain = {"compression": "none", "use_dictionary": False, "write_statistics": False}
    damaged = write(tmp_path / "a.parquet", {"l": [[], one]}, **plain)
    swapped = write(tmp_path / "b.parquet", {"l": [one, []]}, **plain)
    chunk = pq.read_metadata(damaged).row_group(0).column(1)
    b = slice(chunk.data_page_offset, chunk.data_page_offset + chunk.total_compressed_size)
    spliced = bytearray(damaged.read_bytes())
    spliced[b] = swapped.read_bytes()[b]
    damaged.write_bytes(spliced)
    with pytest.raises(ss.FileError, match="disagree on the lists"):
        cold(damaged).scan().to_arrow()
