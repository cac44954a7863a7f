"""Small operations on Arrow arrays of text."""

from collections.abc import Callable
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute

# pyarrow's annotations cannot follow functions that branch on types at run time.
pc: Any = pyarrow.compute
Array: TypeAlias = Any


class Misfit(ValueError):
    """A value is not one of its column's type."""


def shown(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:60] + "...")


def matches(texts: Array, pattern: str) -> Array:
    return pc.match_substring_regex(texts, f"^(?:{pattern})$")


def all_match(texts: Array, pattern: str) -> bool:
    # Most columns that fail do so at once.
    return not any(matches(part, pattern).false_count for part in (texts[:8], texts))


def split(texts: Array, mask: Array) -> tuple[Array, Array]:
    """Those for which the mask is true, and the others."""
    return texts.filter(mask), texts.filter(pc.invert(mask))


def trimmed(texts: Array) -> Array:
    """Without spaces around them, and null where nothing else is left."""
    texts = pc.utf8_trim_whitespace(texts)
    return pc.if_else(pc.equal(texts, ""), None, texts)


def each_distinct(texts: Array, convert: Callable[[str], Any], kind: pa.DataType) -> Array:
    """The slow way, for spellings that Arrow does not read."""
    encoded = texts.dictionary_encode()
    values = [convert(text) for text in encoded.dictionary.to_pylist()]
    return pa.array(values, kind).take(encoded.indices)
