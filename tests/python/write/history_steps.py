"""Random writes by Skipstone and DuckDB to the table `t` of one lake, mirrored in a model."""

import dataclasses
import datetime as dt
import random
import re

import pyarrow as pa
from history_model import KINDS, Column, State, printed, quoted
from our_lake import made_by_us

import skipstone as ss
from support import write

# Few, so that a name comes back for another column.
NAMES = ["a", "b", "c", "d", "e", "two words"]
SHAPES = [
    {},
    {"partition_by": "p"},
    {"protect_row_ids": False},
    {"partition_by": "bucket(2, k)", "sort_by": "p DESC"},
]
# How often Skipstone takes each step, and how often DuckDB does.
STEPS = {
    "append": (7, 9),
    "register": (1, 1),
    "delete": (5, 5),
    "update": (4, 4),
    "merge": (2, 1),
    "overwrite": (2, 0),
    "restore": (2, 0),
    "tag": (1, 0),
    "purge": (2, 0),
    "late_delete": (2, 0),
    "transaction": (0, 1),
    "add_column": (2, 2),
    "drop_column": (1, 1),
    "rename_column": (1, 1),
    "computed_column": (2, 0),
    "merge_by_row_id": (2, 0),
    "new_columns": (1, 0),
    "widen": (2, 3),
    "set_default": (0, 1),
    "partition": (1, 1),
    "sort": (1, 0),
    "set_option": (0, 1),
    "other_table": (1, 1),
    "flush": (0, 2),
    "compact": (7, 3),
    "expire": (1, 1),
    "index": (2, 0),
}


class History:
    """Each step has its own random numbers, so leaving steps out shrinks a history that fails."""

    def __init__(self, duck, seed):
        self.duck, self.seed = duck, seed
        self.chance = random.Random(f"table {seed}")
        self.log = []
        self.writers = ["Skipstone", "DuckDB"]
        self.next_key = 0
        self.shape = SHAPES[seed % len(SHAPES)]
        self.partitioned = "partition_by" in self.shape
        self.fixed = {"k", "p"}  # A column that was ever a partition key keeps its name and type.
        self.ids_hold = True  # Until DuckDB merges files.
        self.duckdb_maintained = False
        self.rebucketed = False
        others = (Column(name, self.chance.choice(list(KINDS))) for name in NAMES[:2])
        self.state = State((Column("k", "BIGINT"), Column("p", "TINYINT"), *others), {})
        self.flushed_columns = self.state.columns
        self.exclusive = duck.address.endswith(".ducklake")  # A DuckDB file admits one at a time.
        if self.exclusive:
            self.ask_duckdb("SELECT 1")  # Only DuckDB can make it.
        self.lake = made_by_us(duck)
        schema = self._arrow([], self.state.columns).schema
        self.log.append(f"create_table {self.state.columns} {self.shape}")
        self.table = self.lake.create_table("t", schema, **self.shape)
        self.past = {self.table.snapshot_id: self.state}
        self.upheavals = set()  # The snapshots that may change both the columns and the rows.

    def step(self, number):
        self.chance = random.Random(f"step {number} of {self.seed}")
        weights = {
            (name, writer): weight
            for name, pair in STEPS.items()
            for writer, weight in zip(["Skipstone", "DuckDB"], pair, strict=True)
            if writer in self.writers
        }
        [(name, writer)] = self.chance.choices(list(weights), list(weights.values()))
        self.log.append(f"-- step {number}, after snapshot {max(self.past)}")
        getattr(self, name)(writer == "Skipstone")
        if not self.ids_hold:
            self.table = self.lake.table("t")
        self.table.refresh()
        self.past = {
            snapshot: self.past.get(snapshot, self.state)
            for snapshot in self.lake.snapshots()["snapshot_id"].to_pylist()
            if snapshot >= min(self.past)
        }

    def ask_duckdb(self, query):
        self.duck.sql("SELECT 1")
        answer = self.duck.duckdb.execute(query).to_arrow_table()
        if self.exclusive:
            self.duck.release()
        return answer

    def _duckdb(self, statement):
        self.log.append(statement[:400])
        self.ask_duckdb(statement)

    def _skipstone(self, verb, *args, **options):
        shown = [_described(each) if isinstance(each, pa.Table) else each for each in args]
        self.log.append(f"{verb.__name__} {shown} {options}"[:400])
        return verb(*args, **options)

    def _offer(self, data):
        self.log.append(f"given = {_described(data)}")
        self.duck.duckdb.register("given", data)

    # Rows

    def _arrow(self, rows, columns):
        return pa.table({c.name: c.array([row[c.name] for row in rows]) for c in columns})

    def _some_columns(self):
        return [c for c in self.state.columns if c.name in ("k", "p") or self.chance.random() < 0.8]

    def _new_keys(self):
        """DuckDB inlines up to ten rows, unless an option says otherwise."""
        first = self.next_key
        self.next_key += self.chance.choice([1, 2, 7, 15, 60])
        return range(first, self.next_key)

    def _rows(self, keys, columns):
        """From a few values of each column, so that the bounds of files differ."""
        few = {c.name: self.chance.choices([None, *c.kind.values], k=3) for c in columns}
        return [{name: self.chance.choice(few[name]) for name in few} | {"k": k} for k in keys]

    def _target(self, by_us):
        where, keys = self.state.condition(self.chance)
        # DuckDB's own skipping is not under test here, so it gets keys by which it cannot skip.
        return where if by_us else f"abs(k) IN ({', '.join(map(str, keys or [-1]))})", keys

    def append(self, by_us):
        columns = self._some_columns()
        rows = self._rows(self._new_keys(), columns)
        data = self._arrow(rows, columns)
        if by_us:
            assert self._skipstone(self.table.append, data).rows_inserted == len(rows)
        else:
            self._offer(data)
            self._duckdb("INSERT INTO t BY NAME FROM given")
        self.state = self.state.with_rows(rows)

    def register(self, by_us):
        if self.partitioned:
            return
        columns = self.state.columns[::-1]
        rows = self._rows(self._new_keys(), columns)
        path = write(self.duck.folder / f"{self.next_key}.parquet", self._arrow(rows, columns))
        if by_us:
            self._skipstone(self.table.register_files, path)
        else:
            self._duckdb(f"CALL ducklake_add_data_files('l', 't', '{path}')")
        self.state = self.state.with_rows(rows)

    def delete(self, by_us):
        where, keys = self._target(by_us)
        if by_us:
            assert self._skipstone(self.table.delete, where).rows_deleted == len(keys)
        else:
            self._duckdb(f"DELETE FROM t WHERE {where}")
        self.state = self.state.without_rows(keys)

    def update(self, by_us):
        where, keys = self._target(by_us)
        column = self.chance.choice([c for c in self.state.columns[1:] if not c.kind.nested])
        change = {column.name: self.chance.choice([None, *column.kind.values])}
        if by_us:
            assert self._skipstone(self.table.update, change, where).rows_updated == len(keys)
        else:
            self._duckdb(f"UPDATE t SET {column.sql} = {quoted(change[column.name])} WHERE {where}")
        self.state = self.state.with_rows({"k": k} | change for k in keys)

    def merge(self, by_us):
        columns = self._some_columns()
        rows = self._rows([*self._target(by_us)[1], *self._new_keys()], columns)
        data = self._arrow(rows, columns)
        if by_us:
            matched = self.chance.choice(["update", "update", "ignore", "delete"])
            options = {"when_matched": matched, "when_not_matched": "insert"}
            if matched != "ignore" and self.chance.random() < 0.3:
                options["condition"] = "new.k % 2 = 0"
            self._skipstone(self.table.merge, data, on="k", commit_id=str(self.next_key), **options)
            old = self.state.rows
            chosen = [
                row
                for row in rows
                if row["k"] in old and ("condition" not in options or row["k"] % 2 == 0)
            ]
            rows = [row for row in rows if row["k"] not in old]
            if matched == "delete":
                self.state = self.state.without_rows(row["k"] for row in chosen)
            if matched == "update":
                rows += [
                    r for r in chosen if printed(r.values()) != printed(map(old[r["k"]].get, r))
                ]
        else:
            self._offer(data)
            changes = ", ".join(f"{c.sql} = given.{c.sql}" for c in columns[1:])
            self._duckdb(
                f"MERGE INTO t USING given USING (k) WHEN MATCHED THEN UPDATE SET {changes} "
                "WHEN NOT MATCHED THEN INSERT BY NAME"
            )
        self.state = self.state.with_rows(rows)

    def overwrite(self, _):
        where, keys = self._target(True)
        columns, new = self._some_columns(), self._new_keys()
        rows = self._rows(new, columns)
        where = f"({where}) OR k >= {new[0]}"
        result = self._skipstone(self.table.overwrite, self._arrow(rows, columns), where)
        assert result.rows_deleted == len(keys)
        self.state = self.state.without_rows(keys).with_rows(rows)

    def late_delete(self, _):
        """From a handle on the past. If it commits, it deletes what a new handle would."""
        snapshot = self.chance.choice(list(self.past)[-4:])
        then = self.past[snapshot]
        where, keys = then.condition(self.chance, then.columns[:1])
        try:
            self._skipstone(self.lake.table("t", snapshot=snapshot).delete, where)
        except ss.ConflictError:
            self.log.append(f"a conflict, from snapshot {snapshot}")
            return
        assert all(k in self.state.rows for k in keys)
        self.state = self.state.without_rows(keys)

    def restore(self, _):
        snapshot = self.chance.choice(list(self.past))
        then = self.past[snapshot]
        if any(c.name in self.fixed and c not in then.columns for c in self.state.columns):
            return
        if not self.ids_hold:
            return
        before = max(self.past)
        if (made := self._skipstone(self.table.restore, snapshot).snapshot_id) > before:
            self.upheavals.add(made)
        self.state = then

    def purge(self, _):
        keys = self.chance.sample(range(self.next_key + 1), min(self.next_key + 1, 12))
        self._skipstone(self.table.purge, f"k IN ({', '.join(map(str, keys))})")
        self.state = self.state.without_rows(keys)
        self.past = {snapshot: state.without_rows(keys) for snapshot, state in self.past.items()}

    def tag(self, _):
        self._skipstone(self.lake.create_tag, f"tag {len(self.log)}")

    def transaction(self, _):
        if self.exclusive:
            return  # It is detached after every statement.
        self._duckdb("BEGIN")
        self.chance.choice([self.delete, self.update])(False)
        self.append(False)
        self._duckdb("COMMIT")

    # Columns

    def _free_name(self):
        return self.chance.choice([n for n in NAMES if n not in self.state.names] or [None])

    def _loose_column(self, suits=lambda column: True):
        loose = [c for c in self.state.columns if c.name not in self.fixed and suits(c)]
        return self.chance.choice(loose or [None])

    def add_column(self, by_us):
        if not (name := self._free_name()):
            return
        column = Column(name, self.chance.choice(list(KINDS)))
        if not column.kind.nested and self.chance.random() < 0.6:
            column = dataclasses.replace(column, default=self.chance.choice(column.kind.values))
        if by_us:
            self._skipstone(self.table.add_column, name, column.kind.arrow, default=column.default)
        else:
            default = "" if column.default is None else f"DEFAULT {quoted(column.default)}"
            self._duckdb(f"ALTER TABLE t ADD COLUMN {column.sql} {column.type} {default}")
        self.state = self.state.with_column(column)

    def computed_column(self, _):
        if not (name := self._free_name()):
            return
        source = self.chance.choice(self.state.columns)
        by_sql, by_function = ss.sql(source.sql), lambda batch: batch[source.name]
        value = self.chance.choice([by_sql, by_function])
        self._skipstone(self.table.add_column, name, source.kind.arrow, value=value)
        copies = [{"k": k, name: row[source.name]} for k, row in self.state.rows.items()]
        self.state = self.state.with_column(Column(name, source.type)).with_rows(copies)
        self.upheavals.add(self.table.snapshot_id)

    def merge_by_row_id(self, _):
        column, (_, keys) = self.chance.choice(self.state.columns[1:]), self._target(True)
        found = self.table.scan(columns=["k", "rowid"]).to_arrow().to_pydict()
        ids = dict(zip(*found.values(), strict=True))
        rows = self._rows(self.chance.choice([keys, list(ids)]), [column])
        if not rows:
            return
        data = self._arrow(rows, [self.state.columns[0], column])
        data = data.append_column("rowid", pa.array([ids[row["k"]] for row in rows], pa.int64()))
        self._skipstone(self.table.merge, data, on="rowid")
        old = self.state.rows
        self.state = self.state.with_rows(
            r for r in rows if printed([r[column.name]]) != printed([old[r["k"]][column.name]])
        )

    def new_columns(self, _):
        if not (name := self._free_name()):
            return
        state = self.state.with_column(Column(name, self.chance.choice(list(KINDS))))
        rows = self._rows(self._new_keys(), state.columns)
        self._skipstone(self.table.append, self._arrow(rows, state.columns), new_columns="add")
        self.state = state.with_rows(rows)
        self.upheavals.add(self.table.snapshot_id)

    def drop_column(self, by_us):
        if not (column := self._loose_column()):
            return
        if by_us:
            self._skipstone(self.table.drop_column, column.name)
        else:
            self._duckdb(f"ALTER TABLE t DROP COLUMN {column.sql}")
        self.state = self.state.without_column(column)

    def rename_column(self, by_us):
        old, name = self._loose_column(), self._free_name()
        if not old or not name:
            return
        new = dataclasses.replace(old, name=name)
        if by_us:
            self._skipstone(self.table.rename_column, old.name, name)
        else:
            self._duckdb(f"ALTER TABLE t RENAME COLUMN {old.sql} TO {new.sql}")
        self.state = self.state.with_column_changed(old, new)

    def widen(self, by_us):
        # A default is kept as text, and that of a FLOAT is another number as a DOUBLE.
        old = self._loose_column(lambda c: c.kind.wider and (c.type != "FLOAT" or not c.default))
        if not old:
            return
        kind = old.kind
        default = None if old.default is None else kind.widen(old.default)
        new = Column(old.name, kind.wider, default, widened=True)
        if by_us and old.type != "DATE":
            if self._skipstone(self.table.widen_column, old.name, new.kind.arrow).rows_updated:
                self.upheavals.add(self.table.snapshot_id)
        elif "DuckDB" in self.writers:
            self._duckdb("ALTER TABLE t " + kind.widen_by.format(name=old.sql, wider=kind.wider))
        else:
            return
        self.state = self.state.with_column_changed(old, new, kind.widen)

    def set_default(self, _):
        if old := self._loose_column(lambda c: not c.kind.nested and c.type != "FLOAT"):
            new = dataclasses.replace(old, default=self.chance.choice(old.kind.values))
            self._duckdb(f"ALTER TABLE t ALTER COLUMN {old.sql} SET DEFAULT {quoted(new.default)}")
            self.state = self.state.with_column_changed(old, new)

    # The table and the lake

    def partition(self, by_us):
        keys = {"p": "p", "bucket(3, k)": "k", "": "k"}
        for column in self.state.columns[2:]:
            if not column.kind.nested and column.type not in ("VARCHAR", "BLOB"):
                keys[column.sql] = column.name  # Long text makes too long a folder name.
            if column.type in ("DATE", "TIMESTAMP", "TIMESTAMPTZ"):
                keys[f"year({column.sql}), month({column.sql})"] = column.name
            if column.type in ("INTEGER", "VARCHAR", "BLOB", "DATE", "DECIMAL(6,1)", "UUID"):
                keys[f"bucket(2, {column.sql})"] = column.name
        key = self.chance.choice(list(keys))
        if by_us:
            parts = re.split(r"(?<=\)), ", key) if key else []
            if self._skipstone(self.table.set_partitioning, parts).rows_updated:
                self.state = self.state.with_rows(self.state.rows.values())
        else:
            change = f"SET PARTITIONED BY ({key})" if key else "RESET PARTITIONED BY"
            self._duckdb(f"ALTER TABLE t {change}")
        self.partitioned = bool(key)
        self.rebucketed |= "bucket" in key and not by_us
        self.fixed.add(keys[key])

    def sort(self, _):
        # DuckDB's own flush and merge lose a sorted table's row ids, unless it is protected.
        if self.shape.get("protect_row_ids", True):
            self._skipstone(self.table.set_sorting, self.chance.choice([[], "p", ["p DESC", "k"]]))

    def set_option(self, _):
        # Not 0: DuckDB 1.5.5 cannot inline again after a column is added while inlining is off.
        limits = [f"'data_inlining_row_limit', {rows}" for rows in (1, 20, 100)]
        sizes = [f"'target_file_size', '{size}'" for size in ("4KB", "100MB")]
        self._duckdb(f"CALL l.set_option({self.chance.choice(limits + sizes)})")

    def other_table(self, by_us):
        """Snapshots and schema versions are the lake's, so `t` meets some that are not its own."""
        if "other" not in self.lake.tables():
            if by_us:
                self._skipstone(self.lake.create_table, "other", pa.table({"k": [1]}))
            else:
                self._duckdb("CREATE TABLE other AS SELECT 1::BIGINT AS k")
        elif by_us:
            self._skipstone(self.lake.drop_table, "other")
        else:
            self._duckdb(self.chance.choice(["DROP TABLE other", "INSERT INTO other VALUES (2)"]))

    def flush(self, _):
        self._duckdb("CALL ducklake_flush_inlined_data('l', table_name => 't')")
        self.flushed_columns = self.state.columns
        self.duckdb_maintained = True

    def compact(self, by_us):
        if by_us:
            share, rewrite = self.chance.choice([0.01, 0.2, 1]), self.chance.random() < 0.3
            self._skipstone(self.table.compact, deleted_share=share, rewrite=rewrite)
            return
        protected = self.shape.get("protect_row_ids", True)
        if self.chance.random() < 0.5:
            if self.state.columns is not self.flushed_columns:
                self.flush(
                    False
                )  # DuckDB 1.5.5 would look for the new columns in old inlined rows.
            self._duckdb("CALL ducklake_rewrite_data_files('l', 't', delete_threshold => 0.01)")
        else:
            self._duckdb("CHECKPOINT" if protected else "CALL ducklake_merge_adjacent_files('l')")
            self.ids_hold &= protected
        self.duckdb_maintained = True

    def expire(self, by_us):
        old = self.lake.snapshots()[:-1].to_pylist()
        if not old:
            return
        last = self.chance.choice(old)
        if by_us:
            age = dt.datetime.now(dt.UTC) - last["snapshot_time"]
            self._skipstone(
                self.lake.expire, older_than=age, grace=dt.timedelta(0), delete_orphans=True
            )
        else:
            ids = [each["snapshot_id"] for each in old[: old.index(last) + 1]]
            versions = self.chance.choice([ids, ids[-1:]])
            self._duckdb(f"CALL ducklake_expire_snapshots('l', versions => {versions})")
            self._duckdb("CALL ducklake_cleanup_old_files('l', cleanup_all => true)")

    def index(self, _):
        column = self.chance.choice([c for c in self.state.columns if not c.kind.nested])
        kind = self.chance.choice(["zonemap", "bloom", "rowid"])
        if kind == "rowid":
            self._skipstone(self.table.create_index, "rowid")
        else:
            name = f"index{len(self.log)}"
            self._skipstone(self.table.create_index, column.name, kind=kind, name=name, zone_rows=4)


def _described(data):
    return f"{len(data)} rows of {data.column_names}, k up to {data['k'][-1]}"
