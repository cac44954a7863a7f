"""Moves a catalog between DuckLake 1.0 and 1.1.

The DuckDB that the tests have knows only 1.0. So it makes a lake, the steps of DuckLake's migration
take that to 1.1 for Skipstone, and undoing them lets DuckDB judge what Skipstone wrote.
"""

import contextlib

_NEW_COLUMNS = [
    ("schema", "parent_schema_id", "BIGINT"),
    ("data_file", "row_group_count", "BIGINT"),
    ("delete_file", "row_group_count", "BIGINT"),
    ("file_column_stats", "min_is_exact", "BOOLEAN"),
    ("file_column_stats", "max_is_exact", "BOOLEAN"),
    ("table_column_stats", "min_is_exact", "BOOLEAN"),
    ("table_column_stats", "max_is_exact", "BOOLEAN"),
]
_RENAMED = ["row_id", "begin_snapshot", "end_snapshot"]


def in_catalog(lake, *statements):
    """Runs statements in a catalog of any kind, and gives the rows of the last."""
    if lake.address.startswith("ducklake:sqlite:"):
        return [lake.edit(statement) for statement in statements][-1]
    lake.release()
    lake.duckdb.execute(f"ATTACH '{lake.address.removeprefix('ducklake:')}' AS raw; USE raw")
    try:
        return [lake.duckdb.execute(statement).fetchall() for statement in statements][-1]
    finally:
        lake.duckdb.execute("USE memory; DETACH raw")


def inlined_tables(lake):
    found = in_catalog(
        lake, "SELECT table_name FROM ducklake_inlined_data_tables ORDER BY schema_version"
    )
    return [name for (name,) in found]


def _renames(lake, old, new):
    return [
        f"ALTER TABLE {table} RENAME COLUMN {old}{column} TO {new}{column}"
        for table in inlined_tables(lake)
        for column in _RENAMED
    ]


def upgrade(lake):
    in_catalog(
        lake,
        *(f"ALTER TABLE ducklake_{t} ADD COLUMN {name} {kind}" for t, name, kind in _NEW_COLUMNS),
        *_renames(lake, "", "_ducklake_"),
        "CREATE TABLE ducklake_view_column_tag (view_id BIGINT, column_name VARCHAR, "
        'begin_snapshot BIGINT, end_snapshot BIGINT, "key" VARCHAR, "value" VARCHAR)',
        """UPDATE ducklake_metadata SET "value" = '1.1' WHERE "key" = 'version'""",
    )


@contextlib.contextmanager
def upgraded(lake):
    upgrade(lake)
    yield
    in_catalog(
        lake,
        *(f"ALTER TABLE ducklake_{table} DROP COLUMN {name}" for table, name, _ in _NEW_COLUMNS),
        *_renames(lake, "_ducklake_", ""),
        "DROP TABLE ducklake_view_column_tag",
        """UPDATE ducklake_metadata SET "value" = '1.0' WHERE "key" = 'version'""",
    )
