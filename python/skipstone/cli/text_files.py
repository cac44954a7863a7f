"""Reads CSV and JSON with DuckDB, and stops wherever it would have to guess."""

import codecs
import contextlib
import csv
import functools
import itertools
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import pyarrow as pa
from typer import Option

from .. import _extras
from ..errors import ArgumentError, FileError, SchemaError, warn

if TYPE_CHECKING:
    import duckdb

# What people write for a number or a date, in any country.
_NUMBER = r"\s*[-+(\x{2212}]?[$€£]?\s*[0-9][0-9.,' \x{a0}\x{202f}]*\s*[%$€£)-]?\s*"
_DATE = (
    r"\s*([0-9]{1,4}[-./ ]+([0-9]{1,2}|\pL{3,9})[-./, ]+[0-9]{1,4}|"
    r"\pL{3,9}\.? [0-9]{1,2},? [0-9]{4})([ T,].*)?"
)
_GROUPED_BY_POINTS = r"\s*[-+]?[1-9][0-9]{0,2}\.[0-9]{3}\s*"
_TOTAL = r"(?i)\s*((grand |sub)?totals?|sum):?\s*"


@dataclass
class TextOptions:
    """How to read CSV and JSON."""

    delimiter: Annotated[
        str | None, Option("--delimiter", metavar="TEXT", help="Default: detected.")
    ] = None
    skip: Annotated[
        int | None,
        Option("--skip", metavar="N", help="Lines above a CSV's header. Default: its title."),
    ] = None
    encoding: Annotated[
        str | None,
        Option("--encoding", metavar="NAME", help="utf-8, utf-16 or latin-1, for CSV."),
    ] = None
    date_format: Annotated[
        str | None, Option("--date-format", metavar="FORMAT", help="Such as %d/%m/%Y.")
    ] = None
    time_format: Annotated[
        str | None, Option("--time-format", metavar="FORMAT", help="Such as '%d/%m/%Y %H:%M'.")
    ] = None
    decimal: Annotated[
        str | None, Option("--decimal", metavar="MARK", help="The decimal mark. Default: a point.")
    ] = None
    thousands: Annotated[
        str | None, Option("--thousands", metavar="MARK", help="The mark between thousands.")
    ] = None
    null: Annotated[
        list[str] | None,
        Option("--null", metavar="TEXT", help="A cell that means null, besides an empty one."),
    ] = None
    text: Annotated[
        list[str] | None,
        Option("--text", metavar="COLUMN", help="Keep a column as the text that it is."),
    ] = None


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _type_to_read(wanted: pa.DataType) -> str | None:
    """Only where detection would lose something. Otherwise the write checks that values fit."""
    if pa.types.is_decimal(wanted):
        return f"DECIMAL(38, {min(wanted.scale + 10, 38 - wanted.precision + wanted.scale)})"
    if pa.types.is_timestamp(wanted) and (wanted.tz or wanted.unit == "ns"):
        return "TIMESTAMPTZ" if wanted.tz else "TIMESTAMP_NS"
    exact = {"string": "VARCHAR", "float": "FLOAT", "uint64": "DECIMAL(38, 10)"}
    return exact.get(str(wanted))


class TextFile:
    """One file, with a DuckDB of its own. `table` has the columns that it is loaded into."""

    def __init__(self, path: str, options: TextOptions, table: pa.Schema | None) -> None:
        _extras.require("duckdb", "duckdb")
        import duckdb

        self._path, self._options, self._table = path, options, table
        # Those that hold no value, so that the file says nothing of their types.
        self._untyped: list[str] = []
        self._errors = (duckdb.Error, OSError, UnicodeError)
        self._duckdb = duckdb.connect(
            config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
        )
        self._duckdb.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
        # DuckDB would take these characters for a pattern.
        self._settings: dict[str, Any] = {"path": re.sub(r"[*?\[]", r"[\g<0>]", path)}

    def rows(self, *, is_json: bool) -> pa.RecordBatchReader:
        try:
            query = self._json() if is_json else self._csv()
            reader = self._run(query).to_arrow_reader(65536)
        except self._errors as error:
            raise self._unreadable(error) from None

        schema = pa.schema(
            field.with_type(pa.null()) if field.name in self._untyped else field
            for field in reader.schema
        )

        def batches() -> Any:
            try:
                for batch in reader:
                    columns = [
                        pa.nulls(len(batch)) if name in self._untyped else batch[name]
                        for name in schema.names
                    ]
                    yield pa.record_batch(columns, schema=schema)
            except (*self._errors, pa.ArrowException) as error:
                raise self._unreadable(error) from None

        return pa.RecordBatchReader.from_batches(schema, batches())

    def _unreadable(self, error: Exception) -> FileError:
        lines = str(error).partition("\nPossible")[0].partition("\nLINE")[0].split("\n")
        cause = " ".join(line.strip() for line in lines[:4])
        if "when sniffing" in cause:
            cause = self._uneven() or cause
        hint = "; give --encoding" if "unicode" in cause.lower() else ""
        return FileError(f"{self._path}: {cause}{hint}")

    def _uneven(self) -> str | None:
        """What keeps DuckDB from finding a CSV's dialect, if it is one of the usual things."""
        encoding, skip = self._settings["encoding"], self._settings["skip"]
        with open(self._path, encoding=encoding, errors="replace", newline="") as file:
            lines = list(itertools.islice(file, skip, 100_000))
        if len({line[len(line.rstrip("\r\n")) :] for line in lines} - {""}) > 1:
            return "its lines end in several ways; save it with one kind of line end"
        mark = self._options.delimiter or max(",;\t|", key="".join(lines[:1]).count)
        reader = csv.reader(lines, delimiter=mark[0])
        with contextlib.suppress(csv.Error):
            width = len(next(reader, []))
            for row in reader:
                if row and len(row) != width:
                    number = skip + reader.line_num
                    return f"the header has {width} cells, and line {number} has {len(row)}"
        return None

    def _refuse(self, problem: str) -> SchemaError:
        return SchemaError(f"{self._path}: {problem}")

    def _call(self, function: str, **more: Any) -> str:
        self._settings |= {key: value for key, value in more.items() if value is not None}
        named = "".join(f", {key} = ${key}" for key in self._settings if key != "path")
        return f"{function}($path{named})"

    def _run(self, query: str) -> "duckdb.DuckDBPyConnection":
        used = set(re.findall(r", (\w+) = \$\1\b", query)) | {"path"}
        return self._duckdb.execute(query, {k: v for k, v in self._settings.items() if k in used})

    def _one(self, query: str) -> Any:
        return self._run(query).fetchall()[0]

    def _types(self, source: str) -> dict[str, str]:
        return {row[0]: row[1] for row in self._run(f"DESCRIBE FROM {source}").fetchall()}

    def _json(self) -> str:
        options = self._options
        # With no format of its own, DuckDB would guess whether 01-02-2026 is in January.
        source = self._call(
            "read_json",
            sample_size=-1,
            hive_partitioning=False,
            dateformat=options.date_format or "%Y-%m-%d",
            timestampformat=options.time_format or "iso",
        )
        types = self._types(source)
        if list(types) == ["json"] and types["json"] == "JSON":
            raise self._refuse("it holds no JSON objects, which are what become rows")
        wanted = {field.name.lower(): field.type for field in self._table or []}
        for name, kind in types.items():
            if name.lower() in wanted:
                types[name] = _type_to_read(wanted[name.lower()]) or kind
            elif name.lower() in map(str.lower, options.text or []):
                types[name] = "VARCHAR"
            elif kind == "VARCHAR":
                self._check_text(source, name, _DATE)
            elif kind == "JSON":
                present = f"count({_quoted(name)})"
                if self._one(f"SELECT {present} FROM {source}")[0]:
                    raise self._refuse(f'the values of "{name}" are of several types')
                types[name] = "VARCHAR"
                self._untyped.append(name)
        return "FROM " + self._call("read_json", columns=types)

    def _title_lines(self, encoding: str) -> int:
        """How many lines at the top have at most one cell, above a line that has more."""
        with open(self._path, encoding=encoding, errors="replace") as file:
            lines = [line.lstrip("\ufeff") for line in itertools.islice(file, 20)]
        marks = re.escape(self._options.delimiter) if self._options.delimiter else "[,;\t|]"
        cells = [re.split(marks, re.sub(r'"[^"]+"', "x", line)) for line in lines]
        filled = [sum(bool(cell.strip(' "\r\n')) for cell in row) for row in cells]
        count = next((number for number, cells in enumerate(filled) if cells > 1), 0)
        if any(filled[:count]):
            warn(f"{self._path}: took line {count + 1} for the header; --skip chooses another")
        return count

    def _csv(self) -> str:
        options = self._options
        with open(self._path, "rb") as file:
            start = file.read(2)
        if not start:
            raise self._refuse("it is empty")
        is_wide = start in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        encoding = options.encoding or ("utf-16" if is_wide else "utf-8")
        if encoding not in ("utf-8", "utf-16", "latin-1"):
            raise ArgumentError("--encoding must be utf-8, utf-16 or latin-1")
        skip = options.skip
        if skip is None:
            skip = 0 if start == b"\x1f\x8b" else self._title_lines(encoding)
        delimiter = options.delimiter
        with open(self._path, encoding=encoding, errors="replace") as file:
            header = next(itertools.islice(file, skip, None), "")
        if not delimiter and re.fullmatch(r'[^,;"]+(, [^,;"]+)+', header):
            delimiter = ", "
        sniff = self._call(
            "sniff_csv",
            header=True,
            skip=skip,
            comment="",
            sample_size=-1,
            encoding=encoding,
            delim=delimiter,
            dateformat=options.date_format,
            timestampformat=options.time_format,
            decimal_separator=options.decimal,
            thousands=options.thousands,
            nullstr=["", *options.null] if options.null else None,
        )
        found = "Columns, Delimiter, DateFormat, TimestampFormat"
        columns, delimiter, *formats = self._one(f"SELECT {found} FROM {sniff}")
        types = {column["name"]: column["type"] for column in columns}
        wanted = {field.name.lower(): _type_to_read(field.type) for field in self._table or []}
        wanted |= {name.lower(): "VARCHAR" for name in options.text or []}
        chosen = {name: kind for name in types if (kind := wanted.get(name.lower()))}

        texts = self._call("read_csv", hive_partitioning=False)[:-1] + ", all_varchar = true)"
        last = list(types)[-1]
        # A delimiter at the end of every line makes a column with no name and no values.
        if re.fullmatch("column[0-9]+", last) and not self._first(
            texts, last, f"{_quoted(last)} > ''"
        ):
            del types[last]
        self._check_header(list(types))
        for name, kind in types.items():
            if chosen.get(name) != "VARCHAR":
                self._check_column(texts, name, chosen.get(name, kind), kind, formats)
            if kind == "DOUBLE" and delimiter == ";" and chosen.get(name) != "VARCHAR":
                self._check_points(texts, name)
        source = self._call("read_csv", types=chosen or None)
        self._check_totals(source, types)
        query = f"SELECT {', '.join(map(_quoted, types))} FROM {source}"
        if len(types) == 1:
            return query
        # Spreadsheets save their empty rows.
        return f"{query} WHERE " + " OR ".join(f"{_quoted(n)} IS NOT NULL" for n in types)

    def _check_header(self, names: list[str]) -> None:
        if len(names) == 1 and re.search("[,;\t|]", names[0]) and not self._options.delimiter:
            raise self._refuse(self._uneven() or "its lines have different numbers of cells")
        known = [name.lower() for name in self._table.names] if self._table else []
        for name in names:
            if name.lower() not in known and re.fullmatch(r"column[0-9]+|[-+]?[0-9.,]+", name):
                raise self._refuse(
                    f"the header's cell {names.index(name) + 1} is empty or a number; name every "
                    "column, or give the number of lines above the header with --skip"
                )

    def _first(self, source: str, name: str, condition: str) -> Any:
        query = f"SELECT {_quoted(name)} FROM {source} WHERE {condition} LIMIT 1"
        return next((row[0] for row in self._run(query).fetchall()), None)

    def _check_text(self, source: str, name: str, pattern: str) -> None:
        """Refuses to store as text a column in which most values have the pattern."""
        cell, pattern = _quoted(name), pattern.replace("'", "''")
        shaped = f"regexp_full_match({cell}, '{pattern}')"
        # Digits with a zero in front are a code, and rightly text.
        rows, alike, codes = self._one(
            f"SELECT count({cell}), count_if({shaped}), "
            f"count_if(regexp_full_match({cell}, '0[0-9]+')) FROM {source}"
        )
        if not rows:
            self._untyped.append(name)
        if not rows or alike * 2 <= rows or codes:
            return
        odd = (f"NOT {shaped}", f"TRY_CAST({cell} AS DOUBLE) IS NULL AND {shaped}", shaped)
        value = next(filter(None, (self._first(source, name, each) for each in odd)))
        if not self._first(source, name, f"{cell} IS NOT NULL AND NOT {shaped}"):
            dated = self._first(source, name, f"regexp_full_match({cell}, '{_DATE}')")
            advice = "--date-format or --time-format" if dated else "--decimal or --thousands"
        else:
            advice = "--null if that means no value, or correct or remove its row"
        raise self._refuse(
            f'"{name}" looks like numbers or dates, but holds {value!r}; give {advice}. '
            "--text keeps the column as text"
        )

    def _check_points(self, texts: str, name: str) -> None:
        """Where cells are separated by semicolons, 1.200 is usually more than a thousand."""
        if self._options.decimal or self._options.thousands:
            return
        pointed = f"contains({_quoted(name)}, '.')"
        grouped = f"regexp_full_match({_quoted(name)}, '{_GROUPED_BY_POINTS}')"
        value = self._first(texts, name, grouped)
        if value and not self._first(texts, name, f"{pointed} AND NOT {grouped}"):
            raise self._refuse(
                f'"{name}" holds {value!r}, which could be two numbers; give --decimal . '
                "or else --decimal , --thousands ."
            )

    def _check_totals(self, source: str, types: dict[str, str]) -> None:
        label, *others = types
        numbers = [_quoted(name) for name in others if types[name] in ("BIGINT", "DOUBLE")]
        is_total = f"regexp_full_match({_quoted(label)}, '{_TOTAL}')"
        if types[label] != "VARCHAR" or not numbers:
            return
        # The sum of all rows is then twice that row's.
        adds_up = " OR ".join(
            f"abs(sum({n}::DOUBLE) / nullif(sum({n}::DOUBLE) FILTER ({is_total}), 0) - 2) < 1e-9"
            for n in numbers
        )
        if self._one(f"SELECT count(*) > 2 AND ({adds_up}) FROM {source}")[0]:
            value = self._first(source, label, is_total)
            raise self._refuse(f"its row {value!r} is the total of the others; remove it")

    def _check_column(
        self, texts: str, name: str, kind: str, detected: str, formats: list[str | None]
    ) -> None:
        cell = _quoted(name)
        first = functools.partial(self._first, texts, name)

        if kind == "DOUBLE" and (
            value := first(rf"regexp_full_match({cell}, '\s*[-+]?[0-9]{{16,}}\s*')")
        ):
            raise self._refuse(f'"{name}" holds {value}, which would be rounded; give --text')
        if kind == "VARCHAR":
            self._check_text(texts, name, f"{_NUMBER}|{_DATE}")
        is_date = detected == "DATE"
        spelling = formats[0 if is_date else 1] or "%Y"
        given = self._options.date_format if is_date else self._options.time_format
        if given or not detected.startswith(("DATE", "TIMESTAMP")) or spelling.startswith("%Y"):
            return
        swapped = re.sub("%[dm]", lambda part: "%m" if part[0] == "%d" else "%d", spelling)
        if "%y" in spelling or not first(
            f"try_strptime({cell}, '{swapped}') IS NULL AND {cell} > ''"
        ):
            raise self._refuse(
                f'"{name}" holds {first(f"{cell} IS NOT NULL")!r}, which could be several dates; '
                f"give --{'date' if is_date else 'time'}-format, such as '{spelling}'"
            )
