"""What scans and tables report about themselves. str() of each is safe to print on a terminal."""

from dataclasses import astuple, dataclass, field
from typing import Literal

from . import _picture
from ._text import aligned, counted, printable, size


def _notes(notes: list[str]) -> list[str]:
    return [f"note: {printable(note)}" for note in notes]


@dataclass(frozen=True)
class Stats:
    """What was read. Whatever came from a cache is not counted. Subtract to get a difference."""

    data_files_opened: int
    delete_files_opened: int
    footers_read: int
    pages_read: int
    read_calls: int
    bytes_read: int
    fallback_decodes: int = 0
    """Column chunks, and single pages, that libparquet decoded in place of the tuned decoder."""

    def __sub__(self, earlier: "Stats") -> "Stats":
        return Stats(*(a - b for a, b in zip(astuple(self), astuple(earlier), strict=True)))

    def __str__(self) -> str:
        files = counted(self.data_files_opened, "data file")
        if self.delete_files_opened:
            files += " and " + counted(self.delete_files_opened, "delete file")
        return (
            f"opened {files}; read {counted(self.footers_read, 'footer')} and "
            f"{counted(self.pages_read, 'page')}, "
            f"{size(self.bytes_read)} in {counted(self.read_calls, 'call')}"
        )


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
    kind: Literal["zonemap", "bloom"]
    files_covered: int
    files_total: int

    def __str__(self) -> str:
        files = f"{self.files_covered:,} of {counted(self.files_total, 'file')}"
        return f"{self.kind} on {printable(self.column)} covers {files}"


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
    strip: list[StripRun] = field(repr=False)

    def to_svg(self, *, title: str = "What the scan reads") -> str:
        """A picture of the strip and of the funnel of files, row groups, pages and bytes."""
        return _picture.svg(self, title)

    def __str__(self) -> str:
        rows = [["level", "evidence", "total", "skipped", "kept", "fully matched"]]
        for level in self.levels:
            numbers = (level.total, level.skipped, level.kept, level.fully_matched)
            rows.append([level.unit, printable(level.evidence), *(f"{n:,}" for n in numbers)])
        summary = (
            f"left to read: {counted(self.rows_to_read, 'row')} "
            f"({self.rows_fully_matched:,} need no filtering), "
            f"at most {size(self.bytes_to_read)} of {size(self.bytes_in_files)}"
        )
        funnel = aligned(rows, text_columns=2) if self.levels else []
        strip = _picture.strip_lines(self.strip) if self.strip else []
        indexes = [f"index: {item}" for item in self.coverage]
        return "\n".join([*funnel, *strip, summary, *indexes, *_notes(self.notes)])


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
        claim = "every row" if self.claimed_all else "no row"
        return printable(
            f"{self.path}, {self.zone}: by the {self.evidence} {claim} matches, "
            f"but the true count is {self.matching_rows:,} of {self.rows:,}"
        )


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
        summary = (
            f"{'ok' if self.ok else 'WRONG'}: {counted(self.rows_with_skipping, 'row')} with "
            f"skipping, {self.rows_without_skipping:,} without; "
            f"{counted(self.zones_checked, 'zone')} checked"
        )
        return "\n".join([*map(str, self.lies), summary])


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
        rows = [
            ["files", f"{self.files:,} ({size(self.bytes)})"],
            ["rows", f"{self.rows:,}"],
            ["row groups", f"{self.row_groups:,}"],
            ["  with a page index", f"{self.row_groups_with_page_index:,}"],
            ["  with a Bloom filter", f"{self.row_groups_with_bloom_filter:,}"],
            ["partitioned by", printable(", ".join(self.partition_columns)) or "nothing"],
            ["codecs", printable(", ".join(self.codecs))],
            ["written by", printable(", ".join(self.writers))],
            *(["index", str(item)] for item in self.coverage),
        ]
        return "\n".join([*aligned(rows, text_columns=2), *_notes(self.notes)])


@dataclass(frozen=True)
class WriteResult:
    """What a write did. If that was nothing, the snapshot is the one that it saw."""

    snapshot_id: int
    rows_inserted: int
    rows_updated: int
    rows_deleted: int
    first_row_id: int
    files_added: int
    files_removed: int

    @property
    def row_ids(self) -> range:
        """The new rows' ids: in the data's order, unless the table is partitioned or sorted."""
        return range(self.first_row_id, self.first_row_id + self.rows_inserted)

    def __str__(self) -> str:
        counts = [
            ("inserted", self.rows_inserted, "row"),
            ("updated", self.rows_updated, "row"),
            ("deleted", self.rows_deleted, "row"),
            ("added", self.files_added, "file"),
            ("removed", self.files_removed, "file"),
        ]
        done = [f"{verb} {counted(count, noun)}" for verb, count, noun in counts if count]
        return f"snapshot {self.snapshot_id}: {', '.join(done) or 'no row or file changed'}"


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
