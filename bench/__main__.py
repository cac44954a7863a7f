"""Runs the benchmarks. The latest result of each case is saved in `results` in the data folder."""

import argparse
import importlib
import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

import loopback

from .harness import Bench
from .results import Store, table

# Each is a module here with a function run(bench).
SUITES = [
    "first",
    "scan",
    "tpch",
    "memory",
    "scaling",
    "indexes",
    "lake",
    "lance",
    "logged",
    "write",
    "pipelines",
    "training",
    "graph",
    "interactive",
    "s3",
    "ray_data",
    "spark",
]
NETWORKED = {"ray_data", "spark", "s3"}


def _setting() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") / 2**30
    name = model[1] if model else platform.machine()
    versions = ", ".join(f"{peer} {version(peer)}" for peer in ("duckdb", "polars", "pyarrow"))
    return f"{name}, {len(os.sched_getaffinity(0))} cores, {memory:.0f} GiB; {versions}"


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--only", default="", help="run the cases whose name holds this text")
    parser.add_argument("--rounds", type=int, help="timed rounds per case, in place of its own")
    parser.add_argument(
        "--data", type=Path, default=Path(".cache/bench"), help="where data and results are kept"
    )
    parser.add_argument("--no-save", action="store_true", help="leave the saved results alone")
    parser.add_argument("--saved", action="store_true", help="run nothing; show the saved results")
    parser.add_argument(
        "--plot", type=Path, metavar="FILE", help="draw all saved ratios, as .svg or .png"
    )
    args = parser.parse_args()
    if unknown := set(args.suites) - set(SUITES):
        parser.error(f"no suite is called {unknown.pop()}; choose from {', '.join(SUITES)}")
    args.suites = args.suites or SUITES
    networked = NETWORKED.intersection(args.suites)
    if networked and not args.saved and not loopback.is_confined():
        parser.error(f"{min(networked)}: {loopback.ADVICE}")
    return args


def main() -> None:
    args = _arguments()
    store = Store(args.data / "results")
    shown = {}
    for suite in args.suites:
        if args.saved:
            shown[suite] = store.load(suite)
            continue
        bench = Bench(args.data.resolve(), args.only, args.rounds, _setting())
        if not args.no_save:
            bench.save = lambda result, suite=suite: store.add(suite, result)
        importlib.import_module(f"bench.{suite}").run(bench)
        shown[suite] = bench.results
        if bench.results and not args.only and not args.no_save:
            store.replace(suite, bench.results)  # Drops the cases that the suite no longer has.

    for suite, results in shown.items():
        if results:
            print(f"\n{suite}:", *sorted({result.setting for result in results}), sep="\n")
            print(f"\n{table(results)}")
    if args.plot:
        from . import plot

        if not (saved := {suite: results for suite in SUITES if (results := store.load(suite))}):
            raise SystemExit(f"there is nothing to plot: no results are saved in {args.data}")
        plot.draw(saved, args.plot)


main()
