"""Where a directory's indexes are kept, so that no other reader trips over them."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow.parquet as pq
import pytest

import skipstone as ss
from support import CHECKOUT, cold, connect, measured, write


def fill(folder):
    for day in range(3):
        write(folder / f"day={day}/a.parquet", {"k": [day]}, write_statistics=False)
    return folder


def contents(folder):
    return sorted(folder.rglob("*"))


def covered(source):
    return [index.files_covered for index in cold(source).indexes()]


@pytest.fixture
def logs(tmp_path):
    return fill(tmp_path / "logs")


@pytest.fixture
def open_folder(monkeypatch):
    """A folder that any user can reach, with the user's cache in it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        yield folder


@contextlib.contextmanager
def without_privilege():
    user = os.geteuid()
    os.seteuid(user or 65534)
    try:
        yield
    finally:
        os.seteuid(user)


@pytest.mark.parametrize("source", ["", "day=1", "day=1/a.parquet", "*/*.parquet"])
def test_other_readers_read_an_indexed_folder(logs, source):
    before = contents(logs)
    files = ss.open(logs / source).create_index("k")
    assert (contents(logs), covered(logs / source)) == (before, [files])
    assert len(pl.read_parquet(logs)) == len(pq.read_table(logs)) == len(pd.read_parquet(logs)) == 3
    with connect() as duck:
        assert len(duck.execute("FROM read_parquet(?)", [f"{logs}/**"]).fetchall()) == 3


def test_every_spelling_of_the_path_finds_the_index(logs, tmp_path, monkeypatch):
    (tmp_path / "links").mkdir()
    (tmp_path / "links/current").symlink_to(logs)
    monkeypatch.chdir(logs)
    ss.open(".").create_index("k")
    for source in (logs, f"{logs}/", "../logs", tmp_path / "links/current"):
        assert covered(source) == [3]


def test_neighbours_keep_their_indexes_apart(logs, tmp_path):
    ss.open(logs).create_index("k")
    assert covered(fill(tmp_path / "more")) == covered(tmp_path) == []


def test_an_index_inside_the_folder_is_used_and_then_moved_out(logs):
    before = contents(logs)
    ss.open(logs, index_dir=logs / "_skipstone").create_index("k")
    assert measured(cold(logs).scan("k = 1"))[1].footers_read == 1
    assert cold(logs).refresh_indexes() == 0
    assert contents(logs) == before
    assert measured(cold(logs).scan("k = 1"))[1].footers_read == 1


@pytest.mark.parametrize("verb", ["create", "refresh", "drop"])
def test_the_first_releases_indexes_open(tmp_path, verb):
    """tests/data/indexes_v1/README.md says what this directory holds."""
    folder = shutil.copytree(CHECKOUT / "tests/data/indexes_v1/directory", tmp_path / "t")
    table = ss.open(folder)
    assert [(i.name, i.zone_rows) for i in table.indexes()] == [("k_bloom", 8192), ("k_zonemap", 2)]
    if verb == "drop":
        for index in table.indexes():
            table.drop_index(index.name)
    else:
        table.create_index("k") if verb == "create" else table.refresh_indexes()
    assert covered(folder) == {"create": [0, 2], "refresh": [2, 2], "drop": []}[verb]
    assert len(pl.read_parquet(folder)) == 6


@pytest.mark.parametrize("mode", [0o555, 0o1777], ids=["closed", "open to all"])
def test_without_a_place_beside_it_the_users_cache_serves(open_folder, mode):
    logs = fill(open_folder / "above/logs")
    before = contents(logs.parent)
    ss.open(logs).scan().count()  # Imports what it needs while it may.
    logs.parent.chmod(mode)
    with without_privilege():
        assert ss.open(logs).create_index("k") == 3
    assert (contents(logs.parent), covered(logs)) == (before, [3])
    assert len(list((open_folder / "cache").rglob("*.seg"))) == 1
    ss.open(logs).drop_index("k_zonemap")
    assert covered(logs) == []
