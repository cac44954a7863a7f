"""The options of the commands that print rows."""

import shutil
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import PurePath
from typing import Annotated

import pyarrow as pa
from typer import Option

from .._progress import ProgressBar
from .._text import counted
from ..errors import ArgumentError
from ..run import Run
from .formats import Batches, Format
from .sink import Sink, destination

_EXTENSIONS = {
    ".txt": Format.TABLE,
    ".csv": Format.CSV,
    ".tsv": Format.TSV,
    ".json": Format.JSON,
    ".jsonl": Format.JSONL,
    ".ndjson": Format.JSONL,
    ".xlsx": Format.XLSX,
    ".parquet": Format.PARQUET,
    ".arrow": Format.ARROW,
    ".feather": Format.ARROW,
    ".arrows": Format.ARROWS,
}
_SPARE_LINES = 6  # Of a screen: for the command, the header, two notes and the next prompt.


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
    no_header: Annotated[
        bool, Option("--no-header", help="Leave out the line of column names.")
    ] = False
    gzip: Annotated[
        bool, Option("--gzip", help="Compress a text format, as an --output that ends in .gz does.")
    ] = False

    def __post_init__(self) -> None:
        self._path = None if self.output == "-" else self.output
        self._gzip = self.gzip or (self._path or "").lower().endswith(".gz")
        self._format = self.format or self._default_format()
        if self._gzip and self._format.is_binary:
            raise ArgumentError(f"gzip is for the text formats, and {self._format} is none")
        if self.no_header and not self._format.has_header:
            raise ArgumentError(f"--no-header does not go with {self._format}, which has none")

    @property
    def is_file(self) -> bool:
        return self._path is not None

    def screenful(self, *, unless: bool) -> int | None:
        """How many rows fit, if they go to a terminal as a table."""
        if unless or self.is_file or self._format != Format.TABLE or not sys.stdout.isatty():
            return None
        return max(1, shutil.get_terminal_size().lines - _SPARE_LINES)

    def _default_format(self) -> Format:
        if self._path is None:
            return Format.TABLE if sys.stdout.isatty() else Format.CSV
        try:
            return _EXTENSIONS[PurePath(self._path.lower().removesuffix(".gz")).suffix]
        except KeyError:
            raise ArgumentError(
                f"cannot tell the format of {self._path!r}: give --format, "
                f"or end the name in one of {', '.join(_EXTENSIONS)}"
            ) from None

    def write(
        self,
        schema: pa.Schema,
        batches: Batches,
        *,
        inputs: Iterable[str],
        most: int | None = None,
        for_more: str = "--all",
    ) -> None:
        """Streams `batches` out. If they have more than `most` rows, it stops and says so.

        `inputs` are the files that the output must not replace, and `for_more` the options that
        lift the limit.
        """
        note = ""

        def wanted() -> Iterator[pa.RecordBatch]:
            nonlocal note
            seen = 0
            for batch in batches:
                if most is not None and seen + batch.num_rows > most:
                    note = f"Stopped after {counted(most, 'row')}."
                    yield batch.slice(0, most - seen)
                    return
                seen += batch.num_rows
                yield batch

        bar = (
            ProgressBar("reading", batches) if isinstance(batches, Run) else ProgressBar("writing")
        )
        with destination(self._path, inputs) as file, bar:
            sink = Sink(file, bar.stop, header=not self.no_header, gzip=self._gzip)
            if sink.is_terminal and (self._gzip or self._format.is_binary):
                name = "gzip" if self._gzip else self._format
                raise ArgumentError(
                    f"{name} is a binary format: give --output, or redirect the output"
                )
            self._format.write(schema, wanted(), sink)
            sink.finish()
        if note:
            print(f"{note} For more, give {for_more} or -o FILE.")
