"""Warm scans, counts and takes on Parquet directories."""

import random
from collections.abc import Callable

from . import data
from .harness import Bench
from .peers import Engines, Where, between


def _ids(count: int) -> Callable[[random.Random], Where]:
    return lambda chance: between("id", chance.randrange(data.ROWS - count), count)


def _one_bucket(chance: random.Random) -> Where:
    bucket = chance.randrange(1000)
    return Where.of(f"bucket = {bucket}", lambda c: c("bucket") == bucket)


def _hundred_buckets(_: random.Random) -> Where:
    return Where.of("bucket < 100", lambda c: c("bucket") < 100)


def run(bench: Bench) -> None:
    big = data.big(bench.data)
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
        contenders = Engines(big, warm=True).scans()
        bench.compare(f"{name}, warm", contenders, target=target, files=big, draw=draw, rounds=7)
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
