"""What `Table.purge()` and `Table.health()` report. str() of each is safe on a terminal."""

from dataclasses import dataclass
from typing import Any, Literal

from ._text import aligned, counted, printable, size
from .reports import IndexCoverage


@dataclass(frozen=True)
class PurgeResult:
    """`rows_purged` counts deleted rows too, and each once however many versions it had.
    `unreached` says where their values may still be, one sentence each. After a `dry_run`, the
    counts are those of the plan, and both lists are empty."""

    snapshot_id: int
    rows_purged: int
    files_rewritten: int
    already_committed: bool
    files_deleted: list[str]
    unreached: list[str]
    dry_run: bool = False

    def __str__(self) -> str:
        if self.dry_run:
            return (
                f"dry run at snapshot {self.snapshot_id}: would purge "
                f"{counted(self.rows_purged, 'row')}, and rewrite "
                f"{counted(self.files_rewritten, 'file')}"
            )
        deleted = f"deleted {counted(len(self.files_deleted), 'file')}"
        done = (
            f"snapshot {self.snapshot_id} has this commit id; purged no more rows, and {deleted}"
            if self.already_committed
            else f"snapshot {self.snapshot_id}: purged {counted(self.rows_purged, 'row')}, and "
            f"{deleted}"
        )
        return "\n".join([done, *(f"not reached: {printable(each)}" for each in self.unreached)])


@dataclass(frozen=True)
class HealthFinding:
    """`cure` is the call on the table that mends the problem, or else says what to do."""

    kind: Literal["missing_files", "small_files", "deleted_rows", "inlined_rows", "index_coverage"]
    problem: str
    cure: str


@dataclass(frozen=True)
class TableHealth:
    """What upkeep a table needs, the gravest of its `findings` first. Print it.

    `rows` are the live ones. `small_files` could each be joined with another. `deleted_share` is of
    the rows in the files.
    """

    files: int
    bytes: int
    rows: int
    small_files: int
    deleted_rows: int
    deleted_share: float
    files_heavily_deleted: int
    inlined_rows: int
    inlined_deletes: int
    coverage: list[IndexCoverage]
    missing_files: list[str]
    findings: list[HealthFinding]

    @staticmethod
    def _of(fields: dict[str, Any]) -> "TableHealth":
        fields["coverage"] = [IndexCoverage(**item) for item in fields["coverage"]]
        fields["findings"] = [HealthFinding(*item) for item in fields["findings"]]
        return TableHealth(**fields)

    def __str__(self) -> str:
        rows = [
            ["files", f"{self.files:,} ({size(self.bytes)}), {self.small_files:,} of them small"],
            ["rows", f"{self.rows:,}, {self.inlined_rows:,} of them inlined"],
            ["deleted", f"{counted(self.deleted_rows, 'row')} ({self.deleted_share:.1%})"],
            *(["index", str(index)] for index in self.coverage),
        ]
        for finding in self.findings:
            rows += [["problem", printable(finding.problem)], ["  cure", finding.cure]]
        if not self.findings:
            rows.append(["problems", "none"])
        return "\n".join(aligned(rows, text_columns=2))

    __repr__ = __str__
