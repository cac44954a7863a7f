"""Reads a column as it is written on a command line, such as price:decimal(10,2)."""

import difflib
import re

import pyarrow as pa

from ..errors import ArgumentError

# Arrow's names, as `info` prints them, and SQL's. `int8` has eight bits, as in a lake's catalog.
_TYPES: dict[pa.DataType, str] = {
    pa.bool_(): "bool boolean",
    pa.int8(): "int8 tinyint",
    pa.int16(): "int16 smallint",
    pa.int32(): "int32 int integer",
    pa.int64(): "int64 bigint",
    pa.uint8(): "uint8",
    pa.uint16(): "uint16",
    pa.uint32(): "uint32",
    pa.uint64(): "uint64",
    pa.float32(): "float32 float real",
    pa.float64(): "float64 double",
    pa.string(): "string text varchar",
    pa.binary(): "binary blob",
    pa.date32(): "date date32[day]",
    pa.time64("us"): "time time64[us]",
    pa.timestamp("s"): "timestamp[s]",
    pa.timestamp("ms"): "timestamp[ms]",
    pa.timestamp("us"): "timestamp timestamp[us]",
    pa.timestamp("ns"): "timestamp[ns]",
    pa.timestamp("us", "UTC"): "timestamptz timestamp[us,tz=utc]",
}
_NAMED: dict[str, pa.DataType] = {
    **{name: kind for kind, names in _TYPES.items() for name in names.split()},
    **dict.fromkeys(["uuid", "extension<arrow.uuid>"], pa.uuid()),
    **dict.fromkeys(["json", "extension<arrow.json>"], pa.json_()),
}
_FIELD = re.compile(r'\s*(?:"((?:[^"]|"")+)"|([^":<>]+?))\s*:(.*)', re.DOTALL)


def column(text: str) -> "pa.Field[pa.DataType]":
    """NAME:TYPE, with the name in double quotes if it holds punctuation."""
    try:
        return _field(text)
    except RecursionError:
        raise ArgumentError(f"the column {text[:80]!r} is nested too deeply") from None
    except ValueError as error:
        raise ArgumentError(f"the column {text[:80]!r}: {error}") from None


def _field(text: str) -> "pa.Field[pa.DataType]":
    match = _FIELD.fullmatch(text)
    if not match:
        raise ValueError("write a name and a type as NAME:TYPE, such as id:int64")
    return pa.field(match[2] or match[1].replace('""', '"'), _type(match[3]))


def _parts(text: str) -> list[str]:
    """Splits at the commas that are outside quotes and brackets."""
    parts, depth = [""], 0
    for token in re.findall(r'"[^"]*"|.', text, re.DOTALL):
        depth += (token in ("<", "(", "[")) - (token in (">", ")", "]"))
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    return parts


def _type(text: str) -> pa.DataType:
    name = "".join(text.lower().split())
    if name in _NAMED:
        return _NAMED[name]
    if match := re.fullmatch(r"(?:decimal|decimal128|numeric)\(([0-9]{1,3}),([0-9]{1,3})\)", name):
        return pa.decimal128(int(match[1]), int(match[2]))
    if match := re.fullmatch(r"\s*(list|map|struct)\s*<(.*)>\s*", text, re.DOTALL | re.IGNORECASE):
        match match[1].lower(), _parts(match[2]):
            case "list", [item]:
                return pa.list_(_field(item).type if _FIELD.fullmatch(item) else _type(item))
            case "map", [key, value]:
                return pa.map_(_type(key), _type(value))
            case "struct", fields:
                return pa.struct(map(_field, fields))
    shapes = ["decimal(P,S)", "list<TYPE>", "map<KEY,VALUE>", "struct<NAME:TYPE,...>"]
    near = difflib.get_close_matches(name, [*_NAMED, *shapes], n=1, cutoff=0.5)
    hint = f"did you mean {near[0]}?" if near else "'skipstone create-table --help' lists them"
    raise ValueError(f"{text.strip()[:80]!r} is not a type; {hint}")
