"""The demo command: sample data, and a short tour of the other commands on it."""

import contextlib
import datetime
import shlex
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any

import pyarrow as pa
import typer

from .._progress import ProgressBar
from .._text import printable
from ..errors import ArgumentError

_DAYS = 20
_ROWS_PER_DAY = 50_000

_RANGE = "id BETWEEN 612340 AND 612344"
_LAKE = ["ducklake:sqlite:lake.db", "events"]
_TOUR = [
    (
        "Find five rows among a million.",
        ["scan", "events", "--where", _RANGE, "--format", "table", "--stats"],
    ),
    ("See what was skipped on the way.", ["explain", "events", "--where", _RANGE]),
    (
        "Count from the evidence: only the pages at the two ends of the range are read.",
        ["count", "events", "--where", "id BETWEEN 12345 AND 912344", "--stats"],
    ),
    (
        "Fetch rows by their ids, in the order asked.",
        ["take", "events", "987654", "7", "500000", "--format", "table", "--stats"],
    ),
    ("Copy the events into a lake, where rows keep their ids.", ["load", *_LAKE, "events"]),
    (
        "Update one row. It moves to a new file.",
        ["update", *_LAKE, "--set", "message=order cancelled", "--where", "rowid = 612342"],
    ),
    ("Compact the table. The row moves again.", ["compact", *_LAKE]),
    (
        "Fetch it by the same id, from one file.",
        ["take", *_LAKE, "612342", "--format", "table", "--stats"],
    ),
]


def demo(
    directory: Annotated[
        Path | None,
        typer.Argument(
            metavar="DIRECTORY",
            help="Keep the sample data and the lake in DIRECTORY. Default: remove them.",
        ),
    ] = None,
) -> None:
    """Make sample data, and show scans, lookups and writes on it.

    \b
    Example:
      skipstone demo sample && skipstone info sample/events
    """
    from .app import dispatch  # It lists this command, so it cannot be imported first.

    directory = directory and directory.expanduser()
    with tempfile.TemporaryDirectory(prefix="skipstone-") as scratch:
        events = (directory or Path(scratch)) / "events"
        for made in (events, events.with_name("lake.db")):
            if made.exists():
                raise ArgumentError(f"{made} exists already; remove it or choose another directory")
        with ProgressBar("making sample data"):
            _write_events(events)
        print(f"Made {_DAYS * _ROWS_PER_DAY:,} events in {_DAYS} Parquet files.")
        with contextlib.chdir(events.parent):
            for purpose, args in _TOUR:
                print(f"\n# {purpose}\n$ skipstone {shlex.join(args)}")
                sys.stdout.flush()
                dispatch(args)
        if directory:
            print(f"\nThe data is in {printable(str(events))}.")


def _write_events(events: Path) -> None:
    import pyarrow.parquet as pq

    for index in range(_DAYS):
        day = datetime.date(2026, 1, 1) + datetime.timedelta(days=index)
        folder = events / f"day={day}"
        folder.mkdir(parents=True)
        pq.write_table(
            _events_of_day(index),
            folder / "part-0.parquet",
            row_group_size=10_000,
            # A page for each batch, since older releases of pyarrow lack max_rows_per_page.
            write_batch_size=1000,
            data_page_size=1,
            use_dictionary=False,
            write_page_index=True,
        )


def _events_of_day(index: int) -> pa.Table:
    import pyarrow.compute

    pc: Any = pyarrow.compute
    ids = pa.array(range(index * _ROWS_PER_DAY, (index + 1) * _ROWS_PER_DAY))
    chance = pc.random(_ROWS_PER_DAY, initializer=index)
    user = pc.floor(pc.multiply(chance, 100_000)).cast(pa.int64())
    return pa.table(
        {
            "id": ids,
            "user": user,
            "level": pc.if_else(pc.less(chance, 0.01), "error", "info"),
            "amount": pc.round(
                pc.multiply(pc.random(_ROWS_PER_DAY, initializer=99 + index), 100), 2
            ),
            "message": pc.binary_join_element_wise("order", ids.cast(pa.string()), "placed", " "),
        }
    )
