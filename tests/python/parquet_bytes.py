"""Finding and changing the parts of a Parquet file."""

from pathlib import Path

import pyarrow.parquet as pq


def footer_start(data):
    return len(data) - 8 - int.from_bytes(data[-8:-4], "little")


def pages_end(path):
    """Where the pages of the last row group end, and its page index starts."""
    metadata = pq.read_metadata(path)
    chunk = metadata.row_group(metadata.num_row_groups - 1).column(metadata.num_columns - 1)
    return (chunk.dictionary_page_offset or chunk.data_page_offset) + chunk.total_compressed_size


def flipped(data, offset, bit=0):
    return data[:offset] + bytes([data[offset] ^ (1 << bit)]) + data[offset + 1 :]


def text(value):
    """A short string in Thrift's compact protocol."""
    return bytes([len(value)]) + value.encode()


def replace_in_footer(path, old, new, count=1):
    data = Path(path).read_bytes()
    footer = data[footer_start(data) : -8]
    assert old in footer
    footer = footer.replace(old, new, count)
    trailer = len(footer).to_bytes(4, "little") + b"PAR1"
    Path(path).write_bytes(data[: footer_start(data)] + footer + trailer)


def pretend_writer(path, name):
    replace_in_footer(path, text(pq.read_metadata(path).created_by), text(name))
