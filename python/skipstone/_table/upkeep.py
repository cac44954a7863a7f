"""Keeping a lake's table in good order."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from .. import _arguments, _core, _filter, _writing
from ..reports import WriteResult
from ..upkeep_reports import PurgeResult, TableHealth
from .handle import Handle

if TYPE_CHECKING:
    from pyarrow.compute import Expression


class Upkeep(Handle):
    def health(self) -> TableHealth:
        """Small files, deleted and inlined rows, index coverage and missing files, with cures."""
        return TableHealth._of(_core.health(self._core))

    def protect_row_ids(self) -> None:
        """Keeps DuckDB's automatic compaction, which can renumber rows, away from a lake's table.

        It sets the table's option `auto_compact` to false. A DuckDB that has the lake attached
        already must attach it again to see that.
        """
        self._core.protect_row_ids()

    def compact(
        self,
        *,
        where: "str | Expression | None" = None,
        params: Mapping[str, Any] | None = None,
        dry_run: bool = False,
        rewrite: bool = False,
        deleted_share: float = 0.2,
        layout: _writing.Layout | None = None,
        commit_id: str | None = None,
        message: str | None = None,
    ) -> WriteResult:
        """Joins small files and rewrites heavily deleted ones, keeping `rowid` and `snapshot_id`.

        It also moves the rows and deletes that DuckDB has inlined out of the catalog.

        Args:
            where: Only the files that may hold a matching row take part, each as a whole.
            params: As in `scan()`.
            dry_run: Change nothing, and report how many files would go and come.
            rewrite: Also rewrite every file that is not in `layout`, such as DuckDB's.
            deleted_share: Rewrite a file once this share of its rows is deleted.
            layout: As in `append()`.
        """
        if not isinstance(deleted_share, int | float):
            raise _arguments.refuse("deleted_share", "a number from 0 to 1", deleted_share)
        fields = _core.compact(
            self._core,
            float(deleted_share),
            _arguments.flag("rewrite", rewrite),
            _writing.layout(layout),
            _filter.encode(where, params),
            _arguments.flag("dry_run", dry_run),
            _writing.options(commit_id, message),
        )
        return WriteResult(**fields)

    def purge(
        self,
        where: "str | Expression",
        *,
        params: Mapping[str, Any] | None = None,
        dry_run: bool = False,
        delete_external: bool = False,
        commit_id: str | None = None,
        message: str | None = None,
    ) -> PurgeResult:
        """Erases the matching rows for good: from every snapshot, file and index, and the catalog.

        Deleted rows count too, and so do the earlier versions of a row that matches. Look at the
        result's `unreached`. `delete_external` also deletes registered files outside the data path.
        `dry_run` changes nothing, and counts the rows and the data files that hold them.
        """
        external = _arguments.flag("delete_external", delete_external)
        write = _writing.options(commit_id, message)
        chosen = _writing.required_filter(where, params)
        fields = _core.purge(
            self._core, chosen, external, _arguments.flag("dry_run", dry_run), write
        )
        return PurgeResult(**fields)
