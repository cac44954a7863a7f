"""What a user can tell `load` about CSV and JSON."""

import io
from dataclasses import dataclass
from typing import Annotated

from typer import Option

from ..._arguments import refuse


@dataclass
class TextOptions:
    """How to read CSV and JSON."""

    delimiter: Annotated[
        str | None, Option("--delimiter", metavar="TEXT", help="Default: detected.")
    ] = None
    skip: Annotated[
        int | None,
        Option(
            "--skip", metavar="N", min=0, help="Lines above a CSV's header. Default: its title."
        ),
    ] = None
    keep_empty_rows: Annotated[
        bool, Option("--keep-empty-rows", help="Load a CSV row of only delimiters as nulls.")
    ] = False
    encoding: Annotated[
        str | None,
        Option("--encoding", metavar="NAME", help="Any of Python's, such as cp1252. Default: UTF."),
    ] = None
    date_format: Annotated[
        str | None, Option("--date-format", metavar="FORMAT", help="Such as %d/%m/%Y.")
    ] = None
    time_format: Annotated[
        str | None, Option("--time-format", metavar="FORMAT", help="Such as '%d/%m/%Y %H:%M'.")
    ] = None
    decimal: Annotated[
        str | None, Option("--decimal", metavar="MARK", help="The decimal mark. Default: a point.")
    ] = None
    thousands: Annotated[
        str | None, Option("--thousands", metavar="MARK", help="The mark between thousands.")
    ] = None
    null: Annotated[
        list[str] | None,
        Option("--null", metavar="TEXT", help="A cell that means null, besides an empty one."),
    ] = None
    text: Annotated[
        list[str] | None,
        Option("--text", metavar="COLUMN", help="Keep a column as the text that it is."),
    ] = None

    def __post_init__(self) -> None:
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except LookupError:
            raise refuse("--encoding", "an encoding such as cp1252", self.encoding) from None
        if self.delimiter is not None:
            self.delimiter = self.delimiter.replace("\\t", "\t")
            if not self.delimiter or set(self.delimiter) & set('"\r\n'):
                raise refuse("--delimiter", "text without quotes or line ends", self.delimiter)
        if self.decimal not in (None, ".", ","):
            raise refuse("--decimal", "a point or a comma", self.decimal)
        mark = self.thousands
        if mark is not None and (len(mark) != 1 or mark.isalnum() or mark == self.decimal):
            raise refuse("--thousands", "one mark, other than the decimal mark", mark)
