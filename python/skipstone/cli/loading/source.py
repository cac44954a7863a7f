"""One file that `load` is given, and the blocks of cells in which CSV and JSON are read."""

import io
import json
import os
import shutil
import string
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, TypeAlias

import pyarrow as pa

from ...errors import FileError, SchemaError

# An Arrow array of a CSV's strings, or a list of JSON values in which numbers are bytes.
Cells: TypeAlias = Any

BLOCK_ROWS = 1 << 14
BLOCK_CHARACTERS = 1 << 23

_CODECS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}
_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def folded(name: str) -> str:
    """The same for all names that a lake takes for one."""
    return name.translate(_LOWER)


@dataclass
class Block:
    """Some rows. A column in which they have no value may be missing."""

    columns: dict[str, Cells]
    lines: list[int]  # Where each row starts.


class Source:
    """Can be read many times: what comes through a pipe is kept in a file until `stack` closes."""

    def __init__(self, path: str, stack: ExitStack) -> None:
        self.name = "standard input" if path == "-" else path
        self.suffixes = [suffix.lower() for suffix in PurePath(path).suffixes]
        self.path = path
        if path == "-" or not os.path.isfile(path):
            self.path = os.path.join(stack.enter_context(tempfile.TemporaryDirectory()), "input")
            pipe = sys.stdin.buffer if path == "-" else stack.enter_context(open(path, "rb"))  # noqa: SIM115
            with open(self.path, "wb") as copy:
                shutil.copyfileobj(pipe, copy)

    @contextmanager
    def text(
        self, encoding: str | None, *, newline: str | None = None
    ) -> Iterator[io.TextIOWrapper]:
        """Without an encoding it is UTF-8, or the UTF that a byte order mark names."""
        codec: Any = _CODECS.get("".join(self.suffixes[-1:]))
        with open(self.path, "rb") as file:
            raw: Any = pa.input_stream(file, compression=codec) if codec else file.raw
            try:
                stream = io.BufferedReader(raw)
                encoding = encoding or json.detect_encoding(stream.peek(4))
                yield io.TextIOWrapper(stream, encoding, newline=newline)
            except UnicodeError as error:
                raise FileError(
                    f"{self.name}: it is not {encoding} ({getattr(error, 'reason', error)}); "
                    "give --encoding, such as cp1252"
                ) from None
            except OSError as error:
                raise FileError(f"{self.name}: {error}") from None

    def place(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def refuse(self, line: int, problem: str) -> SchemaError:
        return SchemaError(f"{self.place(line)}: {problem}")
