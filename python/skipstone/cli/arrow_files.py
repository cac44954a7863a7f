"""Recognises and reads the binary files that a command is given."""

import re
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from ..errors import FileError

_FILE = b"ARROW1\0\0"


def is_parquet(start: bytes) -> bool:
    """From a file's first bytes. Text that starts with the same letters has no control codes."""
    return bool(re.match(rb"(?s)PAR[1E].*[\x00-\x08\x0e-\x1f\xf5-\xff]", start))


def is_arrow(start: bytes) -> bool:
    return start.startswith((_FILE, b"\xff\xff\xff\xff"))


def read_arrow(file: Any, name: str) -> pa.RecordBatchReader:
    """Either of Arrow's IPC formats."""
    is_stream = file.read(len(_FILE)) != _FILE
    file.seek(0)
    try:
        if is_stream:
            stream = pa.ipc.open_stream(file)
            return pa.RecordBatchReader.from_batches(stream.schema, _checked(stream, name))
        stored = pa.ipc.open_file(file)
    except (pa.ArrowException, OSError) as error:
        raise FileError(f"{name}: {error}") from None
    batches = map(stored.get_batch, range(stored.num_record_batches))
    return pa.RecordBatchReader.from_batches(stored.schema, _checked(batches, name))


def _checked(batches: Any, name: str) -> Iterator[pa.RecordBatch]:
    """Arrow's reader trusts a file's offsets."""
    try:
        for batch in batches:
            batch.validate(full=True)
            yield batch
    except (pa.ArrowException, OSError) as error:
        raise FileError(f"{name}: {error}") from None
