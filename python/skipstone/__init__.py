"""Skipstone reads only what a query needs from your tables, and never loses a row.

import skipstone as ss

table = ss.open("events/")
table.scan(where="level = 'error'", columns=["rowid", "message"]).to_arrow()
table.take([7, 3, 7])
"""

import typing as _typing

from . import _other_words
from .c_library import get_include, get_library_dir
from .context import Context, default_context
from .errors import (
    ArgumentError,
    CancelledError,
    CatalogError,
    ConflictError,
    Error,
    FileError,
    FilterError,
    MissingExtraError,
    QueryError,
    RowIdError,
    SchemaError,
    SkipstoneWarning,
    SnapshotExpired,
)
from .expressions import sql
from .gather import Gather, GatherReport
from .graph import Graph, Nodes, Relationships
from .graph_reports import GraphPlan, GraphProfile, GraphStep, GraphTableInfo
from .lake import Lake
from .loader import Loader
from .matrices import to_numpy
from .reports import (
    ExpireResult,
    ExplainLevel,
    Explanation,
    IndexCoverage,
    IndexInfo,
    Lie,
    Progress,
    Stats,
    StripRun,
    TableInfo,
    TaskPiece,
    Verification,
    WriteResult,
)
from .run import Run
from .scan import Scan
from .shards import Shard, Shards, TaskGroup, align
from .table import Table, open
from .task import Task
from .upkeep_reports import HealthFinding, PurgeResult, TableHealth

__version__ = "0.1.0"

__all__ = [
    "ArgumentError",
    "CancelledError",
    "CatalogError",
    "ConflictError",
    "Context",
    "Error",
    "ExpireResult",
    "ExplainLevel",
    "Explanation",
    "FileError",
    "FilterError",
    "Gather",
    "GatherReport",
    "Graph",
    "GraphPlan",
    "GraphProfile",
    "GraphStep",
    "GraphTableInfo",
    "HealthFinding",
    "IndexCoverage",
    "IndexInfo",
    "Lake",
    "Lie",
    "Loader",
    "MissingExtraError",
    "Nodes",
    "Progress",
    "PurgeResult",
    "QueryError",
    "Relationships",
    "RowIdError",
    "Run",
    "Scan",
    "SchemaError",
    "Shard",
    "Shards",
    "SkipstoneWarning",
    "SnapshotExpired",
    "Stats",
    "StripRun",
    "Table",
    "TableHealth",
    "TableInfo",
    "Task",
    "TaskGroup",
    "TaskPiece",
    "Verification",
    "WriteResult",
    "align",
    "default_context",
    "get_include",
    "get_library_dir",
    "open",
    "sql",
    "to_numpy",
]

# A type checker that saw this would accept every name.
if not _typing.TYPE_CHECKING:

    def __getattr__(name):
        ours = _other_words.MODULE.get(name)
        advice = f"; use {ours}" if ours else ""
        raise AttributeError(f"module 'skipstone' has no attribute {name!r}{advice}")
