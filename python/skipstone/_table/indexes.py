"""Making, listing and dropping a table's indexes."""

import os
from collections.abc import Iterable
from typing import Literal, Never

from .. import _arguments, _core, _other_words
from .._arguments import AnyPath
from .._progress import FileProgress, following_files
from ..reports import IndexInfo
from .handle import Handle


class Indexes(Handle):
    def create_index(
        self,
        column: str,
        *,
        kind: Literal["zonemap", "bloom", "rowid"] | None = None,
        name: str | None = None,
        zone_rows: int | None = None,
        false_positive_rate: float | None = None,
        files: Iterable[AnyPath] | None = None,
        progress: bool | FileProgress | None = None,
        **unknown: Never,
    ) -> int:
        """Makes an index, or extends it. Reads the files that it lacks, and returns how many.

        `create_index("rowid")` records in a lake's catalog which row ids each file holds.

        Args:
            column: A column or a struct's field.
            kind: "zonemap", the default, or "bloom" for = and IN on keys that are in no order.
            name: Default: "COLUMN_zonemap" or "COLUMN_bloom".
            zone_rows: The rows in a zone. Default: 8,192.
            false_positive_rate: Of a Bloom index, for each zone and key. Default: 0.001.
            files: Cover only these of `Table.files`. Processes may each cover some, at once.
            progress: True for a bar, or a function that gets the files done and their total.
        """
        _other_words.refuse_options("create_index", unknown)
        rate = false_positive_rate
        if isinstance(files, str | bytes | os.PathLike):
            raise _arguments.refuse("files", "a list of paths", files)
        if isinstance(rate, bool) or not isinstance(rate, int | float | None):
            raise _arguments.refuse("false_positive_rate", "a number", rate)
        with following_files("indexing", progress) as report:
            return self._core.create_index(
                _arguments.text("column", column),
                None if kind is None else _arguments.choice("kind", kind, _core.IndexKind),
                b"" if name is None else _arguments.text("name", name),
                None if zone_rows is None else _arguments.integer("zone_rows", zone_rows, least=1),
                rate,
                None if files is None else [_arguments.path("a file", each) for each in files],
                report,
            )

    def refresh_indexes(self, *, progress: bool | FileProgress | None = None) -> int:
        """Makes every zone map and Bloom index cover the files that this handle sees.

        It reads only what they lack, and returns how many files that took, once for each index.
        It also merges small segments, and removes dead and damaged ones.
        """
        with following_files("indexing", progress) as report:
            return self._core.refresh_indexes(report)

    def indexes(self) -> list[IndexInfo]:
        """The zone maps and Bloom indexes, by name, with how many files each covers."""
        return [IndexInfo(**fields) for fields in self._core.indexes()]

    def drop_index(self, name: str) -> None:
        """Removes the index that `indexes()` lists under this name."""
        self._core.drop_index(_arguments.text("name", name))
