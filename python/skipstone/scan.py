"""A filtered read of a table."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Never

import pyarrow as pa

from . import _arguments, _arrow, _core, _extras, _html, _other_words, _text
from ._progress import ProgressBar
from .context import Context
from .expressions import encode_columns
from .reports import ExplainLevel, Explanation, IndexCoverage, Lie, StripRun, Verification
from .run import Run, SizedRun
from .task import Task

if TYPE_CHECKING:
    import polars
    from duckdb import DuckDBPyConnection, DuckDBPyRelation


class Scan(_other_words.Advising):
    """A checked query, from `Table.scan()`. Each method runs it anew, and threads may share it.

    It is also an Arrow stream, so `pyarrow.table(scan)`, DuckDB and Polars read it directly.
    Iterating over it gives record batches. `progress=True` shows a bar while a call is slow.
    """

    _ADVICE = _other_words.SCAN

    def __init__(self, core: _core.Scan, context: Context) -> None:
        self._core = core
        self._context = context

    @property
    def schema(self) -> pa.Schema:
        """The columns of the result."""
        return _arrow.import_schema(self._core.schema())

    def to_arrow(self, *, progress: bool = False) -> pa.Table:
        """All matching rows. The memory budget does not limit the result."""
        if not _arguments.flag("progress", progress):
            return self._core.to_arrow()
        with self.to_batches() as run, ProgressBar("reading", run):
            return run.read_all()

    def to_pandas(self, *, progress: bool = False) -> Any:
        """All matching rows as a pandas DataFrame. Integers with nulls get a nullable dtype."""
        _extras.require("pandas", "pandas")
        from ._hosts.pandas import data_frame

        return data_frame(self.to_arrow(progress=progress))

    def to_polars(self, *, progress: bool = False) -> "polars.DataFrame":
        """All matching rows as a Polars DataFrame. `Table.to_polars()` is the lazy one."""
        _extras.require("polars", "polars")
        from ._hosts.polars import data_frame

        return data_frame(self.to_arrow(progress=progress))

    def to_duckdb(self, connection: "DuckDBPyConnection | None" = None) -> "DuckDBPyRelation":
        """A lazy relation, each query of which runs the whole scan.

        `Table.to_duckdb()` also pushes DuckDB's filters down. `connection` is as there.
        """
        _extras.require("duckdb", "duckdb")
        from ._hosts.duckdb import or_default

        return or_default(connection).from_arrow(self)

    def to_batches(self, *, batch_size: int | None = None) -> Run:
        """A run that streams the matching rows. It reads nothing until a batch is asked for.

        With `batch_size`, every batch but the last has that many rows.
        """
        if batch_size is None:
            return Run(self._core.to_batches())
        rows = _arguments.integer("batch_size", batch_size, least=1)
        return SizedRun(self._core.to_batches(), rows)

    def count(self, *, progress: bool = False) -> int:
        """How many rows match. Reads no data page of a zone that is proven to match fully."""
        if not _arguments.flag("progress", progress):
            return self._core.count()
        with self.to_counts() as run, ProgressBar("counting", run):
            return sum(batch.num_rows for batch in run)

    def to_counts(self) -> Run:
        """The run behind `count()`: batches without columns, whose lengths add up to the count."""
        return Run(self._core.to_counts())

    def aggregate(
        self,
        aggregates: Mapping[str, str],
        *,
        group_by: str | Iterable[str | Mapping[str, str]] | Mapping[str, str] | None = None,
        sorted: bool = False,
        **unknown: Never,
    ) -> pa.Table:
        """The keys and then the aggregates, for each group of the scan's rows.

        Expressions see the scan's parameters, its computed columns and the table's columns.

        Args:
            aggregates: Names, each with SQL over `count`, `sum`, `avg`, `min` and `max`, as in
                {"n": "count(*)", "users": "count(DISTINCT user)"}.
            group_by: Columns, or names with SQL. Without any, the result has one row.
            sorted: Sort the groups by their keys. Otherwise their order is unspecified.
        """
        _other_words.refuse_options("aggregate", unknown)
        if not isinstance(aggregates, Mapping):
            raise _arguments.refuse("aggregates", 'a dict such as {"n": "count(*)"}', aggregates)
        names, keys = encode_columns([group_by] if isinstance(group_by, str) else group_by)
        if not all(sql for _, sql in keys):
            raise _arguments.refuse("group_by", "columns, or names with SQL", group_by)
        keys = [[name, b""] for name in names or []] + keys
        _, values = encode_columns(aggregates)
        return self._core.aggregate(values, keys, _arguments.flag("sorted", sorted))

    def explain(self) -> Explanation:
        """What each level of evidence skips. Reads no data page. Print the result."""
        fields = self._core.explain()
        fields["levels"] = [ExplainLevel(**level) for level in fields["levels"]]
        fields["coverage"] = [IndexCoverage(**item) for item in fields["coverage"]]
        fields["strip"] = [StripRun(**run) for run in fields["strip"]]
        return Explanation(**fields)

    def verify(self) -> Verification:
        """Reads every row, and names each zone whose evidence contradicts its rows."""
        fields = self._core.verify()
        fields["lies"] = [Lie(**lie) for lie in fields["lies"]]
        return Verification(**fields)

    def plan(self, *, task_bytes: int | str | None = None) -> list[Task]:
        """Tasks of about `task_bytes` each (default "128MiB"), in a repeatable order.

        Under a limit each task returns at most that many rows. Unless every task's `num_rows` is
        known, the caller must cut the total.
        """
        target = _arguments.task_bytes(task_bytes)
        return [Task(task, self._context) for task in self._core.plan(target)]

    def __iter__(self) -> Run:
        return self.to_batches()

    def __arrow_c_schema__(self) -> Any:
        return self._core.schema()

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        """A new run, which reads nothing until a batch is asked for."""
        stream = self._core.to_stream()
        if requested_schema is None:
            return stream
        return _arrow.import_stream(stream).__arrow_c_stream__(requested_schema)

    def __repr__(self) -> str:
        return f"<skipstone.Scan: {_text.column_list(self.schema)}>"

    def _repr_html_(self) -> str:
        hint = "to_arrow() or to_pandas() runs it, and explain() shows what it would skip."
        return _html.columns(
            "Scan", f"of {_text.counted(len(self.schema), 'column')}", self.schema, hint
        )
