"""Tables seen as a property graph, and read-only openCypher on it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Literal, Never, TypeAlias

import pyarrow as pa

from . import _arguments, _core, _filter, _other_words, _text
from .context import Context, or_default
from .gather import Lookup
from .graph_reports import GraphPlan, GraphProfile, GraphStep, GraphTableInfo
from .reports import Stats
from .scan import Scan
from .table import Table

if TYPE_CHECKING:
    from ._core import _Filter

_Mode: TypeAlias = Literal["lazy", "memory"]
_Params: TypeAlias = Mapping[str, Any] | None


@dataclass(frozen=True)
class Nodes:
    """The nodes with one label: one for each row of a table, a scan or an Arrow table.

    `key` is a column of integers or strings, all different. With `distinct`, there is instead a
    node for each distinct value in those columns, and `key` names its only property.
    """

    label: str
    source: Table | Scan | pa.Table
    _: KW_ONLY
    key: str = "id"
    distinct: str | Sequence[str] = ()


@dataclass(frozen=True)
class Relationships:
    """The relationships of one type between two labels: one for each row of `source`.

    The columns `src` and `dst` hold the keys of the nodes that each leaves and enters.
    """

    type: str
    source: Table | Scan | pa.Table
    from_label: str
    to_label: str
    _: KW_ONLY
    src: str = "src"
    dst: str = "dst"


def _declared(name: str, given: Iterable[Any], kind: type) -> list[Any]:
    listed = list(given) if isinstance(given, Iterable) else [None]
    if not all(isinstance(each, kind) for each in listed):
        raise _arguments.refuse(name, f"a list of skipstone.{kind.__name__}", given)
    return listed


def _encode(declaration: Nodes | Relationships) -> tuple[Any, list[bytes]]:
    fields = dict(vars(declaration))
    source, distinct = fields.pop("source"), fields.pop("distinct", ())
    names = [_arguments.text(name, value) for name, value in fields.items()]
    if not isinstance(distinct, Sequence):
        raise _arguments.refuse("distinct", "a column's name, or a list of them", distinct)
    for column in [distinct] if isinstance(distinct, str) else distinct:
        names.append(_arguments.text("distinct", column))
    if isinstance(source, Table | Scan):
        return source._core, names
    if not hasattr(source, "__arrow_c_stream__"):
        wanted = "a table such as ss.open(path), a Scan, an Arrow table or a data frame"
        raise _arguments.refuse("source", wanted, source)
    return source, names


class _Untyped(str):
    """A parameter from the command line, which takes the type of what it is compared with."""


def _request(
    cypher: str, params: _Params, lookup: Lookup
) -> "tuple[_Filter, _core.Lookup, list[bytes]]":
    if not isinstance(cypher, str):
        raise _arguments.refuse("the query", "a string", cypher)
    encoded = _filter.encode(cypher, params, maps=True)
    untyped = [name for name, value in (params or {}).items() if isinstance(value, _Untyped)]
    names = [_arguments.text("a parameter's name", name) for name in untyped]
    return encoded, _arguments.choice("lookup", lookup, _core.Lookup), names


class Graph(_other_words.Advising):
    """Nodes and relationships, pinned as their tables are now. Making it reads nothing.

    Each table is loaded when a query first needs it, and then counts against the memory budget for
    as long as the graph lives. Safe to share between threads and to use in a forked child.

    Args:
        nodes: One declaration for each label.
        relationships: One for each type and pair of labels.
        mode: "lazy" holds only keys and adjacency, and each query reads the properties that it
            needs. "memory" loads the properties too.
        wide_ids: Store ids in 64 bits even where 32 would do. It changes no answer.
        context: The threads, budget and caches to use. Default: those of the first table or scan.
    """

    _ADVICE = _other_words.GRAPH

    def __init__(
        self,
        nodes: Iterable[Nodes],
        relationships: Iterable[Relationships] = (),
        *,
        mode: _Mode = "lazy",
        wide_ids: bool = False,
        context: Context | None = None,
    ) -> None:
        nodes = _declared("nodes", nodes, Nodes)
        relationships = _declared("relationships", relationships, Relationships)
        declarations: list[Nodes | Relationships] = [*nodes, *relationships]
        sources = [each.source for each in declarations]
        if context is None:
            context = next((s._context for s in sources if isinstance(s, Table | Scan)), None)
        self._context = or_default(context)
        self._core = _core.Graph.make(
            list(map(_encode, nodes)),
            list(map(_encode, relationships)),
            _arguments.choice("mode", mode, _core.GraphMode),
            self._context._core,
            _arguments.flag("wide_ids", wide_ids),
        )
        self._names = [each.label for each in nodes] + [each.type for each in relationships]

    @staticmethod
    def load(
        path: str | os.PathLike[str],
        *,
        mode: _Mode = "lazy",
        wide_ids: bool = False,
        context: Context | None = None,
    ) -> "Graph":
        """The graph that a JSON file declares. docs/reference/graphs.md describes the file."""
        return Graph._load(path, mode, wide_ids, or_default(context))[0]

    @staticmethod
    def _load(
        path: str | os.PathLike[str], mode: _Mode, wide_ids: bool, context: Context
    ) -> "tuple[Graph, list[Table], str]":
        """With the tables that the file names, and its lake's address or an empty string."""
        graph = Graph.__new__(Graph)
        graph._context = context
        graph._core, graph._names, tables, lake_address = _core.Graph.load(
            _arguments.path("path", path),
            _arguments.choice("mode", mode, _core.GraphMode),
            context._core,
            _arguments.flag("wide_ids", wide_ids),
        )
        return graph, [Table(table, context) for table in tables], lake_address

    @property
    def context(self) -> Context:
        """The threads, memory budget and caches that its queries use."""
        return self._context

    def query(
        self, cypher: str, *, params: _Params = None, lookup: Lookup = "auto", **unknown: Never
    ) -> pa.Table:
        """Runs a read-only openCypher query.

        Args:
            cypher: Its text, in which no clause may write.
            params: The value of each `$name`; after IN, a list, set or array of values.
            lookup: How hops read properties from files: "take" them, "scan" each table once, or
                whichever is cheaper.
        """
        _other_words.refuse_options("query", unknown)
        return self._core.query(*_request(cypher, params, lookup))

    def profile(
        self, cypher: str, *, params: _Params = None, lookup: Lookup = "auto"
    ) -> GraphProfile:
        """Runs a query, and tells each step's rows and whether it took or scanned. Print it."""
        result, steps, stats = self._core.profile(*_request(cypher, params, lookup))
        return GraphProfile([GraphStep(**step) for step in steps], result, Stats(**stats))

    def explain(self, cypher: str, *, params: _Params = None, lookup: Lookup = "auto") -> GraphPlan:
        """Forecasts the same without running the query, though it loads its tables. Print it."""
        steps = self._core.explain(*_request(cypher, params, lookup))
        return GraphPlan([GraphStep(**step) for step in steps])

    def info(self) -> list[GraphTableInfo]:
        """Loads every table, and tells its rows, its memory and the ends that match no node."""
        return [GraphTableInfo(**table) for table in self._core.info()]

    def save_index(self) -> None:
        """Stores the keys and adjacency of the tables that are in files, beside their indexes.

        Graphs in lazy mode then map those into memory instead of reading the tables, for as long
        as they hold. Call it again after the tables have changed.
        """
        self._core.save_index()

    def __repr__(self) -> str:
        return f"<skipstone.Graph of {_text.printable(', '.join(self._names))}>"
