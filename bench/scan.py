"""Scans, counts and takes on Parquet directories."""

import random
from collections.abc import Callable

from . import data
from .harness import Bench
from .peers import Engines, Where, between


def _ids(count: int, rows: int = data.ROWS) -> Callable[[random.Random], Where]:
    return lambda chance: between("id", chance.randrange(rows - count), count)


def _one_bucket(chance: random.Random) -> Where:
    bucket = chance.randrange(1000)
    return Where.of(f"bucket = {bucket}", lambda c: c("bucket") == bucket)


def _hundred_buckets(_: random.Random) -> Where:
    return Where.of("bucket < 100", lambda c: c("bucket") < 100)


def run(bench: Bench) -> None:
    big, many, wide = data.big(bench.data), data.many(bench.data), data.wide(bench.data)
    bench.compare(
        "1,000-row id range in `many`, cold",
        Engines(many, warm=False).scans(),
        target=3,
        files=many,
        draw=_ids(1000),
    )
    bench.compare(
        "100-row range, 2 columns of `wide`, cold",
        Engines(wide, warm=False).scans(["id", "c500"]),
        target=3,
        files=wide,
        draw=_ids(100, data.WIDE_ROWS),
    )

    # Every case gets new engines, so that none profits from the one before.
    bench.compare(
        "1,000-row id range in `big`, warm",
        Engines(big, warm=True).scans(),
        target=2,
        files=big,
        draw=_ids(1000),
        rounds=41,
        warm_ups=60,
    )
    bench.compare(
        "`count` of an id range covering 90% of `big`, warm",
        Engines(big, warm=True).counts(),
        target=15,
        files=big,
        draw=_ids(data.ROWS * 9 // 10),
        rounds=41,
        warm_ups=10,
    )
    for name, target, draw in [
        ("`bucket = N` (0.1%), all columns of `big`", 1.2, _one_bucket),
        ("`bucket < 100`, all columns of `big`", 1, _hundred_buckets),
        ("full scan of `big`", 1, lambda _: None),
    ]:
        for warm in (False, True):
            bench.compare(
                f"{name}, {'warm' if warm else 'cold'}",
                Engines(big, warm=warm).scans(),
                target=target,
                files=big,
                draw=draw,
                rounds=7,
            )
    for name, count, target, rounds, warm_ups in [
        ("1 row", 1, 3, 41, 60),
        ("1,000 rows", 1000, 1, 5, 1),
    ]:
        bench.compare(
            f"take of {name} from `big`, warm",
            Engines(big, warm=True).takes(single=count == 1),
            target=target,
            files=big,
            draw=lambda chance, count=count: chance.sample(range(data.ROWS), count),
            rounds=rounds,
            warm_ups=warm_ups,
        )
