"""Gives the cells of a column its type, without changing any value."""

import itertools
import re
import uuid
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from ..._arrow import is_json_type
from . import numbers, times
from .columns import Array, Misfit, each_distinct, pc, shown, trimmed
from .json_file import DECODER, json_text
from .options import TextOptions
from .source import Cells, folded

_TRUTH = {
    **dict.fromkeys(["true", "t", "yes", "y", "1"], True),
    **dict.fromkeys(["false", "f", "no", "n", "0"], False),
}
_HEX = re.compile("0x[0-9a-fA-F]*")


@dataclass(frozen=True)
class Converter:
    """Raises Misfit, whose message is sure to name the right value only if there is just one."""

    options: TextOptions
    calendar: times.Calendar

    def column(self, cells: Cells, kind: Any) -> Array:
        if pa.types.is_null(kind):
            return pa.nulls(len(cells))
        if not isinstance(cells, list):
            if not pa.types.is_nested(kind):
                return self._from_texts(cells, kind, has_marks=True)
            cells = list(map(_parsed, trimmed(cells).to_pylist()))
        try:
            return self._from_json(cells, kind)
        except RecursionError:
            raise Misfit("it is nested too deeply") from None
        except UnicodeEncodeError:
            raise Misfit("a string holds half of a surrogate pair") from None

    def _from_json(self, values: list[Any], kind: Any) -> Array:
        if pa.types.is_null(kind):
            return pa.nulls(len(values))
        if pa.types.is_struct(kind):
            return self._structs(values, kind)
        if pa.types.is_nested(kind):
            return self._lists(values, kind)
        classes = set(map(type, values))
        if is_json_type(kind):
            values = [None if each is None else json_text(each) for each in values]
        elif pa.types.is_boolean(kind) and classes <= {bool, type(None)}:
            return pa.array(values, kind)
        elif classes & {bool, list, dict}:
            values = [json_text(v) if isinstance(v, bool | list | dict) else v for v in values]
        return self._from_texts(pa.array(values, pa.string()), kind, has_marks=bytes not in classes)

    def _structs(self, values: list[Any], kind: Any) -> Array:
        _expect(values, dict, kind)
        rows = [each or {} for each in values]
        keys = set(itertools.chain.from_iterable(rows))
        if not keys.issubset(kind.names):
            names = {folded(name): name for name in kind.names}
            if unknown := [key for key in keys if folded(key) not in names]:
                raise Misfit(f'the table\'s struct has no field "{min(unknown)}"')
            renamed = [{names[folded(key)]: row[key] for key in row} for row in rows]
            if list(map(len, renamed)) != list(map(len, rows)):
                raise Misfit("an object has a name twice, if case is ignored")
            rows = renamed
        fields = [self._from_json([row.get(f.name) for row in rows], f.type) for f in kind]
        return pa.StructArray.from_arrays(fields, fields=list(kind), mask=_nulls(values))

    def _lists(self, values: list[Any], kind: Any) -> Array:
        """A map is an object, or the list of pairs that `scan` writes."""
        is_map = pa.types.is_map(kind)
        if is_map:
            values = [
                [{"key": k, "value": v} for k, v in each.items()] if type(each) is dict else each
                for each in values
            ]
        _expect(values, list, kind)
        size = getattr(kind, "list_size", None)
        if size and (wrong := [each for each in values if each is not None and len(each) != size]):
            raise Misfit(f"a vector has the length {len(wrong[0])}, and the table's have {size}")
        items = [item for each in values for item in each or ()]
        ends = itertools.accumulate((len(each or ()) for each in values), initial=0)
        offsets: Array = pa.array(ends, pa.int32())
        arrow: Any = pa
        if not is_map:
            elements = self._from_json(items, kind.value_type)
            return arrow.ListArray.from_arrays(offsets, elements, mask=_nulls(values)).cast(kind)
        pair = pa.struct({"key": kind.key_type, "value": kind.item_type})
        keys, entries = self._structs(items, pair).flatten()
        if keys.null_count:
            raise Misfit("a map has a null key")
        return arrow.MapArray.from_arrays(offsets, keys, entries, kind, mask=_nulls(values))

    def _from_texts(self, texts: Array, kind: Any, *, has_marks: bool) -> Array:
        if kind in (pa.string(), pa.large_string()):
            return texts.cast(kind)
        if is_json_type(kind):
            texts = pc.if_else(pc.equal(texts, ""), None, texts)
            return kind.wrap_array(texts.cast(kind.storage_type))
        if kind in (pa.binary(), pa.large_binary()):
            return each_distinct(texts, _bytes, kind)
        texts = trimmed(texts)
        if texts.null_count == len(texts):
            return pa.nulls(len(texts), kind)
        if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
            plain = numbers.without_marks(texts, self.options) if has_marks else texts
            if plain.null_count > texts.null_count:
                odd = texts.filter(plain.is_null()).drop_null()[0].as_py()
                raise Misfit(f"{shown(odd)} is not a number by --decimal and --thousands")
            return numbers.to_numbers(plain, kind)
        if pa.types.is_date32(kind) or pa.types.is_timestamp(kind):
            return times.to_moments(texts, kind, self.calendar)
        if pa.types.is_time(kind):
            return times.to_times_of_day(texts, kind)
        if pa.types.is_boolean(kind):
            return each_distinct(texts, _truth, kind)
        if kind == pa.uuid():
            return kind.wrap_array(each_distinct(texts, _uuid, kind.storage_type))
        raise Misfit(f"text cannot be read as {kind}")


def _nulls(values: list[Any]) -> Array:
    return pa.array([each is None for each in values], pa.bool_())


def _expect(values: list[Any], wanted: type, kind: pa.DataType) -> None:
    for value in values:
        if value is not None and type(value) is not wanted:
            raise Misfit(f"{shown(json_text(value))} is not a {kind}")


def _parsed(text: str | None) -> Any:
    try:
        return None if text is None else DECODER.decode(text)
    except (ValueError, RecursionError):
        raise Misfit(f"{shown(text or '')} is not JSON, in which nested values are given") from None


def _bytes(text: str) -> bytes:
    return bytes.fromhex(text[2:]) if _HEX.fullmatch(text) and len(text) % 2 == 0 else text.encode()


def _truth(text: str) -> bool:
    if text.lower() not in _TRUTH:
        raise Misfit(f"{shown(text)} is neither true nor false")
    return _TRUTH[text.lower()]


def _uuid(text: str) -> bytes:
    try:
        return uuid.UUID(text).bytes
    except ValueError:
        raise Misfit(f"{shown(text)} is not a UUID") from None
