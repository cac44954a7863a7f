"""Row ids that were saved from a directory are refused once they name other rows."""

import pickle

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import skipstone as ss
from support import write


@pytest.fixture
def folder(tmp_path):
    for file in range(1, 5):
        write(tmp_path / f"t/{file}.parquet", {"id": [10 * file, 10 * file + 1]})
    return tmp_path / "t"


def save(folder, where):
    path = folder.parent / "ids.parquet"
    pq.write_table(ss.open(folder).scan(where, columns=["rowid"], ordered=True).to_arrow(), path)
    return pq.read_table(path)


def taken(source, saved):
    return ss.open(source).take(saved)["id"].to_pylist()


CHANGES = {
    "one comes before": lambda folder: write(folder / "0.parquet", {"id": [0]}),
    "one comes between": lambda folder: write(folder / "2b.parquet", {"id": [0]}),
    "one is removed": lambda folder: (folder / "1.parquet").unlink(),
    "theirs is replaced": lambda folder: write(folder / "x", {"id": [31, 30]}).rename(
        folder / "3.parquet"
    ),
}


@pytest.mark.parametrize("change", CHANGES)
def test_ids_are_refused_after_a_change_up_to_their_file(folder, change):
    saved = save(folder, "id IN (11, 30)")
    assert taken(folder, saved) == [11, 30]
    CHANGES[change](folder)
    for missing in ("error", "skip"):
        with pytest.raises(ss.RowIdError, match="no longer hold"):
            ss.open(folder).take(saved, missing=missing)


def test_ids_hold_after_changes_behind_them(folder):
    saved, last = save(folder, "id IN (11, 30)"), save(folder, "id = 41")
    write(folder / "5.parquet", {"id": [50]})
    assert (taken(folder, saved), taken(folder, last)) == ([11, 30], [41])
    (folder / "4.parquet").unlink()
    assert taken(folder, saved) == [11, 30]
    with pytest.raises(ss.RowIdError, match="no longer hold"):
        taken(folder, last)


def test_ids_hold_under_another_spelling_and_after_a_move(folder, monkeypatch):
    saved = save(folder, "id = 21")
    monkeypatch.chdir(folder.parent)
    assert taken("./t/*.parquet", saved) == [21]
    assert taken(folder.rename("moved"), saved) == [21]


def test_the_listing_id_can_be_kept_apart_from_the_ids(folder):
    table = ss.open(folder)
    before = table.listing_id
    assert pickle.loads(pickle.dumps(table)).listing_id == before
    write(folder / "0.parquet", {"id": [0]})
    assert table.take([2], listing_id=before)["id"].to_pylist() == [20]
    table.refresh()
    with pytest.raises(ss.RowIdError, match="no longer hold"):
        table.take([2], listing_id=before)


def test_tasks_and_takes_carry_the_listing_id_too(folder):
    table = ss.open(folder)
    task = pickle.loads(pickle.dumps(table.scan(columns=["_rowid"]).plan()[0]))
    for rows in (task.read(), table.take([1], columns=["rowid"])):
        assert rows.field(0).metadata == {b"skipstone.listing_id": table.listing_id.encode()}


@pytest.mark.parametrize("text", ["", "2:1:0:0", "1:-1:0:0", "1:4:0:0", "1:9999999999999:0:0"])
def test_a_damaged_listing_id_is_refused(folder, text):
    with pytest.raises(ss.RowIdError, match="damaged"):
        ss.open(folder).take([0], listing_id=text)


def test_a_lake_refuses_the_ids_of_a_directory(folder):
    lake = ss.Lake(f"ducklake:sqlite:{folder.parent}/lake.db", create=True)
    table = lake.create_table("t", {"id": [1, 2]})
    assert table.listing_id is None
    assert table.take(table.scan("id = 2", columns=["rowid"]).to_arrow()).to_pydict() == {"id": [2]}
    with pytest.raises(ss.RowIdError, match="from a directory"):
        table.take(save(folder, "id = 10"))


def test_a_table_of_ids_needs_its_column(folder):
    with pytest.raises(ss.ArgumentError, match="rowid"):
        ss.open(folder).take(pa.table({"a": [1], "b": [2]}))
