"""Nothing that was cached or indexed for one lake's file speaks for another's."""

import contextlib
import shutil
import sqlite3

import pyarrow as pa
import pytest
from our_lake import NOW, rows

import skipstone as ss
from support import CHECKOUT, ids, measured, write

COLUMNS = {"id": range(100), "a": range(0, 200, 2), "b": range(1, 400, 4)}


class Place:
    """Where a catalog is made again, or put back as it was before it had a table."""

    def __init__(self, folder, how):
        self.catalog, self.how, self.context = folder / "lake.db", how, ss.Context()
        self.open()
        self.backup = self.catalog.read_bytes()

    def open(self):
        return ss.Lake(f"ducklake:sqlite:{self.catalog}", create=True, context=self.context)

    def start_over(self):
        self.catalog.unlink()
        if self.how == "restored":
            self.catalog.write_bytes(self.backup)

    def register(self, path, names):
        schema = pa.schema([(name, pa.int64()) for name in names])
        return self.open().create_table("t", schema, files=path)

    def forget_the_registration(self):
        """Expires it as DuckDB would, with no regard to indexes."""
        self.open().create_table("later", {"k": [1]})
        with contextlib.closing(sqlite3.connect(self.catalog)) as catalog, catalog:
            catalog.execute("DELETE FROM ducklake_snapshot WHERE snapshot_id < 2")
        return self.open().table("t")


@pytest.fixture(params=["made again", "restored"])
def place(request, tmp_path):
    return Place(tmp_path, request.param)


@pytest.mark.parametrize("expired", [False, True])
@pytest.mark.parametrize("kind", ["zonemap", "bloom"])
def test_a_rewritten_file_of_the_same_size_is_another_file(place, tmp_path, kind, expired):
    sizes = set()
    for values in ([1, 2, 3, 4], [4, 3, 2, 1], [1, 5, 6, 4]):
        path = write(tmp_path / "a.parquet", {"id": range(4), "v": values}, compression="none")
        sizes.add(path.stat().st_size)
        table = place.register(path, ["id", "v"])
        if expired:
            table = place.forget_the_registration()
        for _ in range(3):  # Dictionaries are cached once they are read again.
            assert rows(table, "id", "v") == list(enumerate(values))
        for row, value in enumerate(values):
            assert ids(table.scan(f"v = {value}")) == [row]
        assert table.create_index("v", kind=kind, zone_rows=1) == 1
        place.start_over()
    assert len(sizes) == 1


@pytest.mark.parametrize("expired", [False, True])
@pytest.mark.parametrize("kind", ["zonemap", "bloom"])
def test_a_field_id_of_another_column_is_another_column(place, tmp_path, kind, expired):
    path = write(tmp_path / "a.parquet", COLUMNS)
    place.register(path, ["id", "a", "b"]).create_index("a", kind=kind)
    place.start_over()
    table = place.register(path, ["id", "b", "a"])
    if expired:
        table = place.forget_the_registration()
    assert ids(table.scan("b = 301")) == [75]
    assert table.create_index("b", kind=kind, name=f"a_{kind}") == 1
    table.refresh_indexes()
    assert [(index.files_covered, index.segments) for index in table.indexes()] == [(1, 1)]


@pytest.mark.parametrize("by", ["Skipstone", "DuckDB"])
def test_a_registered_file_stays_covered_when_its_snapshot_expires(tmp_path, by):
    place = Place(tmp_path, "made again")
    path = write(tmp_path / "a.parquet", COLUMNS)
    place.register(path, COLUMNS).create_index("a", kind="bloom")
    if by == "DuckDB":
        place.forget_the_registration()
    else:
        place.open().create_table("later", {"k": [1]})
        assert place.open().expire(**NOW).snapshots == [0, 1]
        path.unlink()  # The catalog vouches for the entry, so nobody looks at the file.
    found, stats = measured(place.open().table("t").scan("a = 7"))
    assert (len(found), stats.data_files_opened) == (0, 0)
    assert place.open().table("t").indexes()[0].files_covered == 1


@pytest.mark.parametrize("shared", ["data_path", "index_dir"])
def test_lakes_that_share_a_folder_keep_their_indexes_apart(tmp_path, shared):
    path = write(tmp_path / "a.parquet", COLUMNS)

    def make(name, order):
        address = f"ducklake:sqlite:{tmp_path}/{name}.db"
        lake = ss.Lake(address, create=True, **{shared: tmp_path / "shared"})
        return lake, lake.create_table("t", pa.table(COLUMNS).select(order).schema, files=path)

    (_, first), (lake, second) = make("first", ["id", "a", "b"]), make("second", ["id", "b", "a"])
    first.create_index("a", name="mine")
    assert (second.indexes(), ids(second.scan("b = 301"))) == ([], [75])
    second.create_index("a", name="mine")
    second.refresh_indexes()
    lake.drop_table("t")
    lake.expire(**NOW, delete_orphans=True)
    assert [(index.column, index.files_covered) for index in first.indexes()] == [("a", 1)]
    assert len(list(tmp_path.rglob("*.seg"))) == 1


@pytest.fixture
def released(tmp_path, monkeypatch):
    """tests/data/indexes_v1/README.md says what this lake holds."""
    shutil.copytree(CHECKOUT / "tests/data/indexes_v1/data", tmp_path / "data")
    with contextlib.closing(sqlite3.connect(tmp_path / "lake.db")) as catalog:
        catalog.executescript((CHECKOUT / "tests/data/indexes_v1/catalog.sql").read_text())
    monkeypatch.chdir(tmp_path)
    return ss.Lake("ducklake:sqlite:lake.db", context=ss.Context())


def test_the_first_releases_indexes_still_skip_and_grow(released):
    table = released.table("t")
    found, stats = measured(table.scan("k = 3"))
    assert (found["k"].to_pylist(), stats.data_files_opened) == ([3], 1)
    table.append({"k": [7]})
    assert table.refresh_indexes() == 0
    assert [(index.files_covered, index.segments) for index in table.indexes()] == [(3, 1)]


def test_its_entries_for_registered_files_wait_for_a_refresh(released):
    table = released.table("r")
    assert [(index.name, index.files_covered) for index in table.indexes()] == [("k_bloom", 0)]
    assert table.refresh_indexes() == 1
    assert measured(table.scan("k = 3"))[1].data_files_opened == 0


def test_its_segments_of_a_dropped_table_expire(released, tmp_path):
    assert list((tmp_path / "data/main/gone").rglob("*.seg"))
    released.expire(**NOW)
    assert not [path for path in (tmp_path / "data/main/gone").rglob("*") if path.is_file()]
    assert released.table("t").indexes()[0].files_covered == 2
