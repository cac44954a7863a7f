"""The timings of each case, kept beside the data so that separate runs add up to one report."""

import json
import statistics
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

OURS = "skipstone"


def spread(seconds: list[float]) -> str:
    """The median and the range, in milliseconds."""
    low, middle, high = (1000 * pick(seconds) for pick in (min, statistics.median, max))
    digits = 0 if middle >= 100 else 1 if middle >= 10 else 2
    return f"{middle:.{digits}f} ({low:.{digits}f}-{high:.{digits}f})"


@dataclass
class Result:
    name: str
    seconds: dict[str, list[float]]  # By contender, of whom one is OURS.
    target: float | None
    setting: str  # The machine and the peers' versions.
    floor: float | None = None  # Seconds to read and decompress the needed pages, and no more.

    def median(self, who: str) -> float:
        return statistics.median(self.seconds[who])

    @property
    def peer(self) -> str:
        return min((who for who in self.seconds if who != OURS), key=self.median)

    @property
    def ratio(self) -> float:
        return self.median(self.peer) / self.median(OURS)

    @property
    def ratio_text(self) -> str:
        return f"{self.ratio:.{1 if self.ratio >= 3 else 2}f}x"

    @property
    def missed(self) -> bool:
        return self.target is not None and self.ratio < self.target


def table(results: Iterable[Result]) -> str:
    lines = ["| Work | Skipstone, ms | Fastest peer | Peer, ms | Ratio | Floor's share | Target |"]
    lines.append("| --- " * 7 + "|")
    for result in results:
        goal = "" if result.target is None else f"{result.target:g}x" + ", missed" * result.missed
        ours, theirs = (spread(result.seconds[who]) for who in (OURS, result.peer))
        share = f"{result.floor / result.median(OURS):.0%}" if result.floor else ""
        cells = [result.name, ours, result.peer, theirs, result.ratio_text, share, goal]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


class Store:
    """One file for each suite, which holds the latest result of each of its cases."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def load(self, suite: str) -> list[Result]:
        path = self._folder / f"{suite}.json"
        return [Result(**row) for row in json.loads(path.read_text())] if path.exists() else []

    def replace(self, suite: str, results: Iterable[Result]) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        unfinished = self._folder / f"{suite}.unfinished"
        unfinished.write_text(json.dumps([asdict(result) for result in results]))
        unfinished.replace(self._folder / f"{suite}.json")

    def add(self, suite: str, result: Result) -> None:
        by_name = {old.name: old for old in self.load(suite)} | {result.name: result}
        self.replace(suite, by_name.values())
