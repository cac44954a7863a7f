"""The files that `load` is given, as one stream of rows."""

import os
from collections.abc import Iterator
from pathlib import PurePath

import pyarrow as pa

import skipstone as ss

from .text_files import TextFile, TextOptions

_JSON = {".json", ".jsonl", ".ndjson"}


def _open(
    path: str, text: TextOptions, table: pa.Schema | None, context: ss.Context
) -> pa.RecordBatchReader:
    start = b"PAR1"  # A folder or a glob holds Parquet.
    if os.path.isfile(path):
        with open(path, "rb") as file:
            start = file.read(64)
    suffixes = {suffix.lower() for suffix in PurePath(path).suffixes}
    if start.startswith(b"PAR") and start[3:4] in b"1E" and not suffixes & {".csv", ".tsv"}:
        run = ss.open(path, union_by_name=True, context=context).scan(ordered=True).to_batches()
        return pa.RecordBatchReader.from_batches(run.schema, run)
    if start.startswith(b"ARROW1"):
        stored = pa.ipc.open_file(pa.OSFile(path, "r"))
        batches = map(stored.get_batch, range(stored.num_record_batches))
        return pa.RecordBatchReader.from_batches(stored.schema, map(_checked, batches))
    if start.startswith(b"\xff\xff\xff\xff"):
        stream = pa.ipc.open_stream(pa.OSFile(path, "r"))
        return pa.RecordBatchReader.from_batches(stream.schema, map(_checked, stream))
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise ss.FileError(f"{path}: this is a workbook or an archive; save it as CSV")
    if suffixes & {".parquet", ".arrow", ".arrows", ".feather"}:
        raise ss.FileError(f"{path}: it is not the Parquet or Arrow file that its name promises")
    is_json = bool(suffixes & _JSON) or (not suffixes and start.lstrip()[:1] in (b"{", b"["))
    return TextFile(path, text, table).rows(is_json=is_json)


def _checked(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Arrow's reader trusts a file's offsets."""
    batch.validate(full=True)
    return batch


def read_files(
    paths: list[str], text: TextOptions, table: pa.Schema | None, context: ss.Context
) -> pa.RecordBatchReader:
    """`table` has the columns that the rows are meant for, if there is a table yet."""
    readers = [_open(path, text, table, context) for path in paths]
    schema = readers[0].schema
    for path, reader in zip(paths[1:], readers[1:], strict=True):
        try:
            if sorted(reader.schema.names) != sorted(schema.names):
                raise ValueError(f"it has {', '.join(reader.schema.names)}")
            schema = pa.unify_schemas([schema, reader.schema], promote_options="permissive")
        except (pa.ArrowException, ValueError) as error:
            raise ss.SchemaError(
                f"{path}: its columns differ from those of {paths[0]}: {error}"
            ) from None
    if table is None and pa.null() in schema.types:
        if set(schema.types) == {pa.null()}:
            raise ss.SchemaError(
                f"{paths[0]}: it has no values that could give a new table its types; "
                "make the table with 'skipstone create-table'"
            )
        schema = pa.schema(f.with_type(pa.string()) if f.type == pa.null() else f for f in schema)
    if len(readers) == 1 and schema == readers[0].schema:
        return readers[0]

    def batches() -> Iterator[pa.RecordBatch]:
        for path, reader in zip(paths, readers, strict=True):
            for batch in reader:
                try:
                    yield batch.select(schema.names).cast(schema)
                except pa.ArrowException as error:
                    raise ss.SchemaError(f"{path}: {error}") from None

    return pa.RecordBatchReader.from_batches(schema, batches())
