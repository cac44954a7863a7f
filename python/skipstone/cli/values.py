"""Arrow values as text. Arrow formats whole columns, so nanoseconds and far dates stay exact."""

import datetime
import json
import re
import uuid
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import Any, TypeAlias

import pyarrow as pa

from .._arrow import is_json_type
from .._filter import from_common_value
from .._text import UNSAFE
from ..errors import warn

# These functions branch on the type at run time, which pyarrow's annotations cannot follow.
_Array: TypeAlias = Any

_TEXT_CELLS = 100_000  # Converted to text at a time.
_TEXT = pa.large_string()
_BINARY_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())
_PLAIN_ASCII = bytes(set(range(0x20, 0x7F)) - set(b'"\\'))
_quote = json.JSONEncoder(ensure_ascii=False).encode


def small(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        step = max(1, _TEXT_CELLS // max(1, batch.num_columns))
        for start in range(0, batch.num_rows, step):
            yield batch.slice(start, step)


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def texts(array: _Array) -> _Array:
    """Each value for a cell of a table. Nulls stay null, and nested values are JSON."""
    array = _plain(array)
    return _nested_texts(array) if pa.types.is_nested(array.type) else _leaf_texts(array)


def csv_rows(columns: list[_Array], separator: str) -> _Array:
    """A row of nulls ends in CR LF, which tells `load` that it is no spreadsheet's empty row."""
    rows = joined(*(_csv_fields(cells, separator) for cells in columns), separator=separator)
    if len(columns) < 2 or not all(cells.null_count for cells in columns):
        return rows
    pc, empty = _compute(), separator * (len(columns) - 1)
    return pc.if_else(pc.equal(rows, _scalar(empty)), _scalar(empty + "\r"), rows)


def _csv_fields(cells: _Array, separator: str) -> _Array:
    """Quotes also tell the empty string from null."""
    pc, data = _compute(), _bytes(cells)
    lengths = pc.binary_length(cells)
    needs_quotes = pc.invert(lengths.cast(pa.bool_()))
    marks = separator + '"\n\r'
    if any(mark in data for mark in marks.encode()):
        needs_quotes = pc.match_substring_regex(cells, f"^$|[{marks}]")
    if needs_quotes.true_count:
        quoted = joined('"', pc.replace_substring(cells, '"', '""'), '"')
        cells = pc.if_else(needs_quotes, quoted, cells)
    return cells.fill_null(_scalar(""))


def json_rows(batch: pa.RecordBatch) -> _Array:
    """An object for each row."""
    members = list(map(_json_texts, batch.columns))
    return _json_objects(batch.schema.names, members, batch.num_rows)


def _document(text: str) -> str:
    """On one line. Nothing has checked that a file's `json` values are JSON."""
    from .loading.json_file import is_json

    if not is_json(text):
        return _json_string(text)
    if text.strip() == "null":
        warn("the JSON document null is written as a missing value is; parquet keeps them apart")
    # In valid JSON, these three stand only between tokens, and what else is unsafe only in strings.
    return _escaped(re.sub("[\t\n\r]", " ", text))


def _json_objects(names: list[str], columns: list[_Array], length: int) -> _Array:
    if not columns:
        return pa.repeat(_scalar("{}"), length)
    parts: list[Any] = []
    for name, column in zip(names, columns, strict=True):
        parts += [f"{', ' if parts else '{'}{_json_string(name)}: ", column]
    return joined(*parts, "}")


def joined(*parts: _Array | str, separator: str = "") -> _Array:
    """Row by row. A row is null if any of its parts is."""
    columns = (_scalar(part) if isinstance(part, str) else part for part in (*parts, separator))
    return _compute().binary_join_element_wise(*columns)


def lines(rows: _Array) -> bytes:
    return _bytes(joined(rows, "\n"))


def each(array: _Array, convert: Callable[[Any], str]) -> _Array:
    """The slow way, for what Arrow has no function for."""
    values = array.to_pylist()
    return pa.array([None if value is None else convert(value) for value in values], _TEXT)


def _compute() -> Any:
    import pyarrow.compute  # Slow to import, and some commands print no rows.

    return pyarrow.compute


def _scalar(text: str) -> Any:
    array: _Array = from_common_value(text)
    return array.cast(_TEXT)[0]


def _bytes(cells: _Array) -> bytes:
    """All the text, one cell after another."""
    _, offsets, data = cells.buffers()
    if not len(cells) or data is None:
        return b""
    ends = memoryview(offsets).cast("q")
    return bytes(data[ends[cells.offset] : ends[cells.offset + len(cells)]])


def _json_texts(array: _Array) -> _Array:
    """NaN and infinity, which JSON lacks, are strings. A `json` value is its document."""
    if is_json_type(array.type):
        return each(texts(array), _document).fill_null(_scalar("null"))
    array = _plain(array)
    kind, found = array.type, texts(array)
    if pa.types.is_floating(kind):
        if _has_words(found):
            found = _compute().replace_substring_regex(found, "^(NaN|-?Infinity)$", r'"\1"')
    elif not (is_number(kind) or pa.types.is_boolean(kind) or pa.types.is_nested(kind)):
        rest = _bytes(found).translate(None, _PLAIN_ASCII).decode(errors="surrogateescape")
        has_escapes = '"' in rest or "\\" in rest or UNSAFE.search(rest)
        found = each(found, _json_string) if has_escapes else joined('"', found, '"')
    return found.fill_null(_scalar("null"))


def _json_string(text: str) -> str:
    return _escaped(_quote(text))


def _escaped(document: str) -> str:
    return UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", document)


def _plain(array: _Array) -> _Array:
    """Without dictionary encoding, and without extension types other than UUID."""
    if pa.types.is_dictionary(array.type):
        return _plain(array.dictionary_decode())
    if isinstance(array, pa.ExtensionArray) and array.type != pa.uuid():
        return _plain(array.storage)
    return array


def _nested_texts(array: _Array) -> _Array:
    pc, kind = _compute(), array.type
    if pa.types.is_struct(kind):
        members = list(map(_json_texts, array.flatten()))
        found = _json_objects([field.name for field in kind], members, len(array))
    else:
        if pa.types.is_map(kind):
            # Keys may repeat and need not be strings, so a map is a list of pairs.
            array = array.cast(pa.list_(pa.struct({"key": kind.key_type, "value": kind.item_type})))
        zero: _Array = from_common_value(0)
        lengths = array.value_lengths().cast(pa.int64()).fill_null(zero[0])
        offsets = pc.cumulative_sum(pa.concat_arrays([zero, lengths]))
        items = pa.LargeListArray.from_arrays(offsets, _json_texts(array.flatten()))
        found = joined("[", pc.binary_join(items, _scalar(", ")), "]")
    return pc.if_else(array.is_valid(), found, pa.nulls(len(array), _TEXT))


def _leaf_texts(array: _Array) -> _Array:
    kind = array.type
    if kind == pa.uuid():
        return each(array.storage, lambda value: str(uuid.UUID(bytes=value)))
    if pa.types.is_fixed_size_binary(kind) or kind in _BINARY_TYPES:
        return each(array, lambda value: "0x" + value.hex())
    if pa.types.is_timestamp(kind) and kind.tz:
        found = joined(_leaf_texts(array.view(pa.timestamp(kind.unit))), "Z")
        return _compute().replace_substring(found, "yZ", "y") if b"y" in _bytes(found) else found
    if pa.types.is_duration(kind):
        return joined(array.view(pa.int64()).cast(_TEXT), kind.unit)
    found = array.cast(_TEXT)
    if pa.types.is_temporal(kind) and b"<" in _bytes(found):
        ticks = array.view(pa.int32() if kind.bit_width == 32 else pa.int64())
        return each(ticks, lambda count: _far_time(count, kind))
    if pa.types.is_floating(kind):
        return _float_texts(found)
    if pa.types.is_decimal(kind) and b"E" in _bytes(found):
        return each(found, lambda text: format(Decimal(text), "f"))
    try:
        found.validate(full=True)
    except pa.ArrowInvalid:
        # Parquet does not check that its strings are UTF-8.
        return each(found.view(pa.large_binary()), lambda v: v.decode(errors="backslashreplace"))
    return found


def _far_time(ticks: int, kind: Any) -> str:
    """Also for what Arrow calls out of range: infinity, 24:00 and years of many digits."""
    if abs(ticks) == 2 ** (kind.bit_width - 1) - 1:
        return "infinity" if ticks > 0 else "-infinity"
    if pa.types.is_date(kind):
        days, clock = ticks // (1 if kind.bit_width == 32 else 86_400_000), ""
    else:
        digits = 3 * ["s", "ms", "us", "ns"].index(kind.unit)
        seconds, fraction = divmod(ticks, 10**digits)
        days, seconds = (0, seconds) if pa.types.is_time(kind) else divmod(seconds, 86_400)
        clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"
        clock += f".{fraction:0{digits}}" if digits else ""
        if pa.types.is_time(kind):
            return clock
    cycles, days = divmod(days, 146_097)  # The calendar repeats every 400 years.
    date = datetime.date(1970, 1, 1) + datetime.timedelta(days)
    year = date.year + 400 * cycles
    return f"{'-' if year < 0 else ''}{abs(year):04}-{date:%m-%d} {clock}".rstrip()


def _has_words(numbers: _Array) -> bool:
    """Every spelling of NaN and of infinity has one of these letters."""
    data = _bytes(numbers)
    return b"a" in data or b"f" in data


def _float_texts(found: _Array) -> _Array:
    pc = _compute()
    # With a point, readers that guess types keep the column floating.
    is_whole = pc.ascii_is_decimal(pc.ascii_ltrim(found, "-"))
    if is_whole.true_count:
        found = pc.if_else(is_whole, joined(found, ".0"), found)
    if _has_words(found):
        found = pc.replace_substring(pc.replace_substring(found, "nan", "NaN"), "inf", "Infinity")
    return found
