"""The files that `load` is given, as one stream of rows."""

import errno
import functools
import glob
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import pyarrow as pa

import skipstone as ss

from ..._arguments import is_lake
from ..._local_path import local_path
from ..arrow_files import is_arrow, is_parquet, read_arrow
from ..type_tree import decoded, with_leaves
from .options import TextOptions
from .source import Source, folded
from .text_files import SUFFIXES, TextFiles


@dataclass
class _Input:
    name: str
    columns: list[str]
    read: Callable[[pa.Schema], Iterable[pa.RecordBatch]]
    schema: pa.Schema | None = None  # Text has none of its own.


def _is_named_as_text(path: str) -> bool:
    return bool(SUFFIXES.intersection(map(str.lower, PurePath(path).suffixes[-2:])))


def _expanded(given: str) -> list[str]:
    """A pattern of text files is expanded here, and one of Parquet files when it is opened."""
    if is_lake(given):
        raise ss.ArgumentError(
            "a lake is not a file to load; pipe its table in: "
            "skipstone scan LAKE TABLE -f arrows | skipstone load OTHER_LAKE TABLE -"
        )
    path = local_path(given)
    if os.path.lexists(path) or not _is_named_as_text(path):
        return [path]
    if "://" in path:
        raise ss.ArgumentError("CSV and JSON are read from local files or from standard input")
    if found := sorted(glob.glob(path, recursive=True)):
        return found
    raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)


def _typed(name: str, reader: Any) -> _Input:
    def read(schema: pa.Schema) -> Iterator[pa.RecordBatch]:
        names = list(map(folded, reader.schema.names))
        try:
            for batch in reader:
                if batch.schema == schema:
                    yield batch
                    continue
                found = dict(zip(names, batch.columns, strict=True))
                columns = [found.get(folded(f.name), pa.nulls(len(batch))) for f in schema]
                yield pa.record_batch(list(map(_cast, columns, schema.types)), schema=schema)
        except pa.ArrowException as error:
            raise ss.SchemaError(f"{name}: {error}") from None

    if len(set(map(folded, reader.schema.names))) < len(reader.schema):
        raise ss.SchemaError(f"{name}: a column's name is used twice, if case is ignored")
    return _Input(name, reader.schema.names, read, reader.schema)


def _cast(column: Any, kind: Any) -> Any:
    return pa.nulls(len(column), kind) if column.type == pa.null() else column.cast(kind)


def _open(path: str, texts: TextFiles, context: ss.Context, stack: ExitStack) -> _Input:
    def parquet(name: str, where: str) -> _Input:
        table = ss.open(where, union_by_name=True, context=context)
        return _typed(name, stack.enter_context(table.scan(ordered=True).to_batches()))

    if path != "-" and (os.path.isdir(path) or not os.path.exists(path)):
        return parquet(path, path)
    source = Source(path, stack)
    with open(source.path, "rb") as file:
        start = file.read(64)
    if is_parquet(start) and not _is_named_as_text(path):
        return parquet(source.name, source.path)
    if is_arrow(start):
        arrow = stack.enter_context(open(source.path, "rb"))  # noqa: SIM115
        return _typed(source.name, read_arrow(arrow, source.name))
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise ss.FileError(f"{source.name}: this is a workbook or an archive; save it as CSV")
    if start.startswith(b"SQLite format 3\0") or start[8:12] + start[13:16] == b"DUCK\0\0\0":
        raise ss.FileError(
            f"{source.name}: this is a database or a lake's catalog, and not a file of rows"
        )
    if {".parquet", ".arrow", ".arrows", ".feather"}.intersection(source.suffixes[-1:]):
        raise ss.FileError(f"{path}: it is not the Parquet or Arrow file that its name promises")
    text, names = texts.add(source)
    return _Input(source.name, names, functools.partial(texts.batches, text))


def _joined(inputs: list[_Input], of_texts: pa.Schema) -> list["pa.Field[Any]"]:
    """Every column of every file, in a type that holds all of its values."""
    fields: dict[str, Any] = dict.fromkeys(folded(name) for i in inputs for name in i.columns)
    typed = [(each.name, field) for each in inputs for field in each.schema or []]
    for name, field in [*typed, *((None, field) for field in of_texts)]:
        first = fields[folded(field.name)]
        if first is not None and first != field:
            # Arrow joins a dictionary only with another, and may give it too narrow an index.
            plain = [with_leaves(f.with_name(first.name), decoded) for f in (first, field)]
            schemas = [pa.schema([each]) for each in plain]
            try:
                field = pa.unify_schemas(schemas, promote_options="permissive").field(0)
            except pa.ArrowException:
                if name is not None:
                    raise ss.SchemaError(
                        f'{name}: its column "{field.name}" is {field.type}, '
                        f"and in an earlier file {first.type}"
                    ) from None
                field = plain[0].with_nullable(True)  # Text can be read as any type.
        fields[folded(field.name)] = field
    for each in inputs:
        for key in fields.keys() - map(folded, each.columns):
            fields[key] = fields[key].with_nullable(True)
    return list(fields.values())


def _typed_if_new(field: Any, known: Any) -> Any:
    """A new column or struct field without any value is text."""
    kind = field.type
    if known is None:
        return with_leaves(field, lambda leaf: pa.string() if leaf == pa.null() else leaf)
    if pa.types.is_struct(kind) and pa.types.is_struct(known):
        types = {folded(each.name): each.type for each in known}
        return field.with_type(pa.struct(_typed_if_new(f, types.get(folded(f.name))) for f in kind))
    if pa.types.is_list(kind) and pa.types.is_list(known):
        return field.with_type(pa.list_(_typed_if_new(kind.value_field, known.value_type)))
    return field


def read_files(
    paths: list[str],
    options: TextOptions,
    table: pa.Schema | None,
    context: ss.Context,
    stack: ExitStack,
    *,
    same_columns: bool,
    adds_columns: bool,
) -> pa.RecordBatchReader:
    """`table` has the columns that the rows are meant for, if there is a table yet."""
    if paths.count("-") > 1:
        raise ss.ArgumentError("standard input can be given only once")
    texts = TextFiles(options, table, adds_columns)
    inputs = [_open(path, texts, context, stack) for given in paths for path in _expanded(given)]
    fields = _joined(inputs, texts.schema())
    for each in inputs if same_columns else ():
        if 0 < len(each.columns) < len(fields):
            raise ss.SchemaError(
                f"{each.name}: it lacks a column that another file has, which a merge would make "
                "null; merge them one at a time"
            )
    if table is None and all(field.type == pa.null() for field in fields):
        raise ss.SchemaError(
            f"{inputs[0].name}: it has no values that could give a new table its types; "
            "make the table with 'skipstone create-table'"
        )
    if table is None or adds_columns:
        known = {folded(field.name): field.type for field in table or []}
        fields = [_typed_if_new(field, known.get(folded(field.name))) for field in fields]
    schema = pa.schema(fields or table or [])
    batches = (batch for each in inputs for batch in each.read(schema))
    return pa.RecordBatchReader.from_batches(schema, batches)
