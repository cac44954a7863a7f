"""Errors that answer a word from DuckDB, Polars, pandas, Lance or Spark with ours."""

import difflib
from collections.abc import Mapping
from typing import TYPE_CHECKING, ClassVar

from .errors import ArgumentError


def _by_word(advice: Mapping[str, str]) -> dict[str, str]:
    return {word: ours for words, ours in advice.items() for word in words.split()}


_OF_QUERIES = {
    "filter where query sql": 'table.scan(where="...")',
    "select project": "table.scan(columns=[...])",
    "with_columns withColumn assign": 'table.scan(columns={"name": "SQL"})',
    "sort sort_by sort_values order order_by orderBy": 'table.scan(order_by="...")',
    "limit": "table.scan(limit=n)",
    "group_by groupby groupBy agg": "scan.aggregate({...}, group_by=[...])",
    "collect to_table arrow fetchall fetch_arrow_table read": "to_arrow()",
    "df fetchdf to_df toPandas": "to_pandas()",
    "pl lazy": "to_polars()",
    "dtypes": "schema",
    "to_numpy": "ss.to_numpy(scan)",
    "to_pylist to_dicts": "to_arrow().to_pylist()",
    "tail": 'table.scan(order_by="... DESC", limit=n)',
    "sample": "next(iter(table.loader(batch_size=n)))",
    "search": 'table.scan(order_by="array_distance(column, $q)", limit=k)',
}
TABLE = _by_word(
    _OF_QUERIES
    | {
        "scanner": "scan()",
        "count_rows num_rows height shape": "len(table) or count(where)",
        "column_names names": "columns",
        "show first": "head()",
        "describe": "info()",
        "to_batches iter_batches to_reader": "scan().to_batches()",
        "aggregate": "scan().aggregate()",
        "explain": "scan().explain()",
        "insert add write": "append()",
        "upsert merge_insert": "merge()",
        "optimize": "compact()",
        "vacuum cleanup_old_versions expire": "lake.expire()",
        "version": "snapshot_id",
        "versions history": "lake.snapshots()",
        "create_scalar_index": "create_index()",
    }
)
SCAN = _by_word(
    _OF_QUERIES
    | {
        "count_rows num_rows height shape": "count()",
        "columns column_names names": "schema.names",
        "head show first": "table.scan(limit=n).to_arrow()",
        "iter_batches to_reader fetch_record_batch": "to_batches()",
        "explain_plan": "explain()",
        "loader": "table.loader(columns, where)",
    }
)
LAKE = _by_word(
    {
        "open_table load_table get_table": "table(name)",
        "table_names list_tables": "tables()",
        "sql execute query": "table(name).scan(...), or table(name).to_duckdb() for joins",
        "history versions": "snapshots()",
        "vacuum": "expire()",
        **{call: f"table(name).{call}()" for call in ("compact", "health", "purge", "restore")},
    }
)
GRAPH = _by_word({"execute run cypher sql": "query()"})
MODULE = _by_word(
    {
        "read_parquet scan_parquet read_table dataset scan_delta scan_iceberg": "ss.open(path)",
        "connect attach": "ss.Lake(address)",
        "write_dataset write_table": "ss.Lake(address, create=True).create_table(name, data)",
        "read_csv scan_csv read_json": "the command `skipstone load`, which makes a table of it",
        "col": "SQL text, as in table.scan(\"level = 'error'\")",
    }
)

_OPTIONS = _by_word(
    {
        "filter filters predicate condition row_filter": "scan(where=...)",
        "select projection fields selected_fields usecols cols": "columns=",
        "n n_rows nrows num_rows": "scan(limit=...)",
        "sort sort_by order orderby": "scan(order_by=...)",
        "parameters": "params=",
        "batch_size": "scan().to_batches(batch_size=...)",
        "with_row_id": 'columns=["rowid", "*"]',
        "nearest": 'scan(order_by="array_distance(column, $q)", limit=k)',
        "version snapshot snapshot_id as_of asof": (
            "open(path, version=...) or lake.table(name, snapshot=...)"
        ),
    }
)
# Where a call has an answer of its own.
_OPTIONS_OF = {
    "aggregate": {
        "order_by": "sorted=True to sort by the keys, or the result's sort_by()",
        "by": "group_by=",
        "params": "scan(params=...)",
    },
    "append": {"mode": "overwrite() to replace rows, or merge() to upsert"},
    "create_index": {"index_type": 'kind="zonemap" or kind="bloom"'},
    "create_table": {
        "mode": "overwrite() or append() on a table that exists",
        **_by_word({"exist_ok if_not_exists": "`name in lake`, or a commit_id="}),
    },
    "loader": {
        "filter": "where=",
        "drop_last": "the loader without it, since all ranks get equally many batches",
        "num_workers": "torch's DataLoader(loader, batch_size=None, num_workers=n)",
    },
}


class _UnknownOption(ArgumentError, TypeError):
    """Python's own error for an unknown keyword is a TypeError."""


def refuse_options(call: str, unknown: Mapping[str, object]) -> None:
    """For the `**unknown` of a function, which a type checker keeps empty by the type Never."""
    for word in unknown:
        ours = _OPTIONS_OF.get(call, {}).get(word) or _OPTIONS.get(word)
        if call == "query" and word != "parameters":  # Neo4j's driver takes each as a keyword.
            ours = f"params={{{word!r}: ...}}"
        advice = f"; use {ours}" if ours else ""
        raise _UnknownOption(f"{call}() got an unexpected keyword argument {word!r}{advice}")


class Advising:
    """Adds advice to the AttributeError for a missing member, so `hasattr()` is still false."""

    _ADVICE: ClassVar[Mapping[str, str]]

    # A type checker that saw this would accept every name.
    if not TYPE_CHECKING:

        def __getattr__(self, name):
            # It looks only at the class: pickle asks before the object has any state.
            kind = type(self)
            message = f"{kind.__name__!r} object has no attribute {name!r}"
            if name in kind._ADVICE:
                message += f"; use {kind._ADVICE[name]}"
            elif not name.startswith("_"):
                public = [each for each in dir(kind) if not each.startswith("_")]
                for near in difflib.get_close_matches(name, public, n=1, cutoff=0.8):
                    message += f"; did you mean {near}?"
            raise AttributeError(message)
