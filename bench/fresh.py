"""Runs a contender's first query in a new process.

This module is also that process's main one, and imports no engine: each loads only its own.
"""

import gc
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .answers import digest, size


@dataclass(frozen=True)
class Fresh:
    """`prepare` is called before the clock starts, and should only import and connect. It gives the
    function that is timed, which opens the data and answers. It must pickle, as a module's function
    or a `partial` of one does."""

    prepare: Callable[[], Callable[[Any], Any]]
    packages: Path | None = None  # A folder to import from first.

    def run(self, argument: Any, *, hashed: bool, ordered: bool = False) -> tuple[float, object]:
        """The seconds taken, and the answer's digest if `hashed`, or else its number of rows."""
        paths = [self.packages, Path(__file__).parents[1], os.environ.get("PYTHONPATH")]
        child = subprocess.run(
            [sys.executable, "-m", __name__],
            input=pickle.dumps((self.prepare, argument, hashed, ordered)),
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(str(path) for path in paths if path)},
            check=True,
        )
        return pickle.loads(child.stdout)


def _main() -> None:
    reply = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # An engine may print.
    prepare, argument, hashed, ordered = pickle.load(sys.stdin.buffer)
    contender = prepare()
    gc.collect()
    start = time.perf_counter()
    result = contender(argument)
    seconds = time.perf_counter() - start
    if callable(result):
        result = result()
    pickle.dump((seconds, digest(result, ordered=ordered) if hashed else size(result)), reply)
    reply.close()
    os._exit(0)  # Freeing a large result takes a while.


if __name__ == "__main__":
    _main()
