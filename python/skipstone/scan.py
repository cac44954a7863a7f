"""A filtered read of a table."""

from collections.abc import Iterable, Mapping
from typing import Any

import pyarrow as pa

from . import _arguments, _arrow, _core, _text
from .context import Context
from .expressions import encode_columns
from .reports import ExplainLevel, Explanation, IndexCoverage, Lie, StripRun, Verification
from .run import Run
from .task import Task


class Scan:
    """A checked query, from `Table.scan()`. Each method runs it anew, and threads may share it.

    It is also an Arrow stream, so `pyarrow.table(scan)`, DuckDB and Polars read it directly.
    """

    def __init__(self, core: _core.Scan, context: Context) -> None:
        self._core = core
        self._context = context

    @property
    def schema(self) -> pa.Schema:
        """The columns of the result."""
        return _arrow.import_schema(self._core.schema())

    def to_arrow(self) -> pa.Table:
        """All matching rows. The memory budget does not limit the result."""
        return self._core.to_arrow()

    def to_batches(self) -> Run:
        """A run that streams the matching rows. It reads nothing until a batch is asked for."""
        return Run(self._core.to_batches())

    def count(self) -> int:
        """How many rows match. Reads no data page of a zone that is proven to match fully."""
        return self._core.count()

    def to_counts(self) -> Run:
        """The run behind `count()`: batches without columns, whose lengths add up to the count."""
        return Run(self._core.to_counts())

    def aggregate(
        self,
        aggregates: Mapping[str, str],
        *,
        group_by: str | Iterable[str] | Mapping[str, str] | None = None,
        sorted: bool = False,
    ) -> pa.Table:
        """The keys and then the aggregates, for each group of the scan's rows.

        Expressions see the scan's parameters, its computed columns and the table's columns.

        Args:
            aggregates: Names, each with SQL over `count`, `sum`, `avg`, `min` and `max`, as in
                {"n": "count(*)", "users": "count(DISTINCT user)"}.
            group_by: Columns, or names with SQL. Without any, the result has one row.
            sorted: Sort the groups by their keys. Otherwise their order is unspecified.
        """
        if not isinstance(aggregates, Mapping):
            raise _arguments.refuse("aggregates", 'a dict such as {"n": "count(*)"}', aggregates)
        names, keys = encode_columns([group_by] if isinstance(group_by, str) else group_by)
        if not all(sql for _, sql in keys):
            raise _arguments.refuse("group_by", "columns, or names with SQL", group_by)
        keys += [[name, b""] for name in names or []]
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
        target = None if task_bytes is None else _arguments.byte_count("task_bytes", task_bytes)
        return [Task(task, self._context) for task in self._core.plan(target)]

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
