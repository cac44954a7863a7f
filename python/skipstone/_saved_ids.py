"""Row ids that come in a table, whose metadata may say which listing they belong to."""

from typing import Any

import pyarrow as pa

from ._arrow import as_table
from .errors import ArgumentError

LISTING_KEY = b"skipstone.listing_id"


def listing_of(field: "pa.Field[Any]") -> str | None:
    """The `Table.listing_id` that a scan left on a column of row ids."""
    saved = (field.metadata or {}).get(LISTING_KEY)
    return None if saved is None else saved.decode(errors="replace")


def unwrap(row_ids: Any) -> tuple[Any, str | None]:
    """The ids themselves, and their listing's id if they carry it."""
    if isinstance(schema := getattr(row_ids, "schema", None), pa.Schema):
        _id_column(schema)  # Before a scan is run in vain.
    table = as_table(row_ids)
    if table is None:
        return row_ids, None
    position = _id_column(table.schema)
    return table.column(position), listing_of(table.schema.field(position))


def _id_column(schema: pa.Schema) -> int:
    # A scan calls the ids `_rowid` where a real column is called `rowid`.
    for name in ("_rowid", "rowid"):
        if name in schema.names:
            return schema.names.index(name)
    if len(schema) == 1 and listing_of(schema.field(0)) is not None:
        return 0
    raise ArgumentError("a table of row ids must have a rowid column")
