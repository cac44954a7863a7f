"""A lake's file that is missing, fails a checksum or contradicts the catalog."""

import pickle
from pathlib import Path

import pytest

import skipstone as ss
from parquet_bytes import flipped, footer_start, pages_end, replace_in_footer, text
from test_footer_readers import planned


def cold_table(lake):
    return ss.Lake(lake.address, context=ss.Context()).table("t")


def change_id(path, name, old, new):
    """Of a column with a converted type, which DuckDB's integers have."""
    data = Path(path).read_bytes()
    at = data.index(text(name), footer_start(data))
    element = data[at : at + len(text(name)) + 4]
    assert element[-1] == 2 * old
    replace_in_footer(path, element, element[:-1] + bytes([2 * new]))


@pytest.fixture
def evolved(lake):
    """The ids are 1 for id, 2 for a dropped column, 3 for price and 4 for later."""
    lake.sql("""
        CREATE TABLE t (id INTEGER, gone INTEGER, price INTEGER);
        ALTER TABLE t DROP gone;
        INSERT INTO t SELECT range, range * 10 FROM range(50);
        ALTER TABLE t ADD later INTEGER;
        INSERT INTO t SELECT range, 1, 1 FROM range(50);
    """)
    return lake


@pytest.mark.parametrize("new_id", [1, 2, 4, 11], ids=["taken", "dropped", "later", "unknown"])
def test_a_column_with_another_id_is_not_read_or_compacted_as_nulls(evolved, new_id):
    files = cold_table(evolved).files
    change_id(files[0], "price", 3, new_id)
    for verb in (
        lambda table: table.scan().to_arrow(),
        lambda table: table.take([3], columns=["price"]),
        lambda table: table.scan().verify(),
        lambda table: planned(table.scan()),
        lambda table: table.compact(rewrite=True),
    ):
        with pytest.raises(ss.FileError, match=rf"{Path(files[0]).name}.*field id"):
            verb(cold_table(evolved))
    assert cold_table(evolved).files == files


def test_a_task_in_another_process_misses_a_column_that_its_plan_saw(evolved):
    table = cold_table(evolved)
    (task,) = table.scan().plan()
    sent = pickle.dumps(task)
    change_id(table.files[1], "price", 3, 2)
    with pytest.raises(ss.FileError, match="price"):
        pickle.loads(sent).read(context=ss.Context())


def test_its_values_are_not_taken_for_a_later_column(evolved):
    change_id(cold_table(evolved).files[0], "price", 3, 4)
    with pytest.raises(ss.FileError, match="price"):
        cold_table(evolved).scan(columns=["later"]).to_arrow()


def test_columns_that_a_file_never_had_are_null(evolved):
    evolved.sql("""
        ALTER TABLE t DROP price;
        ALTER TABLE t ADD price INTEGER;
        BEGIN;
        INSERT INTO t SELECT range, 2, 2 FROM range(50);
        ALTER TABLE t ADD last INTEGER;
        COMMIT;
    """)
    rows = cold_table(evolved).scan().to_arrow()
    assert [column.null_count for column in rows.columns] == [0, 50, 100, 150]
    for tasks in (cold_table(evolved).scan().plan(), planned(cold_table(evolved).scan())):
        (task,) = pickle.loads(pickle.dumps(tasks))
        assert task.read() == rows
    assert cold_table(evolved).scan().verify()


def test_embedded_row_ids_that_lost_their_field_id(lake):
    lake.sql("CREATE TABLE t AS SELECT range AS id FROM range(100)")
    lake.sql("UPDATE t SET id = -id WHERE id >= 50")
    replace_in_footer(cold_table(lake).files[1], b"\xa8\xfe\xff\xff\x0f", b"\xa8\xfe\xfd\xff\x0f")
    with pytest.raises(ss.FileError, match="_ducklake_internal_row_id"):
        cold_table(lake).scan(columns=["rowid"]).to_arrow()


HARM = {
    "missing": lambda path: path.unlink(),
    "page": lambda path: path.write_bytes(flipped(path.read_bytes(), pages_end(path) - 1)),
    "page index": lambda path: path.write_bytes(flipped(path.read_bytes(), pages_end(path) + 3)),
    "footer": lambda path: path.write_bytes(flipped(path.read_bytes(), path.stat().st_size - 30)),
}


@pytest.mark.parametrize("harm", HARM.values(), ids=HARM)
def test_verify_lists_each_bad_file_whatever_the_handle_has_cached(tmp_path, harm):
    lake = ss.Lake(f"ducklake:sqlite:{tmp_path}/lake.db", create=True)
    table = lake.create_table("t", {"id": range(3000), "x": [i / 3 for i in range(3000)]})
    table.delete("id < 500")
    assert table.scan("id < 0").verify()
    assert table.scan().to_arrow().num_rows == 2500
    paths = list(tmp_path.rglob("*.parquet"))
    for path in paths:
        harm(path)
    with pytest.raises(ss.FileError, match="2 files are damaged or missing") as error:
        table.scan("id < 0").verify()
    assert all(path.name in str(error.value) for path in paths)
