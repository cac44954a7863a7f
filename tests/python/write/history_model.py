"""What a table should hold, in plain Python, and the types and values that histories draw from."""

import dataclasses
import datetime as dt
import math
import operator
import uuid
from collections.abc import Callable
from decimal import Decimal

import pyarrow as pa


@dataclasses.dataclass(frozen=True)
class Kind:
    arrow: pa.DataType
    values: list
    wider: str | None = None
    widen: Callable = lambda value: value
    widen_by: str = "ALTER COLUMN {name} TYPE {wider}"

    @property
    def nested(self):
        return pa.types.is_nested(self.arrow)


_TIMES = [
    dt.datetime(1, 1, 2),
    dt.datetime(1969, 12, 31, 23, 30, 0, 1),
    dt.datetime(2026, 3, 1),
    dt.datetime(2026, 3, 1, 0, 0, 0, 250_000),
    dt.datetime(9999, 12, 30, 12),
]
_WORDS = ["", "null", "008", "8", "it's", "x=/y%", " [a, b] ", "ß✓", "\\", "w" * 280, "w" * 281]
_PAIR = "STRUCT(x INTEGER, y VARCHAR)"
# By DuckDB's name. Numbers straddle a power of ten, where their order as text is another.
KINDS = {
    "BOOLEAN": Kind(pa.bool_(), [False, True]),
    "TINYINT": Kind(pa.int8(), [-128, -3, 8, 11, 127], "INTEGER"),
    "INTEGER": Kind(pa.int32(), [-(2**31), -20, -3, 0, 8, 11, 2**31 - 1], "BIGINT"),
    "BIGINT": Kind(pa.int64(), [1 - 2**63, -3, 8, 11, 2**40, 2**63 - 1]),
    "UINTEGER": Kind(pa.uint32(), [0, 8, 11, 2**32 - 1], "UBIGINT"),
    "UBIGINT": Kind(pa.uint64(), [0, 8, 11, 2**64 - 1]),
    "FLOAT": Kind(pa.float32(), [-math.inf, -0.5, 0.699999988079071, 11.0, math.nan], "DOUBLE"),
    "DOUBLE": Kind(pa.float64(), [-1e200, 0.699999988079071, 0.7, 8.0, 11.0, math.inf, math.nan]),
    "DECIMAL(6,1)": Kind(
        pa.decimal128(6, 1), [*map(Decimal, ["-99999.9", "-0.1", "8.5", "11.0"])], "DECIMAL(24,1)"
    ),
    "DECIMAL(24,1)": Kind(
        pa.decimal128(24, 1), [*map(Decimal, ["-0.1", "8.5", "11.0", f"{10**22}.1", f"{10**22}.2"])]
    ),
    "DATE": Kind(
        pa.date32(),
        sorted({time.date() for time in _TIMES}),
        "TIMESTAMP",
        lambda day: dt.datetime.combine(day, dt.time()),
    ),
    "TIME": Kind(pa.time64("us"), [dt.time(), dt.time(8, 0, 0, 10), dt.time(23, 59, 59)]),
    "TIMESTAMP": Kind(pa.timestamp("us"), _TIMES),
    "TIMESTAMPTZ": Kind(pa.timestamp("us", "UTC"), [t.replace(tzinfo=dt.UTC) for t in _TIMES]),
    "VARCHAR": Kind(pa.string(), _WORDS),
    "BLOB": Kind(pa.binary(), [b"", b"\x00\x01", b"'", b"0x41", b"\xfe"]),
    "UUID": Kind(pa.uuid(), [uuid.UUID(int=n) for n in (3, 2**126, 2**127 + 3)]),
    "INTEGER[]": Kind(pa.list_(pa.int32()), [[], [None], [8, None, 11]], "BIGINT[]"),
    "BIGINT[]": Kind(pa.list_(pa.int64()), [[], [None], [2**40, 8]]),
    "STRUCT(x INTEGER)": Kind(
        pa.struct({"x": pa.int32()}),
        [{"x": None}, {"x": 8}, {"x": 11}],
        _PAIR,
        lambda value: value | {"y": None},
        "ADD COLUMN {name}.y VARCHAR",
    ),
    _PAIR: Kind(
        pa.struct({"x": pa.int32(), "y": pa.string()}),
        [{"x": None, "y": None}, {"x": 8, "y": "a: b, {c}"}, {"x": 11, "y": "NULL"}],
    ),
    "MAP(VARCHAR, INTEGER)": Kind(
        pa.map_(pa.string(), pa.int32()), [[], [("a=b", 8), ("", None)], [("NULL", 11)]]
    ),
}
_COMPARISONS = {"=": operator.eq, "<>": operator.ne, "<": operator.lt, ">=": operator.ge}


def quoted(value):
    """A SQL string that casts to a value that is not nested."""
    if value is None:
        return "NULL"
    text = "".join(f"\\x{byte:02x}" for byte in value) if isinstance(value, bytes) else str(value)
    return "'" + text.replace("'", "''") + "'"


def _rank(value):
    return (True, 0) if value != value else (False, value)


def printed(values):
    """A row as text, which is the same from either engine and in which NaN equals NaN."""
    plain = (str(v) if isinstance(v, dt.datetime | uuid.UUID) else v for v in values)
    return repr(tuple(plain))


def printed_rows(table):
    return [printed(row) for row in zip(*(c.to_pylist() for c in table.columns), strict=True)]


@dataclasses.dataclass(frozen=True)
class Column:
    name: str
    type: str
    default: object = None
    widened: bool = False

    @property
    def kind(self):
        return KINDS[self.type]

    @property
    def sql(self):
        return f'"{self.name}"'

    def array(self, values):
        plain = [value.bytes if isinstance(value, uuid.UUID) else value for value in values]
        return pa.array(plain, self.kind.arrow)


@dataclasses.dataclass(frozen=True)
class State:
    """One snapshot. Its first column is `k`, which is never changed or used again.

    A row is a dict by column name. A write replaces the dicts of the rows that it touches, so
    `is` tells whether a row was updated, even to the values that it had.
    """

    columns: tuple[Column, ...]
    rows: dict[int, dict]

    @property
    def names(self):
        return [column.name for column in self.columns]

    def with_rows(self, given):
        """Updates or inserts them, as a merge does."""
        defaults = {column.name: column.default for column in self.columns}
        written = {row["k"]: self.rows.get(row["k"], defaults) | row for row in given}
        return State(self.columns, self.rows | written)

    def without_rows(self, keys):
        return State(self.columns, {k: self.rows[k] for k in self.rows.keys() - set(keys)})

    def with_column(self, column):
        rows = {k: row | {column.name: column.default} for k, row in self.rows.items()}
        return State((*self.columns, column), rows)

    def without_column(self, column):
        return State(tuple(each for each in self.columns if each is not column), self.rows)

    def with_column_changed(self, old, new, convert=lambda value: value):
        rows = {
            k: row | {new.name: None if row[old.name] is None else convert(row[old.name])}
            for k, row in self.rows.items()
        }
        return State(tuple(new if each is old else each for each in self.columns), rows)

    def condition(self, chance, columns=None):
        """A random filter, and the keys of the rows that pass it."""
        where, keys = self._test(chance, columns)
        if chance.random() < 0.25:
            other, others = self._test(chance, columns)
            where, keys = chance.choice(
                [(f"{where} AND {other}", keys & others), (f"{where} OR {other}", keys | others)]
            )
        return where, sorted(keys)

    def _test(self, chance, columns):
        column = chance.choice(columns or self.columns)
        values = {k: row[column.name] for k, row in self.rows.items()}
        if column.name == "k" or chance.random() < 0.3:
            low = chance.choice(sorted(self.rows) or [0])
            high = low + chance.choice([0, 3, 30])
            return f"k BETWEEN {low} AND {high}", {k for k in values if low <= k <= high}
        if column.kind.nested or chance.random() < 0.15:
            return f"{column.sql} IS NULL", {k for k, value in values.items() if value is None}
        sign, bound = chance.choice(list(_COMPARISONS)), chance.choice(column.kind.values)
        return f"{column.sql} {sign} {quoted(bound)}::{column.type}", {
            k
            for k, value in values.items()
            if value is not None and _COMPARISONS[sign](_rank(value), _rank(bound))
        }
