"""The options of the verbs that print rows."""

import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePath
from typing import Annotated

import pyarrow as pa
from typer import Option

from ..errors import ArgumentError
from ..run import Run
from .formats import Batches, Format
from .progress import ProgressBar
from .sink import Sink, destination

_EXTENSIONS = {
    ".txt": Format.TABLE,
    ".csv": Format.CSV,
    ".jsonl": Format.JSONL,
    ".ndjson": Format.JSONL,
    ".parquet": Format.PARQUET,
    ".arrow": Format.ARROW,
    ".feather": Format.ARROW,
    ".arrows": Format.ARROWS,
}


@dataclass
class Output:
    format: Annotated[
        Format | None,
        Option(
            "--format",
            "-f",
            metavar="FORMAT",
            case_sensitive=False,
            help=f"One of {', '.join(Format)}. Default: by the extension of --output; "
            "otherwise table on a terminal and csv elsewhere.",
        ),
    ] = None
    output: Annotated[
        str | None,
        Option("--output", "-o", metavar="FILE", help="Write here. It appears only when complete."),
    ] = None

    def __post_init__(self) -> None:
        self._path = None if self.output == "-" else self.output
        self._format = self.format or self._default_format()

    @property
    def is_file(self) -> bool:
        return self._path is not None

    def _default_format(self) -> Format:
        if self._path is None:
            return Format.TABLE if sys.stdout.isatty() else Format.CSV
        try:
            return _EXTENSIONS[PurePath(self._path).suffix.lower()]
        except KeyError:
            raise ArgumentError(
                f"cannot tell the format of {self._path!r}: give --format, "
                f"or end the name in one of {', '.join(_EXTENSIONS)}"
            ) from None

    def write(self, schema: pa.Schema, batches: Batches, *, inputs: Iterable[str]) -> None:
        """Streams `batches` out. `inputs` are the files that the output must not replace."""
        bar = (
            ProgressBar("reading", batches) if isinstance(batches, Run) else ProgressBar("writing")
        )
        with destination(self._path, inputs) as file, bar:
            sink = Sink(file, before_showing=bar.stop)
            if sink.is_terminal and self._format.is_binary:
                raise ArgumentError(
                    f"{self._format} is a binary format: give --output, or redirect the output"
                )
            self._format.write(schema, batches, sink)
