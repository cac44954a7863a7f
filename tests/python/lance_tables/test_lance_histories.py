"""Seeded histories that pylance writes, against its unfiltered read of each version."""

import random

import lance
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import skipstone as ss
from support import cold


class History:
    def __init__(self, root, seed):
        self.root = root
        self.chance = random.Random(seed)
        self.next_id = 0
        self.names = iter(f"c{number}" for number in range(1000))
        lance.write_dataset(
            self.new_rows(300),
            root,
            max_rows_per_file=100,
            enable_stable_row_ids=seed % 2 == 1,
            enable_v2_manifest_paths=seed % 4 < 2,
            data_storage_version=["2.0", "2.1", "2.2"][seed % 3],
        )

    @property
    def dataset(self):
        return lance.dataset(self.root)

    def rows(self, ids):
        keys = [self.chance.choice([None, *range(12)]) for _ in ids]
        days = [f"2026-01-{1 + id // 60 % 28:02}" for id in ids]
        return pa.table(
            {"id": pa.array(ids, pa.int64()), "k": pa.array(keys, "int32"), "day": days}
        )

    def new_rows(self, count):
        self.next_id += count
        return self.rows(range(self.next_id - count, self.next_id))

    def some(self):
        first = self.chance.randrange(self.next_id)
        scattered = f"id % {self.chance.randint(3, 40)} = 2"
        return self.chance.choice([scattered, f"id BETWEEN {first} AND {first + 70}"])

    def append(self):
        rows = self.new_rows(self.chance.randint(1, 150))
        lance.write_dataset(rows, self.root, mode="append", max_rows_per_file=80)

    def delete(self):
        self.dataset.delete(self.some())

    def update(self):
        self.dataset.update({"k": str(self.chance.randrange(20))}, self.some())

    def merge(self):
        """Rows that lack a column are rewritten in place, column by column."""
        rows = self.rows(self.chance.sample(range(self.next_id), 30))
        rows = rows.select(self.chance.choice([["id", "k"], rows.column_names]))
        self.dataset.merge_insert("id").when_matched_update_all().execute(rows)

    def compact(self):
        self.dataset.optimize.compact_files(target_rows_per_fragment=250)

    def add_column(self):
        name = next(self.names)
        self.dataset.add_columns(self.chance.choice([{name: "id * 3"}, pa.field(name, pa.int64())]))

    def change_column(self):
        if extras := self.dataset.schema.names[3:]:
            name = self.chance.choice(extras)
            change = self.chance.choice(
                [{"name": next(self.names)}, {"data_type": pa.int32()}, None]
            )
            if change is None:
                self.dataset.drop_columns([name])
            else:
                self.dataset.alter_columns({"path": name, **change})

    def restore(self):
        lance.dataset(self.root, version=self.chance.randint(1, self.dataset.version)).restore()

    def lance_index(self):
        column = self.chance.choice(["id", "k", "day"])
        kind = self.chance.choice(["ZONEMAP", "BLOOMFILTER", "BTREE", "BITMAP"])
        self.dataset.create_scalar_index(column, kind, name=f"{column}_{kind}", replace=True)

    def our_index(self):
        table = ss.open(self.root)
        column = self.chance.choice(["id", "k"])
        table.create_index(column, kind=self.chance.choice(["zonemap", "bloom"]), zone_rows=32)

    def step(self):
        steps = [self.append, self.delete, self.update, self.merge, self.compact, self.add_column]
        steps += [self.change_column, self.restore, self.lance_index, self.our_index]
        self.chance.choice(steps)()


def assert_reads(table, dataset, chance):
    expected = dataset.to_table(with_row_id=True).sort_by("_rowid")
    expected = expected.set_column(
        expected.num_columns - 1, "_rowid", expected["_rowid"].cast(pa.int64())
    )
    columns, row_ids = expected.column_names, expected["_rowid"].to_pylist()
    assert table.schema == dataset.schema
    first, key, day = (
        chance.randrange(400),
        chance.randrange(12),
        f"2026-01-0{chance.randint(1, 9)}",
    )
    wanted = [*chance.sample(row_ids, min(5, len(row_ids))), 0, 150]
    id, k, rowid = pc.field("id"), pc.field("k"), pc.field("_rowid")
    for where, test in {
        "id >= 0": id >= 0,
        f"id BETWEEN {first} AND {first + 40}": (id >= first) & (id <= first + 40),
        f"k = {key}": k == key,
        f"k IS NULL OR day = '{day}'": k.is_null() | (pc.field("day") == day),
        f"rowid IN {tuple(wanted)}": rowid.isin(wanted),
        f"rowid > {wanted[0]}": rowid > wanted[0],
    }.items():
        matching = expected.filter(test)
        assert table.scan(where, columns=columns).to_arrow().sort_by("_rowid") == matching, where
        assert table.scan(where).count() == matching.num_rows, where
    assert table.scan().count() == len(row_ids)
    # Also the ids of deleted rows, and of none.
    asked = sorted({*row_ids[::3], *(id + 1 for id in row_ids), *range(-1, 400)})
    taken = table.take(asked, columns=columns, missing="skip")
    assert taken == expected.filter(rowid.isin(asked))


@pytest.mark.parametrize("seed", range(12))
def test_history(tmp_path, seed):
    history = History(tmp_path / "t", seed)
    held = cold(history.root)
    for _ in range(12):
        history.step()
        held.refresh()
        assert_reads(held, history.dataset, history.chance)
    for version in history.chance.sample(range(1, held.snapshot_id + 1), 3):
        past = lance.dataset(history.root, version=version)
        assert_reads(cold(history.root, version=version), past, history.chance)
