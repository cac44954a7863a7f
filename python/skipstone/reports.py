"""What scans and tables report about themselves. str() of each is safe to print on a terminal."""

from dataclasses import astuple, dataclass
from typing import Literal

from . import _core, _html, _picture


@dataclass(frozen=True)
class Stats:
    """What was read and written, apart from what a cache gave. Subtract to get a difference."""

    data_files_opened: int
    delete_files_opened: int
    footers_read: int
    pages_read: int
    read_calls: int
    bytes_read: int
    fallback_decodes: int = 0
    """Column chunks, and single pages, that libparquet decoded in place of the tuned decoder."""
    bytes_written: int = 0
    """To data files, delete files and indexes, but not to a catalog."""
    manifests_read: int = 0
    """Of an Iceberg table, apart from its manifest lists."""

    def __sub__(self, earlier: "Stats") -> "Stats":
        return Stats(*(a - b for a, b in zip(astuple(self), astuple(earlier), strict=True)))

    def __str__(self) -> str:
        return _core.stats_text(self)


@dataclass(frozen=True)
class Progress:
    """How far a run has come. A file is done when it was skipped or read to its end."""

    files_done: int
    files_total: int
    rows: int


@dataclass(frozen=True)
class TaskPiece:
    """Neighbouring row groups of one file. `rows` and `bytes` are before filtering."""

    path: str
    first_row_group: int
    num_row_groups: int
    rows: int
    bytes: int
    fully_matched: bool


@dataclass(frozen=True)
class ExplainLevel:
    """What one kind of evidence did with the files, row groups or pages that reached it."""

    unit: str
    evidence: str
    total: int
    skipped: int
    fully_matched: int

    @property
    def kept(self) -> int:
        """How many zones go on to the next level."""
        return self.total - self.skipped


@dataclass(frozen=True)
class IndexCoverage:
    """The files for which any index of one kind has evidence on a column."""

    column: str
    kind: Literal["zonemap", "bloom", "btree", "bitmap"]
    files_covered: int
    files_total: int

    def __str__(self) -> str:
        return _core.coverage_text(self)


@dataclass(frozen=True)
class IndexInfo:
    """A zone map or Bloom index. `column` is empty if the table no longer has it."""

    name: str
    column: str
    kind: Literal["zonemap", "bloom"]
    files_covered: int
    files_total: int
    bytes: int
    segments: int
    zone_rows: int
    false_positive_rate: float | None


@dataclass(frozen=True)
class StripRun:
    """A stretch of the table, in file order, with its share of the table's bytes."""

    kind: Literal["skipped", "read", "matched"]
    share: float


@dataclass(frozen=True)
class Explanation:
    """What a scan would skip, level by level, and what is left to read."""

    levels: list[ExplainLevel]
    rows_to_read: int
    rows_fully_matched: int
    bytes_to_read: int
    bytes_in_files: int
    notes: list[str]
    coverage: list[IndexCoverage]
    strip: list[StripRun]

    def to_svg(self, *, title: str = "What the scan reads") -> str:
        """A picture of the strip and of the funnel of files, row groups, pages and bytes."""
        return _picture.svg(self, title)

    def __str__(self) -> str:
        return _core.explanation_text(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return _html.explanation(self)


@dataclass(frozen=True)
class Lie:
    """A zone whose rows contradict its evidence, which claimed that all of them match, or none."""

    path: str
    zone: str
    evidence: str
    claimed_all: bool
    rows: int
    matching_rows: int

    def __str__(self) -> str:
        return _core.lie_text(self)


@dataclass(frozen=True)
class Verification:
    """A filter's result with and without skipping. True when they agree and no evidence lied."""

    ok: bool
    rows_with_skipping: int
    rows_without_skipping: int
    zones_checked: int
    lies: list[Lie]

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return _core.verification_text(self)


@dataclass(frozen=True)
class TableInfo:
    """A table's size and layout, from all of its footers."""

    files: int
    bytes: int
    rows: int
    row_groups: int
    row_groups_with_page_index: int
    row_groups_with_bloom_filter: int
    partition_columns: list[str]
    codecs: list[str]
    writers: list[str]
    coverage: list[IndexCoverage]
    notes: list[str]

    def __str__(self) -> str:
        return _core.info_text(self)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return _html.info(self)


@dataclass(frozen=True)
class WriteResult:
    """What a write did. If that was nothing, the snapshot is the one that it saw.

    With `already_committed`, its commit id had landed before, in `snapshot_id`, and this call did
    nothing. After a `dry_run`, the counts are those of the plan.
    """

    snapshot_id: int
    rows_inserted: int
    rows_updated: int
    rows_deleted: int
    first_row_id: int
    files_added: int
    files_removed: int
    already_committed: bool = False
    dry_run: bool = False

    @property
    def row_ids(self) -> range:
        """The new rows' ids: in the data's order, unless the table is partitioned or sorted.

        A restore gives out none.
        """
        count = 0 if self.first_row_id < 0 else self.rows_inserted
        return range(self.first_row_id, self.first_row_id + count)

    def __str__(self) -> str:
        return _core.write_text(self)


@dataclass(frozen=True)
class ExpireResult:
    """What expired and was deleted; after a dry run, what would have been.

    The files that are waiting are within the grace period, and the external ones lie outside the
    data path. No snapshot needs either.
    """

    snapshots: list[int]
    files_deleted: list[str]
    files_waiting: list[str]
    files_external: list[str]
    bytes_freed: int
