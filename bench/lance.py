"""Lance datasets as pylance writes them, read by Skipstone and by pylance."""

import random
from collections.abc import Callable
from functools import partial
from pathlib import Path

import lance
import numpy as np
import pyarrow as pa

import skipstone as ss

from . import data
from .fresh import Fresh
from .harness import OURS, Bench, Contender, touch

EMBEDDINGS = 200_000
FLOATS = 768
PEER = "pylance"

# A filter, None for all rows, or the positions of the rows to take, with their row ids.
Work = str | tuple[list[int], list[int]] | None
Draw = Callable[[random.Random], Work]


def _embeddings() -> pa.Table:
    chance = np.random.default_rng(0)
    floats = pa.array(chance.random(EMBEDDINGS * FLOATS, np.float32))
    return pa.table(
        {
            "id": np.arange(EMBEDDINGS),
            "bucket": chance.integers(0, 1000, EMBEDDINGS, dtype=np.int32),
            "embedding": pa.FixedSizeListArray.from_arrays(floats, FLOATS),
        }
    )


def dataset(bench: Bench, table: str, fragments: int = 0, covered: int = 0) -> Path:
    """A zone map on `id` covers the first `covered` percent. 0 fragments: as pylance likes."""

    def write(folder: Path) -> None:
        rows = data.events() if table == "events" else _embeddings()
        options = {"max_rows_per_file": len(rows) // fragments} if fragments else {}
        first = len(rows) * covered // 100 or len(rows)
        written = lance.write_dataset(rows[:first], folder / "t", **options)
        if covered:
            written.create_scalar_index("id", "ZONEMAP")
        if first < len(rows):
            lance.write_dataset(rows[first:], folder / "t", mode="append", **options)

    return data.kept(bench.data / f"lance-{table}-{fragments}-{covered}", write) / "t"


def _ours(folder: Path) -> Contender:
    table = ss.open(folder, context=ss.Context())
    return lambda work: table.take(work[1]) if type(work) is tuple else table.scan(work).to_arrow()


def _pylance(folder: Path) -> Contender:
    table = lance.dataset(folder)
    return lambda work: table.take(work[0]) if type(work) is tuple else table.to_table(filter=work)


def _fresh(opener: Callable[[Path], Contender], folder: Path) -> Fresh:
    return Fresh(partial(_opening, opener, folder))


def _opening(opener: Callable[[Path], Contender], folder: Path) -> Contender:
    return lambda work: opener(folder)(work)


def _ids(rows: int) -> Draw:
    def draw(chance: random.Random) -> Work:
        first = chance.randrange(rows - 1000)
        return f"id >= {first} AND id < {first + 1000}"

    return draw


def _takes(folder: Path, count: int) -> Draw:
    sizes = [fragment.physical_rows for fragment in lance.dataset(folder).get_fragments()]

    def draw(chance: random.Random) -> Work:
        positions = chance.sample(range(sum(sizes)), count)
        return positions, [(at // sizes[0] << 32) + at % sizes[0] for at in positions]

    return draw


def _against_pylance(bench: Bench, table: str, rows: int) -> None:
    plain, zoned = dataset(bench, table), dataset(bench, table, covered=100)
    for name, folder, draw, target, rounds in [
        ("take of 1 row", plain, _takes(plain, 1), 5, 101),
        ("take of 1,000 rows", plain, _takes(plain, 1000), 3, 15),
        ("1,000-row id range, no index", plain, _ids(rows), 4, 15),
        ("1,000-row id range, Lance's zone map", zoned, _ids(rows), 3, 41),
        ("`bucket = N` (0.1%)", plain, lambda chance: f"bucket = {chance.randrange(1000)}", 2, 9),
        ("full scan", plain, lambda _: None, 1.2, 5),
    ]:
        bench.first(
            f"Lance `{table}`: {name}, first",
            {OURS: _fresh(_ours, folder), PEER: _fresh(_pylance, folder)},
            target=target,
            files=folder,
            draw=draw,
        )
        bench.compare(
            f"Lance `{table}`: {name}, warm",
            {OURS: _ours(folder), PEER: _pylance(folder)},
            target=target,
            files=folder,
            draw=draw,
            rounds=rounds,
            warm_ups=rounds // 2,
        )


def _partly_covered(bench: Bench) -> None:
    half, draw = dataset(bench, "events", 200, 50), _ids(data.ROWS)
    bench.compare(
        "Lance `events`: id range, 200 fragments, half of them indexed, warm",
        {OURS: _ours(half), PEER: _pylance(half)},
        target=10,
        files=half,
        draw=draw,
        rounds=21,
        warm_ups=5,
    )
    tenth, whole, none = (dataset(bench, "events", 5000, covered) for covered in (10, 100, 0))
    name = "Lance `events`: id range, 5,000 fragments, 10% covered"
    for folder in (tenth, whole, none):
        touch(folder)
    bench.compare(
        f"{name}, against all covered, warm",
        {OURS: _ours(tenth), "Skipstone, all covered": _ours(whole)},
        target=1 / 2,
        files=tenth,
        draw=draw,
        rounds=101,
        warm_ups=10,
    )
    bench.first(
        f"{name}, against no index, first",
        {OURS: _fresh(_ours, tenth), "Skipstone, no index": _fresh(_ours, none)},
        target=1 / 1.1,
        files=tenth,
        draw=draw,
    )


def run(bench: Bench) -> None:
    _against_pylance(bench, "events", data.ROWS)
    _against_pylance(bench, "embeddings", EMBEDDINGS)
    _partly_covered(bench)
