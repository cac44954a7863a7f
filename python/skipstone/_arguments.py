"""Checks the types of options, and puts them in the form that the extension takes."""

import enum
import operator
import os
import reprlib
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias, TypeVar

from . import _core
from .errors import ArgumentError

AnyPath: TypeAlias = str | bytes | os.PathLike[str] | os.PathLike[bytes]
_Choice = TypeVar("_Choice", bound=enum.Enum)


def refuse(name: str, wanted: str, value: object) -> ArgumentError:
    return ArgumentError(f"{name} must be {wanted}, not {reprlib.repr(value)}")


def integer(name: str, value: Any, *, least: int, most: int = 2**63 - 1) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise refuse(name, "a whole number", value)
    number = operator.index(value)
    if not least <= number <= most:
        raise refuse(name, f"at least {least}" if number < least else f"at most {most}", number)
    return number


def flag(name: str, value: object) -> bool:
    if value not in (True, False):
        raise refuse(name, "True or False", value)
    return bool(value)


def byte_count(name: str, value: int | str) -> int:
    """From a number of bytes, or from text such as "2GiB" (1024³ each) or "2GB" (1000³ each)."""
    if isinstance(value, str):
        try:
            value = _core.parse_size(value)
        except ArgumentError:
            raise refuse(name, "a size such as '512MiB' or '2GB'", value) from None
    return integer(name, value, least=1)


def task_bytes(value: int | str | None) -> int | None:
    return None if value is None else byte_count("task_bytes", value)


def choice(name: str, value: str, choices: type[_Choice]) -> _Choice:
    try:
        return choices[value]
    except (KeyError, TypeError):
        raise refuse(name, " or ".join(map(repr, choices.__members__)), value) from None


def text(name: str, value: object) -> bytes:
    if not isinstance(value, str):
        raise refuse(name, "a string", value)
    try:
        return value.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        raise refuse(name, "valid Unicode", value) from None


def column_names(columns: Iterable[str] | None) -> list[bytes] | None:
    if columns is None:
        return None
    if isinstance(columns, str | Mapping) or not hasattr(columns, "__iter__"):
        raise refuse("columns", "a list of names", columns)
    return [text("a column name", name) for name in columns]


def secret_text(name: str, value: object) -> bytes:
    """As text(), for a value that an error must not show."""
    try:
        return text(name, value)
    except ArgumentError:
        raise ArgumentError(f"{name} must be a string of valid Unicode") from None


def path(name: str, value: Any, wanted: str = "a path") -> bytes:
    try:
        encoded = os.fsencode(value)
    except (TypeError, UnicodeEncodeError):
        raise refuse(name, wanted, value) from None
    if not encoded or b"\0" in encoded:
        raise refuse(name, "a path", os.fsdecode(encoded))
    return encoded


def is_lake(source: str) -> bool:
    return _core.is_lake(source)


def address(value: object) -> bytes:
    """Of a lake. No error shows it, since it may hold a password."""
    if isinstance(value, os.PathLike):
        value = os.fsdecode(value)
        if not is_lake(value) and not value.startswith(("/", "~")):
            value = "./" + value  # A folder such as day=1 is no connection string.
    if not isinstance(value, str):
        raise ArgumentError(
            "address must be a path, or a string such as 'ducklake:sqlite:FILE', "
            f"not {type(value).__name__}"
        )
    return secret_text("address", value)


def paths(source: Any) -> list[bytes]:
    many = isinstance(source, Iterable) and not isinstance(source, str | bytes)
    wanted = "a path or a list of paths"
    encoded = [path("source", each, wanted) for each in (source if many else [source])]
    if any(is_lake(os.fsdecode(each)) for each in encoded):
        raise ArgumentError("the source is a lake; open it with Lake(address).table(name)")
    return encoded
