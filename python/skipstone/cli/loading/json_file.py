"""Splits JSON, as lines or as an array of objects, into named columns of values."""

import itertools
import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from .options import TextOptions
from .source import BLOCK_CHARACTERS, BLOCK_ROWS, Block, Source, folded

_CHUNK_CHARACTERS = 1 << 20
_NEXT = re.compile(r"[^\s,\ufeff]")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        keys = sorted(key for key, _ in pairs)
        repeated = next(a for a, b in itertools.pairwise(keys) if a == b)
        raise ValueError(f'an object has "{repeated}" twice')
    return found


# A number stays as it was written. It is bytes, which tells it from a string.
DECODER = json.JSONDecoder(
    parse_int=str.encode,
    parse_float=str.encode,
    parse_constant=str.encode,
    object_pairs_hook=_object,
)
_plain_text = json.JSONEncoder(ensure_ascii=False).encode


def json_text(value: Any) -> str:
    """The reverse of DECODER."""
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, list):
        return f"[{','.join(map(json_text, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{_plain_text(k)}:{json_text(v)}" for k, v in value.items()) + "}"
    return _plain_text(value)


def is_json(text: str) -> bool:
    try:
        json.loads(text, parse_int=len, parse_constant=int)
    except (ValueError, RecursionError):
        return False
    return True


class JsonFile:
    def __init__(self, source: Source, options: TextOptions) -> None:
        self.source, self._options = source, options

    def blocks(self) -> Iterator[Block]:
        rows: list[dict[str, Any]] = []
        lines: list[int] = []
        size = 0
        with self.source.text(self._options.encoding) as file:
            for row, line, length in self._objects(file):
                rows.append(row)
                lines.append(line)
                size += length
                if len(rows) == BLOCK_ROWS or size > BLOCK_CHARACTERS:
                    yield self._block(rows, lines)
                    rows, lines, size = [], [], 0
        yield self._block(rows, lines)

    def _objects(self, file: TextIO) -> Iterator[tuple[dict[str, Any], int, int]]:
        """Each with its line and its length."""
        text, line, in_array = "", 1, False
        start = end = 0  # `line` is that of `start`, and all before `end` has been taken.
        while True:
            if found := _NEXT.search(text, end):
                line += text.count("\n", start, found.start())
                start = end = found.start()
                if found[0] == "[]"[in_array]:
                    in_array, end = not in_array, end + 1
                    continue
                if decoded := self._decode(text, start, line):
                    row, end = decoded
                    yield row, line, end - start
                    continue
            more = file.read(max(_CHUNK_CHARACTERS, len(text) - start))
            if not more:
                if found:
                    self._decode(text, start, line, is_whole=True)
                if in_array:
                    raise self.source.refuse(line, "it is not JSON: the array is never closed")
                return
            text, start, end = text[start:] + more, 0, end - start

    def _decode(
        self, text: str, start: int, line: int, *, is_whole: bool = False
    ) -> tuple[dict[str, Any], int] | None:
        """The object at `start` and its end, or None if more text may complete it."""
        if text[start] != "{":
            shown = text[start : start + 20].partition("\n")[0]
            raise self.source.refuse(
                line, f"{shown!r} starts no JSON object, and objects are what become rows"
            )
        try:
            row, end = DECODER.raw_decode(text, start)
            if _SURROGATE.search(text, start, end):
                json_text(row).encode()
        except json.JSONDecodeError as error:
            is_cut = error.pos > len(text) - 16 or error.msg.startswith("Unterminated")
            if is_cut and not is_whole:
                return None
            line += text.count("\n", start, error.pos)
            problem = error.msg.removesuffix(" at").removesuffix(" starting")
        except UnicodeEncodeError:
            problem = "a string holds half of a surrogate pair"
        except (ValueError, RecursionError) as error:
            problem = str(error)
        else:
            return row, end
        raise self.source.refuse(line, f"it is not JSON that can be loaded: {problem}")

    def _block(self, rows: list[dict[str, Any]], lines: list[int]) -> Block:
        columns: dict[str, list[Any]] = {}
        names: dict[str, str] = {}
        for key in dict.fromkeys(itertools.chain.from_iterable(rows)):
            name = names.setdefault(folded(key), key)
            values = [row.get(key) for row in rows]
            if nulls := self._options.null:
                values = [None if _is_any_of(value, nulls) else value for value in values]
            for index, other in enumerate(columns.get(name, [])):
                if other is not None:
                    if values[index] is not None:
                        problem = f'"{name}" and "{key}" would be one column, since case is ignored'
                        raise self.source.refuse(lines[index], problem)
                    values[index] = other
            columns[name] = values
        return Block(columns, lines)


def _is_any_of(value: Any, texts: list[str]) -> bool:
    return (value.decode() if isinstance(value, bytes) else value) in texts
