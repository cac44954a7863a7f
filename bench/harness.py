"""Times Skipstone and its peers in turns, checks that they agree, and reports the ratio."""

import gc
import os
import random
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb

from .answers import digest
from .fresh import Fresh
from .results import OURS, Result, spread

THREADS = len(os.sched_getaffinity(0))
# A peer whose best time is this many times the fastest peer's drops out after one timed round.
_HOPELESS = 2
# In new processes, where a round takes far longer than its query, only this many peers go on.
_FINALISTS = 2
# Answers with more rows than this are compared in the first two rounds only.
_ALWAYS_CHECKED = 100_000

# Takes the round's argument. Returns a number, something Arrow-like, or a function that gives one
# of those and is called after the clock has stopped.
Contender = Callable[[Any], Any]


def connect_duckdb(**settings: object) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={"autoinstall_known_extensions": False, "threads": THREADS},
    )
    connection.execute("SET enable_progress_bar = false")
    for name, value in settings.items():
        connection.execute(f"SET {name} = ?", [value])
    return connection


def touch(folder: Path) -> None:
    """Brings every file below `folder` into the page cache."""
    buffer = bytearray(1 << 20)
    for path in folder.rglob("*"):
        if path.is_file():
            with path.open("rb", buffering=0) as file:
                while file.readinto(buffer):
                    pass


def _size(result: Any) -> int:
    return 1 if isinstance(result, int) else len(result)


@dataclass
class Bench:
    data: Path
    only: str = ""
    rounds: int | None = None
    setting: str = ""
    save: Callable[[Result], None] = lambda _: None
    results: list[Result] = field(default_factory=list)

    def wants(self, name: str) -> bool:
        return self.only in name

    def compare(
        self,
        name: str,
        contenders: Mapping[str, Contender],
        *,
        target: float | None,
        files: Path,
        draw: Callable[[random.Random], Any] = lambda _: None,
        rounds: int = 9,
        warm_ups: int = 1,
        ordered: bool = False,
    ) -> dict[str, float]:
        """Runs one case, and returns each contender's median in seconds.

        `contenders[OURS]` is ours. Each round gives all of them one new argument from `draw`.
        The first `warm_ups` rounds are not counted. `target` is the least ratio that we aim for.
        """
        if not self.wants(name):
            return {}
        print(f"\n{name}", flush=True)
        touch(files)
        chance = random.Random(name)
        seconds: dict[str, list[float]] = {who: [] for who in contenders}
        playing = list(contenders)
        for number in range(warm_ups + (self.rounds or rounds)):
            argument = draw(chance)
            answers = {}
            for who in chance.sample(playing, len(playing)):
                gc.collect(0)
                start = time.perf_counter()
                result = contenders[who](argument)
                seconds[who].append(time.perf_counter() - start)
                if number < 2 or callable(result) or _size(result) <= _ALWAYS_CHECKED:
                    answers[who] = digest(result, ordered=ordered)
                del result
            if len(set(answers.values())) > 1:
                raise SystemExit(f"{name}: the answers differ: {answers}")
            if number == warm_ups:
                best = min(min(seconds[who]) for who in playing if who != OURS)
                playing = [w for w in playing if w == OURS or min(seconds[w]) < _HOPELESS * best]
        counted = {who: times[warm_ups:] for who, times in seconds.items()}
        return self.record(name, counted, target=target)

    def first(
        self,
        name: str,
        contenders: Mapping[str, Fresh],
        *,
        target: float | None,
        files: Path,
        draw: Callable[[random.Random], Any] = lambda _: None,
        rounds: int = 5,
        ordered: bool = False,
        floor: Callable[[Any], float] | None = None,
    ) -> dict[str, float]:
        """As `compare`, but each query is the first of a new process.

        An uncounted trial compares every row of all answers, and picks the fastest peers.
        The rounds compare numbers of rows. `floor` gives the least seconds that an argument allows.
        """
        if not self.wants(name):
            return {}
        print(f"\n{name}", flush=True)
        touch(files)
        chance = random.Random(name)

        def play(playing: list[str], argument: Any, hashed: bool) -> dict[str, float]:
            turns = {}
            for who in chance.sample(playing, len(playing)):
                try:
                    turns[who] = contenders[who].run(argument, hashed=hashed, ordered=ordered)
                except subprocess.CalledProcessError:
                    if who == OURS or not hashed:
                        raise
                    print(f"  {who} fails on this case, and is left out", flush=True)
            if len({answer for _, answer in turns.values()}) > 1:
                raise SystemExit(f"{name}: the answers differ: {turns}")
            return {who: seconds for who, (seconds, _) in turns.items()}

        argument = draw(chance)
        trial = play(list(contenders), argument, hashed=True)
        peers = sorted(trial.keys() - {OURS}, key=trial.__getitem__)
        print("  trial:", ", ".join(f"{who} {1000 * trial[who]:.0f}" for who in peers), flush=True)
        finalists = [who for who in peers[:_FINALISTS] if trial[who] < _HOPELESS * trial[peers[0]]]
        timed = [
            play([OURS, *finalists], draw(chance), hashed=False)
            for _ in range(self.rounds or rounds)
        ]
        seconds = {who: [times[who] for times in timed] for who in timed[0]}
        return self.record(name, seconds, target=target, floor=floor and floor(argument))

    def record(
        self,
        name: str,
        seconds: Mapping[str, list[float]],
        *,
        target: float | None,
        floor: float | None = None,
    ) -> dict[str, float]:
        """Reports and saves a case that has been timed, and returns each contender's median."""
        result = Result(name, dict(seconds), target, self.setting, floor)
        for who in sorted(seconds, key=result.median):
            print(f"  {who:<34} {spread(seconds[who])} ms", flush=True)
        self.results.append(result)
        self.save(result)
        return {who: result.median(who) for who in seconds}
