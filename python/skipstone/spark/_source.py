"""The Python data source. Spark pickles its objects from one process to the next."""

from collections.abc import Iterable, Iterator, MutableMapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
from pyspark.sql import SparkSession
from pyspark.sql.datasource import DataSource, DataSourceReader, Filter, InputPartition
from pyspark.sql.types import StructType

from .. import _core, _filter
from .._expr import call
from .._hosts.source import Source, conform, scan_with
from ..context import or_default
from ..table import Table
from ..task import Task
from . import _filters, _tasks, _types
from ._options import Options


def register(spark: SparkSession) -> None:
    """Makes `spark.read.format("skipstone")` work in this session."""
    spark.dataSource.register(SkipstoneDataSource)


class SkipstoneDataSource(DataSource):
    """The format "skipstone". Each `load()` sees one listing, or one snapshot, from then on."""

    def __init__(self, options: MutableMapping[str, str]) -> None:
        super().__init__(options)
        self._options = Options(options)
        table = self._options.open()
        table.scan(self._options.where, columns=[])
        self._pickled_table = table._core.serialize()

    @classmethod
    def name(cls) -> str:
        """What `format()` takes."""
        return "skipstone"

    def schema(self) -> StructType:
        """For Spark: the columns, unless the user gives a schema."""
        return _types.spark_schema(_source(self._table(), self._options.columns).schema)

    def reader(self, schema: StructType) -> DataSourceReader:
        """For Spark, which calls this once on each copy of the data source."""
        table = self._table()
        everything = self._options.columns is None and schema.names == table.schema.names
        source = _source(table, None if everything else schema.names)
        # This copy goes to every executor, and none of them needs the list of files.
        del self._pickled_table
        # Spark refuses a reader that has `pushFilters` unless the session allows it.
        kind = _PushdownReader if self._options.pushdown else _Reader
        return kind(source, schema, self._options)

    def _table(self) -> Table:
        context = or_default(None, self._options.storage)
        return Table(_core.Table.deserialize(self._pickled_table, context._core), context)


def _source(table: Table, columns: list[str] | None) -> Source:
    return Source(table, columns, _core.Host.spark)


@dataclass
class _Partition(InputPartition):
    task: Task


class _Reader(DataSourceReader):
    def __init__(self, source: Source, schema: StructType, options: Options) -> None:
        self._source = source
        self._schema = schema
        self._options = options
        self._pushed: list[Filter] = []

    def __getstate__(self) -> dict[str, Any]:
        """What `read()` needs."""
        return {"_schema": self._schema, "_options": self._options}

    def partitions(self) -> list[InputPartition]:
        options, source = self._options, self._source
        sql, params, pushed = _filter.encode(options.where, None)
        # A limit comes before the query's own filters.
        if self._pushed and options.limit is None:
            tests = call("and", *(_filters.translate(test, source.schema) for test in self._pushed))
            pushed, _ = _core.translate_host_filter(source.view(self._filtered_as()), tests)
        scan = scan_with(
            source.table,
            (sql, params, pushed),
            source.columns(source.schema.names),
            options.limit,
            # So that every action, and every retry, gets the same rows.
            ordered=options.limit is not None,
        )
        tasks = _core.cut_to_limit(scan._core.plan(options.task_bytes))
        return [_Partition(Task(task, source.table.context)) for task in tasks]

    def _filtered_as(self) -> pa.Schema:
        """The columns to which the user's schema gives no other type or collation."""
        ours = self._source.schema
        usual = {field.name: field.dataType for field in _types.spark_schema(ours)}
        same = [field for field in self._schema if field.dataType == usual.get(field.name)]
        return _types.arrow_schema(StructType(same))

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        # Spark makes up a partition where there are none.
        if isinstance(partition, _Partition):
            schema = _types.arrow_schema(self._schema)
            context = _tasks.context(self._options.storage)
            for batch in _tasks.batches([partition.task], context):
                yield conform(batch, schema)


class _PushdownReader(_Reader):
    """Only on request, since Spark reuses one query's partitions for others of that `load()`."""

    def pushFilters(self, filters: list[Filter]) -> Iterable[Filter]:
        self._pushed = filters
        return filters
