"""Reads row ids as people write them, and refuses whatever could mean two things."""

import csv
import json
import re

import pyarrow as pa

from .. import _saved_ids
from ..errors import ArgumentError, FileError
from .arrow_files import is_arrow, is_parquet, read_arrow

_HEADINGS = {"rowid", "_rowid", "row_id", "row id"}
# Spreadsheets add the zeros. Three of them could be a thousands separator.
_ID = re.compile(r"([+-]?[0-9]{1,30})(?:\.00?)?")
_GROUPED = re.compile(r"[0-9]{1,3}(,[0-9]{3})+")
_TOTAL = re.compile(r"\s*((grand |sub)?totals?|sum)\b", re.IGNORECASE)


def from_arguments(arguments: list[str]) -> list[int]:
    return [
        _id(word, "the arguments") for text in arguments for word in _words(text, "the arguments")
    ]


def from_file(data: bytes, name: str) -> list[int] | pa.Table:
    """One id a line, a list on one line, a JSON array, or a table with a rowid column.

    From Parquet and Arrow comes that column with its field, which tells whose ids they are.
    """
    if (stored := _from_binary(data, name)) is not None:
        return stored
    text = _decode(data, name)
    if re.match(r"\s*(\[\s*)?\{", text):
        return _from_objects(text, name)
    if re.fullmatch(r"\s*\[[^][]*\]\s*", text):
        return [_id(word, name) for word in _words(text.replace(",", " "), name, strip="[]")]
    lines = [line.strip(" \ufeff\x1a") for line in re.split(r"\r\n?|\n", text)]
    for index, line in enumerate(lines):
        if _ID.fullmatch(_unquoted(line)):
            break
        for delimiter in ",;\t|":
            headings = [_unquoted(cell).lower() for cell in line.split(delimiter)]
            if _HEADINGS.intersection(headings):
                return _from_table(lines, index, delimiter, name)
    return _from_lines(lines, name)


def _from_binary(data: bytes, name: str) -> pa.Table | None:
    if is_parquet(data[:64]):
        import pyarrow.parquet as pq

        try:
            file = pq.ParquetFile(pa.BufferReader(data), page_checksum_verification=True)
            return file.read([_id_column(file.schema_arrow, name)]).rename_columns(["rowid"])
        except (pa.ArrowException, OSError) as error:
            raise FileError(f"{name}: {error}") from None
    if not is_arrow(data):
        return None
    reader = read_arrow(pa.BufferReader(data), name)
    return reader.read_all().select([_id_column(reader.schema, name)]).rename_columns(["rowid"])


def _id_column(schema: pa.Schema, name: str) -> str:
    found = [field for field in schema if field.name.lower() in _HEADINGS]
    # A table with a column of its own by that name has its ids under another.
    found = [field for field in found if _saved_ids.listing_of(field)] or found
    if len(found) != 1:
        raise ArgumentError(f"{name} must have exactly one rowid column; scan with -c rowid")
    return found[0].name


def _from_objects(text: str, name: str) -> list[int]:
    """JSON lines, or an array of objects."""
    is_array = text.lstrip().startswith("[")
    ids = []
    for number, line in enumerate([text] if is_array else re.split(r"\r\n?|\n", text), 1):
        place = name if is_array else f"{name}, line {number}"
        try:
            rows = json.loads(line.strip() or "[]", parse_int=str, parse_float=str)
        except (ValueError, RecursionError) as error:
            raise ArgumentError(f"{place}: it is not JSON: {error}") from None
        for row in rows if isinstance(rows, list) else [rows]:
            keys = [k for k in row if k.lower() in _HEADINGS] if isinstance(row, dict) else []
            if len(keys) != 1:
                raise ArgumentError(f"{place}: each object must have exactly one rowid")
            ids.append(_id(str(row[keys[0]]), place))
    return ids


def _decode(data: bytes, name: str) -> str:
    # Only the digits matter, so a title or another column may be in any code page.
    text = data.decode(json.detect_encoding(data), errors="replace")
    if "\0" in text:
        raise ArgumentError(f"{name} is not text; save the row ids as UTF-8, one on each line")
    return text


def _is_comment(line: str) -> bool:
    return line.startswith("#") and not line[1:2].isalnum()


def _from_lines(lines: list[str], name: str) -> list[int]:
    rows = [
        (f"{name}, line {number}", line)
        for number, line in enumerate(lines, 1)
        if line.strip() and not _is_comment(line)
    ]
    ids = []
    for place, line in rows:
        found = [_id(word, place) for word in _words(line, place)]
        if len(found) > 1 and len(rows) > 1:
            raise ArgumentError(
                f"{place}: {line!r} has several numbers; put one id on each line, "
                "or add a header that names the rowid column"
            )
        ids += found
    return ids


def _from_table(lines: list[str], header: int, delimiter: str, name: str) -> list[int]:
    reader = csv.reader((f"{line}\n" for line in lines[header:]), delimiter=delimiter, strict=True)
    ids: list[int] = []
    total = 0
    try:
        headings = [_unquoted(cell).lower() for cell in next(reader)]
        columns = [index for index, heading in enumerate(headings) if heading in _HEADINGS]
        if len(columns) != 1:
            raise csv.Error("the header must name exactly one rowid column")
        for row in reader:
            # The table format draws a line below its header.
            is_rule = reader.line_num == 2 and "".join(row).startswith("-----")
            if is_rule or not "".join(row).strip() or (len(row) == 1 and _is_comment(row[0])):
                continue
            if "".join(row[len(headings) :]).strip():
                raise csv.Error("the row has more fields than the header")
            cell = row[columns[0]] if columns[0] < len(row) else ""
            row_id = _id(_unquoted(cell), f"{name}, line {header + reader.line_num}")
            if _TOTAL.match(row[0]) and ids and row_id == total:
                raise csv.Error("this row is the total of those above it; remove it")
            ids.append(row_id)
            total += row_id
    except csv.Error as error:
        raise ArgumentError(f"{name}, line {header + reader.line_num}: {error}") from None
    return ids


def _words(text: str, place: str, *, strip: str = "") -> list[str]:
    if _GROUPED.fullmatch(_unquoted(text)):
        raise ArgumentError(
            f"{place}: {text!r} could be one id or several; "
            "remove the commas, or put a space after each"
        )
    words = (_unquoted(word.strip(strip)) for word in re.split(r"[ \t\r\n,;]+", text))
    return [word for word in words if word]


def _unquoted(text: str) -> str:
    return text.strip().strip("\"'").strip()


def _id(word: str, place: str) -> int:
    match = _ID.fullmatch(word)
    if not match:
        advice = (
            "a number with an exponent may have been rounded, so save it in plain digits"
            if re.fullmatch(r"[0-9.,]+[eE][+-]?[0-9]+", word)
            else "give whole numbers in plain digits, and name the column rowid if it has a header"
        )
        raise ArgumentError(f"{place}: {word[:40]!r} is not a row id; {advice}")
    return int(match[1])
