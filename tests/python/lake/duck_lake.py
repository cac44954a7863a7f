"""Lakes that DuckDB writes, and DuckDB's answers about them."""

import contextlib
import functools
import importlib.resources
import sqlite3
from collections import Counter

import duckdb

import skipstone as ss
import support

META = ["rowid", "snapshot_id", "filename"]


def _extension(name):
    folder = importlib.resources.files(f"duckdb_extension_{name}") / "extensions"
    return str(folder / f"v{duckdb.__version__}/{name}.duckdb_extension")


@functools.cache
def _checked_extensions():
    """Their files, once DuckDB has accepted their signatures. That takes it a second."""
    paths = []
    with support.connect() as connection:
        for name in ("ducklake", "sqlite_scanner", "postgres_scanner"):
            paths.append(_extension(name))
            connection.load_extension(paths[-1])
    return paths


def connect():
    """A DuckDB with the lake's extensions from their installed packages."""
    connection = support.connect(allow_unsigned_extensions=True)
    for path in _checked_extensions():
        connection.load_extension(path)
    connection.execute("SET TimeZone = 'UTC'")
    return connection


def opened(scan):
    """How many data files and delete files a run of `scan` opens, and how many rows it gives."""
    rows, stats = support.measured(scan)
    return stats.data_files_opened, stats.delete_files_opened, len(rows)


class DuckLake:
    """A lake that DuckDB attaches as `l` whenever it is asked to run something."""

    def __init__(self, catalog, folder):
        self.address = f"ducklake:{catalog}"
        self.folder = folder
        self.duckdb = connect()
        self._attached = False

    def sql(self, statements):
        if not self._attached:
            self.duckdb.execute(f"ATTACH '{self.address}' AS l (DATA_PATH '{self.folder}/data/')")
            self.duckdb.execute("USE l")
            self._attached = True
        return self.duckdb.execute(statements).fetchall()

    def encrypt(self):
        """Makes the lake, as an encrypted one. DuckDB has its ciphers from httpfs."""
        self.duckdb.load_extension(_extension("httpfs"))
        options = f"DATA_PATH '{self.folder}/data/', ENCRYPTED"
        self.duckdb.execute(f"ATTACH '{self.address}' AS l ({options}); DETACH l")

    def values(self, query):
        return [row[0] for row in self.sql(query)]

    def newest(self):
        return self.values("SELECT max(snapshot_id) FROM l.snapshots()")[0]

    def release(self):
        """Detaches, for a DuckDB file admits no reader beside a writer."""
        if self._attached:
            self.duckdb.execute("USE memory; DETACH l")
            self._attached = False

    def edit(self, statement, *params):
        """Changes a SQLite catalog behind DuckDB's back."""
        self.release()
        path = self.address.removeprefix("ducklake:sqlite:")
        with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as catalog:
            return catalog.execute(statement, params).fetchall()

    def open(self):
        """In a context of its own, so that no cache is warm."""
        self.release()
        return ss.Lake(self.address, context=ss.Context(threads=2))

    def table(self, name="t", **options):
        return self.open().table(name, **options)

    def copy(self, name, query):
        """Keeps an answer as a plain table, where filters meet none of the lake's pruning."""
        self.sql(f"CREATE OR REPLACE TABLE memory.{name} AS {query}")
        return f"memory.{name}"

    def as_text(self, rows):
        """The sorted rows of a query or an Arrow table, each value as DuckDB prints it."""
        if not isinstance(rows, str):
            rows.validate()
            self.duckdb.register("ours", rows)
            rows = "FROM ours"
        result = self.duckdb.execute(f"SELECT CAST(COLUMNS(*) AS VARCHAR) FROM ({rows})")
        return [column[0] for column in result.description], sorted(result.fetchall(), key=repr)

    def assert_same(self, rows, query):
        """The Arrow table has the query's columns, and its rows in any order."""
        (our_names, ours), (names, theirs) = self.as_text(rows), self.as_text(query)
        assert our_names == names
        extra, missing = Counter(ours) - Counter(theirs), Counter(theirs) - Counter(ours)
        assert not extra and not missing, (
            f"{extra.total()} extra: {list(extra)[:3]}\n"
            f"{missing.total()} missing: {list(missing)[:3]}"
        )

    def assert_reads(self, name="t"):
        """Skipstone reads the newest snapshot of the table as DuckDB does."""
        plain = self.copy("expected", f"SELECT {', '.join(META)}, * FROM {name}")
        table = self.table(name)
        rows = table.scan(columns=META + table.schema.names).to_arrow()
        self.assert_same(rows, f"FROM {plain}")
        return table
