"""Streams ten times `big` to a slow consumer under a 256 MiB budget, in a process of its own."""

import re
import subprocess
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import skipstone as ss

if TYPE_CHECKING:  # The consumer must not load the peers, whose memory would count.
    from .harness import Bench

BUDGET = "256MiB"


def status_mib(key: str) -> float:
    return int(re.findall(rf"{key}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def _consume(folder: str) -> None:
    context = ss.Context(memory=BUDGET)
    table = ss.open(folder, context=context)
    before = status_mib("VmRSS")
    rows = 0
    for batch in table.scan().to_batches():
        rows += batch.num_rows
        time.sleep(batch.num_rows / 8e6)  # Slower than the scan.
    print(
        f"  {rows:,} rows; the budget's peak was {context.peak_memory / 2**20:.0f} MiB; resident "
        f"memory rose from {before:.0f} to at most {status_mib('VmHWM'):.0f} MiB"
    )


def run(bench: "Bench") -> None:
    from . import data

    name = f"streaming 10 x `big` to a slow consumer within {BUDGET}"
    if not bench.wants(name):
        return
    files = sorted(data.big(bench.data).iterdir())

    def link(folder: Path) -> None:
        for copy in range(10):
            for file in files:
                (folder / f"{copy}-{file.name}").hardlink_to(file)

    folder = data.kept(bench.data / "big-ten-times", link)
    print(f"\n{name}", flush=True)
    subprocess.run([sys.executable, __file__, str(folder)], check=True)


if __name__ == "__main__":
    _consume(sys.argv[1])
