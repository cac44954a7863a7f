"""The values of --set and --default: SQL as in --where, or else bare text."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import pyarrow as pa

import skipstone as ss

from .. import _arguments, _core
from .._arrow import is_json_type
from ..errors import ArgumentError, FilterError, SchemaError
from ..expressions import Sql

_NAME = r"[^\W\d]\w*"
_OPERATOR = r"(?:[-+*/%^<>=&|]|::)"
# What a person who knows SQL would expect to be worked out.
_EXPRESSION = re.compile(
    rf"""
    ^\s*['"]                                   # A quoted name, or a string with more behind it.
    | ^\s*\(.*\)\s*$ | ^\s*{_NAME}\s*'.*'\s*$  # Parentheses, or a typed literal.
    | ^(?!\w+://\S*$).*\w\( | \w\s+\(\s*[)'*]  # A call.
    | ^\s*(cast|try_cast|concat|coalesce|upper|lower|trim)\s*\(
    | \|\| | [\w')]::[a-z]{{3,}}[0-9]*(\s|\(|$)
    | ^\s*(case\s+when\s|select\s.*\sfrom\s|interval\s+[0-9])
    | ^\s*(current_(date|time|timestamp|user)|localtime(stamp)?)\b | ^\s*(?-i:DEFAULT)\s*$
    | ^\s*-?[0-9.]+(\s*[+*]\s*|\s+[-/%]\s+)[0-9.]+(\s*[-+*/%]\s*[0-9.]+)*\s*$
    | ^\s*{_NAME}\s+[+*]\s+[\w.']+\s*$
    """,
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)
_NUMBER = r" *[-+]?[0-9._]+([eE][-+]?[0-9]+)? *"


def given_value(
    option: str,
    text: str,
    kind: pa.DataType,
    columns: Collection[str],
    params: Mapping[str, Any],
    rows: ss.Table | None = None,
) -> Any:
    """What the table's methods take for `text`. `option` is what precedes it, for errors.

    With `rows`, it may be an expression over them.
    """
    is_json = is_json_type(kind)
    is_text = is_json or kind in (pa.string(), pa.binary())
    if re.fullmatch(rf"\${_NAME}", text):
        if text[1:] not in params:
            raise _refuse(option, text, "is a parameter, which has no value")
        value = params[text[1:]]
    elif re.fullmatch(f"(?i){_NUMBER}|true|false", text) and is_text:
        value = text  # As a number, 007 would lose its zeros.
    elif re.fullmatch(_NUMBER, text) and not pa.types.is_integer(kind):
        value = text.replace("_", "").strip(" +")  # As a decimal, 0.1 would be no float.
    elif (literal := _literal(text)) is not None:
        if literal.type == pa.string() and kind == pa.binary():
            return _parse(f"CAST({text}\n AS BLOB)")
        if literal.type != pa.string():
            return literal
        value = literal.as_py()
    elif (is_json or pa.types.is_nested(kind)) and text.lstrip()[:1] in ("[", "{", '"'):
        value = text
    elif rows is not None and text.strip().lower() in map(str.lower, columns):
        raise _refuse(option, text, f"is a word and a column; for the column, give ({text})")
    elif _EXPRESSION.search(text) or any(_computes_with(name, text) for name in columns):
        if rows is None:
            raise _refuse(option, text, "is not a literal")
        return _expression(option, text, rows, params)
    else:
        value = text
    return _nested(option, value, kind) if pa.types.is_nested(kind) else value


def _expression(option: str, text: str, table: ss.Table, params: Mapping[str, Any]) -> Sql:
    try:
        table.scan(columns={"value": text}, params=params)
    except (FilterError, SchemaError) as error:
        hint = _refuse(option, text, "looks like SQL, but cannot be computed")
        raise ArgumentError(f"{hint}\n{error}") from None
    return Sql(text)


def _parse(text: str) -> Any:
    return _core.parse_literal(_arguments.text("a value", text))[0][0]


def _literal(text: str) -> Any:
    # In "5 -- or more" and "null/*", the rest is no comment.
    if re.search(r"--|/\*", re.sub("'[^']*'", "", text)):
        return None
    try:
        return _parse(text)
    except FilterError:
        # A literal that is wrong, such as DATE '2026-02-30', deserves the parser's own message.
        if re.fullmatch(rf"\s*(?:{_NAME}\s+'[^']*'|'[^']*'::\w+)\s*", text) and _has_type(text):
            raise
        return None


def _has_type(text: str) -> bool:
    name = re.sub("'[^']*'|::", "", text)
    try:
        _parse(f"NULL::{name}")
    except FilterError:
        return False
    return True


def _computes_with(column: str, text: str) -> bool:
    """Whether `text` is the column, or has it as an operand."""
    name = re.escape(column)
    pattern = (
        rf"^\s*-?{name}\s*$ | ^\s*(not\s+{name}\s*$|{name}\s+is\s+(not\s+)?null)"
        rf"| ^\s*{name}(\s+{_OPERATOR}|\s*[+*]|{_OPERATOR}[0-9.]+\s*$) | [+*]\s*{name}\s*$"
        rf"| ^\s*[0-9.]+\s*{_OPERATOR}\s*{name}\s*$ | \w\s*\(\s*{name}\s*[,)]"
    )
    return bool(re.search(pattern, text, re.VERBOSE | re.IGNORECASE))


def _refuse(option: str, text: str, problem: str) -> ArgumentError:
    quoted = "'" + text.replace("'", "''") + "'"
    return ArgumentError(
        f'{option}{text}: this {problem}; for the text itself, give "{option}{quoted}"'
    )


def _nested(option: str, value: Any, kind: pa.DataType) -> Any:
    """From JSON, as in a cell of a CSV."""
    from .loading.columns import Misfit
    from .loading.convert import Converter
    from .loading.options import TextOptions
    from .loading.times import Calendar

    if not isinstance(value, str):
        return value
    try:
        return Converter(TextOptions(), Calendar()).column(pa.array([value]), kind)[0]
    except Misfit as error:
        raise SchemaError(f"{option}{value}: {error}") from None
