"""Builds a Skipstone filter from the parts of a host's.

DuckDB, Polars and Spark all rank NaN highest and use three-valued logic, as Skipstone's SQL does.
Values travel as parameters, so none is rounded or becomes SQL text.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

ANYTHING = "TRUE"
"""Stands for a part that is not translated. It must never end up under a NOT."""


@dataclass(frozen=True)
class Column:
    """A column, or a field of a struct."""

    sql: str
    type: Any
    truncated: bool
    """The host sees these nanoseconds as microseconds, rounded towards zero."""


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def all_of(parts: Iterable[str]) -> str:
    return " AND ".join(f"({part})" for part in parts if part != ANYTHING) or ANYTHING


def any_of(parts: Iterable[str]) -> str:
    parts = list(parts)
    return ANYTHING if ANYTHING in parts else " OR ".join(f"({part})" for part in parts)


def maybe_not(exact: str, negated: bool) -> str:
    return f"NOT ({exact})" if negated else exact


class Conditions:
    """Makes the SQL of tests on the columns of `schema`, which the host sees as `host_schema`."""

    def __init__(self, schema: pa.Schema, host_schema: pa.Schema) -> None:
        self._schemas = schema, host_schema
        self.params: dict[str, Any] = {}

    def column(self, path: Sequence[str]) -> Column | None:
        ours, theirs = (_type_at(schema, path) for schema in self._schemas)
        if ours is None or theirs is None:
            return None
        if pa.types.is_dictionary(ours):
            ours = ours.value_type
        truncated = getattr(ours, "unit", None) == "ns" and getattr(theirs, "unit", "ns") != "ns"
        return Column(".".join(map(quoted, path)), ours, truncated)

    def compare(self, column: Column, operator: str, value: Any) -> str:
        """Exact. The operator is =, <>, <, <=, > or >=, and `value` is an Arrow scalar."""
        if not column.truncated or not value.is_valid:
            return f"{column.sql} {operator} {self._param(value)}"
        # The nanoseconds that become `value` lie between these two tests.
        micros = value.value
        before, after = (pa.scalar(min(micros + step, 2**63 - 1), value.type) for step in (-1, 1))
        start = f">= {self._param(value)}" if micros > 0 else f"> {self._param(before)}"
        end = f"<= {self._param(value)}" if micros < 0 else f"< {self._param(after)}"
        sides = {">=": [start], "<": [start], "<=": [end], ">": [end]}.get(operator, [start, end])
        return maybe_not(all_of(f"{column.sql} {side}" for side in sides), "=" not in operator)

    def is_in(self, column: Column, values: Any) -> str:
        """Exact, for a column that is not truncated. `values` is an Arrow array."""
        return f"{column.sql} IN {self._param(values)}"

    def may_be_in(self, column: Column, values: Any, *, negated: bool = False) -> str:
        """True wherever a host's IN or NOT IN can be, whatever it makes of nulls and zeros."""
        if column.truncated or (negated and pa.types.is_floating(column.type)):
            return ANYTHING
        test = maybe_not(self.is_in(column, values), negated)
        return any_of([test, f"{column.sql} IS NULL"]) if negated or values.null_count else test

    def like(self, column: Column, pattern: str, text: str) -> str:
        """Exact. `text` stands for itself at the {} of `pattern`."""
        escaped = pattern.format(re.sub("[%_!]", r"!\g<0>", text))
        return f"{column.sql} LIKE {self._param(escaped)} ESCAPE '!'"

    def _param(self, value: Any) -> str:
        name = f"p{len(self.params)}"
        self.params[name] = value
        return f"${name}"


def _type_at(schema: Any, path: Sequence[str]) -> Any:
    kind = schema
    for name in path:
        if not isinstance(kind, pa.Schema | pa.StructType) or kind.get_field_index(name) < 0:
            return None
        kind = kind.field(name).type
    return kind
