"""Merges with a condition, that only insert or delete, and whose keys do not fit the budget."""

import math
import random
import uuid
from decimal import Decimal

import pyarrow as pa
import pytest
from our_lake import made_by_us, rows

import skipstone as ss

OLD = {"k": [1, 2, 3, 4], "version": [5, 5, 5, None], "v": ["a", "b", "c", "d"]}
NEW = {"k": [1, 2, 4, 7], "version": [6, 4, 6, 1], "v": ["A", "B", "D", "G"]}
NEWER = "new.version > old.version"


@pytest.mark.parametrize(
    ("options", "values", "counts"),
    [
        ({}, "ABcDG", (1, 3, 0)),
        ({"condition": NEWER}, "AbcdG", (1, 1, 0)),
        ({"condition": "old.k = $k OR new.v = 'D'", "params": {"k": 2}}, "aBcDG", (1, 2, 0)),
        ({"when_matched": "ignore"}, "abcdG", (1, 0, 0)),
        ({"when_not_matched": "ignore"}, "ABcD", (0, 3, 0)),
        ({"when_matched": "delete"}, "c", (0, 0, 3)),
        ({"when_matched": "delete", "condition": NEWER}, "bcd", (0, 0, 1)),
        ({"when_matched": "delete", "when_not_matched": "insert"}, "cG", (1, 0, 3)),
    ],
)
def test_each_form(lake, ours, options, values, counts):
    table = ours.create_table("t", OLD)
    result = table.merge(NEW, on="k", **options)
    assert (result.rows_inserted, result.rows_updated, result.rows_deleted) == counts
    found = rows(lake.assert_reads(), "k", "v", "rowid")
    assert "".join(v for _, v, _ in found) == values
    assert all(rowid == min(k - 1, 4) for k, _, rowid in found)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"condition": "version > 1"}, "version"),
        ({"condition": "new IS NULL"}, "must name a column"),
        ({"condition": ""}, "condition"),
        ({"condition": NEWER, "when_matched": "ignore"}, "to be ignored"),
        ({"when_matched": "ignore", "when_not_matched": "ignore"}, "does nothing"),
        ({"when_matched": "insert"}, "when_matched"),
    ],
)
def test_what_makes_no_sense(ours, options, message):
    with pytest.raises(ss.Error, match=message):
        ours.create_table("t", OLD).merge(NEW, on="k", **options)


@pytest.mark.parametrize(
    "values",
    [
        [0.0, -0.0, math.nan, None],
        ["", "a", "A", None],
        [Decimal(10**30), Decimal(10**30 + 2**64), None],
        [[0.0], [-0.0], [], [None], None],
        [{"x": 1}, {"x": None}, None],
    ],
)
def test_only_a_row_whose_values_differ_is_updated(ours, values):
    pairs = [(old, new) for old in range(len(values)) for new in range(len(values))]
    old, new = ({"k": range(len(pairs)), "v": [values[p[i]] for p in pairs]} for i in (0, 1))
    table = ours.create_table("t", old)
    table.merge(new, on="k")
    assert [made for _, made in rows(table, "k", "snapshot_id")] == [1 + (a != b) for a, b in pairs]
    assert repr([v for _, v in rows(table, "k", "v")]) == repr(new["v"])
    assert table.merge(new, on="k").snapshot_id == 2


@pytest.mark.parametrize("condition", [None, "old.b >= 0"])
@pytest.mark.parametrize("memory", ["1GiB", "1MiB"])
def test_a_difference_in_any_one_column_counts(lake, ours, condition, memory):
    chance = random.Random(0)
    old = {"k": list(range(3000)), "a": [0] * 3000, "b": [0] * 3000, "c": ["c" * 200] * 3000}
    table = ours.create_table("t", pa.table(old)[:1000])
    table.append(pa.table(old)[1000:])
    new = {name: list(values) for name, values in old.items()}
    changed = chance.sample(range(3000), 900)
    for k in changed:
        name, value = chance.choice([("a", 1), ("b", None), ("c", "d")])
        new[name][k] = value
    table = made_by_us(lake, memory=memory).table("t")
    given = pa.table(new).take(chance.sample(range(3000), 3000))
    snapshot = table.merge(given, on="k", condition=condition).snapshot_id
    assert [k for k, made in rows(table, "k", "snapshot_id") if made == snapshot] == sorted(changed)
    assert rows(table, *new) == list(zip(*new.values(), strict=True))


def test_one_difference_spares_the_other_columns(lake, ours):
    blobs = [random.Random(k).randbytes(10_000) for k in range(100)]
    ours.create_table("t", {"k": range(100), "blob": blobs, "version": [0] * 100})
    table = made_by_us(lake, memory="1GiB").table("t")
    assert table.merge({"k": range(100), "blob": blobs, "version": [1] * 100}, on="k").rows_updated
    assert table.context.stats.bytes_read < 250_000
    assert rows(table, "k", "blob", "version") == [(k, blobs[k], 1) for k in range(100)]


def test_a_merge_skips_the_files_that_cannot_hold_its_keys(lake, ours):
    table = ours.create_table("t", {"k": range(10_000)})
    table.append({"k": range(10_000, 20_000)})
    for memory, keys in ("1GiB", [3, 20_001]), ("1MiB", range(9000)):
        table = made_by_us(lake, memory=memory).table("t")
        table.merge({"k": keys}, on="k", when_not_matched="ignore")
        assert table.context.stats.data_files_opened == 1


KEYS = {
    "integer": lambda numbers: {"k": numbers},
    "text and integer": lambda numbers: {
        "k": [f"key {n // 7}" for n in numbers],
        "j": [n % 7 for n in numbers],
    },
    "uuid": lambda numbers: {
        "k": pa.array([uuid.UUID(int=n * 3**70 % 2**128).bytes for n in numbers], pa.uuid())
    },
}


@pytest.mark.parametrize("kind", KEYS)
def test_keys_that_do_not_fit_the_budget(lake, ours, kind):
    def data(numbers, version):
        numbers = list(numbers)
        return pa.table(
            KEYS[kind](numbers) | {"n": numbers, "version": list(map(version, numbers))}
        )

    on = list(KEYS[kind]([0]))
    ours.create_table("t", data(range(0, 60_000, 2), lambda n: 1))
    given = random.Random(0).sample(range(60_000), 50_000)
    table = made_by_us(lake, memory="2MiB").table("t")
    ours.table("t").append(data([60_001], lambda n: 1))
    result = table.merge(data(given, lambda n: n % 3), on=on, condition=NEWER)
    assert table.context.peak_memory <= table.context.memory
    expected = {n: (n // 2, 1) for n in range(0, 60_000, 2)} | {60_001: (30_000, 1)}
    expected |= {n: (n // 2, 2) for n in given if n % 6 == 2}
    inserted = zip((n for n in given if n % 2), result.row_ids, strict=True)
    expected |= {n: (rowid, n % 3) for n, rowid in inserted}
    assert {n: (i, v) for n, i, v in rows(ours.table("t"), "n", "rowid", "version")} == expected

    with pytest.raises(ss.ArgumentError, match="more than once"):
        table.merge(data([*given[:9000], given[5]], lambda n: 0), on=on)
    ours.table("t").append(data([70_000], lambda n: 0))
    with pytest.raises(ss.ConflictError):
        table.merge(data(range(65_000, 75_000), lambda n: 0), on=on)


def test_no_room_to_set_rows_aside(lake, ours, monkeypatch, tmp_path):
    ours.create_table("t", {"k": [1]})
    monkeypatch.setenv("TMPDIR", str(tmp_path / "missing"))
    with pytest.raises(ss.FileError, match="TMPDIR"):
        made_by_us(lake, memory="1MiB").table("t").merge({"k": range(50_000)}, on="k")
    assert rows(ours.table("t")) == [(0, 1)]


@pytest.mark.parametrize("on", ["k", "rowid"])
def test_the_old_values_of_what_a_merge_adds_are_null(ours, on):
    table = ours.create_table("t", {"k": [0, 1], "s": [{"a": 1}, {"a": 2}]})
    data = [{on: k, "s": {"a": 7, "b": 8}, "version": 9} for k in (0, 1)]
    condition = "old.version IS NULL AND old.s.b IS NULL AND old.s.a = 2"
    assert table.merge(data, on=on, new_columns="add", condition=condition).rows_updated == 1
    assert rows(table, "k", "s.a", "s.b", "version") == [(0, 1, None, None), (1, 7, 8, 9)]
