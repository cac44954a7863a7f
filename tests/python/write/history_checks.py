"""Holds what Skipstone and DuckDB read from a history's lake against its model."""

import random
from collections import Counter

import pyarrow as pa
from history_model import printed, printed_rows


def assert_rows(found, expected, what):
    found, expected = Counter(printed_rows(found)), Counter(map(printed, expected))
    extra, missing = found - expected, expected - found
    assert not extra and not missing, (
        f"{what}: {extra.total()} extra: {str(sorted(extra)[:2])[:500]}\n"
        f"{missing.total()} missing: {str(sorted(missing)[:2])[:500]}"
    )


class Checks:
    def __init__(self, history):
        self.history = history
        self.chance = random.Random(f"checks {history.seed}")
        self.ids = {}  # Of every key that there ever was.

    def present(self):
        history = self.history
        found = history.table.scan(columns=["k", "rowid"]).to_arrow().to_pydict()
        for k, rowid in zip(found["k"], found["rowid"], strict=True):
            assert self.ids.setdefault(k, rowid) == rowid or not history.ids_hold, "an id moved"
        assert len(set(self.ids.values())) == len(self.ids) or not history.ids_hold
        self._skipstone_reads(history.table, history.state)
        if "DuckDB" in history.writers:
            self._duckdb_reads("t", history.state)
            self._duckdb_trusts_the_statistics(history.state)

    def past(self):
        history = self.history
        lake = history.duck.open()
        for snapshot, state in history.past.items():
            self._skipstone_reads(lake.table("t", snapshot=snapshot), state)
            # After its own flush or rewrite, DuckDB 1.5.5 can read a file of the past twice.
            if "DuckDB" in history.writers and not history.duckdb_maintained:
                self._duckdb_reads(f"t AT (VERSION => {snapshot})", state)
        self._feed(lake.table("t"))
        assert history.table.scan().verify()

    def _meta(self):
        return ["rowid"] if self.history.ids_hold else []

    def _expected(self, state, keys):
        return [
            [*(self.ids[k] for _ in self._meta()), *(state.rows[k][name] for name in state.names)]
            for k in keys
        ]

    def _skipstone_reads(self, table, state):
        what, columns = f"Skipstone at {table.snapshot_id}", self._meta() + state.names
        assert table.schema.names == state.names
        assert_rows(table.scan(columns=columns).to_arrow(), self._expected(state, state.rows), what)
        assert table.scan().count() == len(state.rows), what
        for _ in range(3):
            where, keys = state.condition(self.chance)
            scan = table.scan(where, columns=["k"])
            assert sorted(scan.to_arrow()["k"].to_pylist()) == keys, f"{what}: {where}"
            assert scan.count() == len(keys), f"{what}: {where}"
        if self.history.ids_hold and self.ids:
            keys = self.chance.choices(list(self.ids), k=10)
            taken = table.take([self.ids[k] for k in keys], columns=columns, missing="skip")
            expected = self._expected(state, [k for k in keys if k in state.rows])
            assert printed_rows(taken) == list(map(printed, expected)), f"{what}: take"

    def _duckdb_reads(self, source, state):
        query = f"SELECT {', '.join([*self._meta(), '*'])} FROM {source}"
        found = self.history.ask_duckdb(query)
        assert found.column_names == self._meta() + state.names
        assert_rows(found, self._expected(state, state.rows), f"DuckDB's {source}")

    def _duckdb_trusts_the_statistics(self, state):
        """It skips files by them, and answers counts and extremes from them alone."""
        ask = self.history.ask_duckdb
        totals = [len(state.rows), min(state.rows, default=None), max(state.rows, default=None)]
        assert_rows(ask("SELECT count(*), min(k), max(k) FROM t"), [totals], "DuckDB's totals")
        # Also in a lake of its own, DuckDB 1.5.5 skips files from before a table had buckets, and
        # files that hold NaN, and it forgets the old bounds of a column whose type it changed.
        if self.history.rebucketed:
            return
        columns = [
            c for c in state.columns if not (c.widened or pa.types.is_floating(c.kind.arrow))
        ]
        where, keys = state.condition(self.chance, columns)
        found = ask(f"SELECT k FROM t WHERE {where}")
        assert_rows(found, [[k] for k in keys], f"DuckDB's {where}")

    def _feed(self, table):
        """Of each snapshot, and then of the longest range that ends with the newest."""
        past, whole, start = self.history.past, [], None
        for snapshot, state in past.items():
            if snapshot - 1 not in past:
                whole, start = [], None
                continue
            before = past[snapshot - 1]
            if snapshot in self.history.upheavals:
                self._restore_replays(table, snapshot, before, state)
                whole, start = [], None
                continue
            changes = list(_changes(before, state)) if before.columns is state.columns else []
            if self.history.ids_hold:
                columns = ["change_type", "rowid", *state.names]
                found = table.changes(snapshot, snapshot, columns=columns, include_moved=False)
                expected = [[kind, *self._expected(at, [k])[0]] for kind, at, k in changes]
                assert_rows(found.to_arrow(), expected, f"the feed of {snapshot}")
            whole += [[snapshot, kind, k] for kind, _, k in changes]
            start = start or snapshot
        if start and self.history.ids_hold:
            columns = ["snapshot_id", "change_type", "k"]
            found = table.changes(start, columns=columns, include_moved=False).to_arrow()
            assert_rows(found, whole, f"the feed from {start}")
            assert found["snapshot_id"].to_pylist() == [row[0] for row in whole], "the feed's order"

    def _restore_replays(self, table, snapshot, before, after):
        """It may also restate rows that a compaction has moved, so only the outcome is fixed."""
        keys = set(before.rows)
        feed = table.changes(snapshot, snapshot, columns=["change_type", "k"]).to_arrow()
        for kind, k in zip(*feed.to_pydict().values(), strict=True):
            assert (k in keys) == (kind in ("delete", "update_preimage")), f"the feed of {snapshot}"
            keys ^= {k}
        assert keys == after.rows.keys(), f"the feed of {snapshot}"


def _changes(before, after):
    """Each is a kind of change, the state that has its values, and the key."""
    for k in before.rows.keys() | after.rows.keys():
        if k not in after.rows:
            yield "delete", before, k
        elif k not in before.rows:
            yield "insert", after, k
        elif before.rows[k] is not after.rows[k]:
            yield "update_preimage", before, k
            yield "update_postimage", after, k
