"""The Python classes: their arguments, errors and protocols."""

import pickle
import tomllib

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import skipstone as ss
from support import CHECKOUT, cold, connect, ids, run_python


@pytest.fixture
def table(events):
    return cold(events)


def test_importing_and_scanning_loads_no_heavy_module(events):
    program = """
        import sys, numpy, skipstone
        table = skipstone.open(sys.argv[1])
        table.scan("id = $id", params={"id": 1}).to_arrow(), table.take([1])
        for q in [0.5, 1.0], numpy.ones(4, "float32")[::2]:
            table.scan(order_by="list_distance([id, 1], $q)", params={"q": q}, limit=1).to_arrow()
        print([name for name in ("typer", "rich", "pandas", "duckdb") if name in sys.modules])
    """
    assert run_python(program, events) == "[]"


def test_the_version_is_the_projects():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    assert ss.__version__ == project["version"]
    assert f"VERSION {ss.__version__} " in (CHECKOUT / "CMakeLists.txt").read_text()


def test_the_example_runs():
    assert "'reference': '54321'" in run_python((CHECKOUT / "examples/lookup.py").read_text())


@pytest.mark.parametrize(
    ("memory", "size"),
    [("2GiB", 2 << 30), ("1.5 gb", 1_500_000_000), ("512Mi", 512 << 20), (1 << 28, 1 << 28)],
)
def test_context_options(memory, size):
    context = ss.Context(memory=memory, threads=3, io_threads=5)
    assert (context.memory, context.threads, context.io_threads) == (size, 3, 5)


@pytest.mark.parametrize(
    "options",
    [{"memory": "lots"}, {"memory": 0}, {"memory": 1.5}, {"threads": 0}, {"io_threads": 2**40}],
)
def test_bad_context_options(options):
    with pytest.raises(ss.ArgumentError, match=next(iter(options))):
        ss.Context(**options)


@pytest.mark.parametrize("source", [None, 7, "", [], ["a", None], "a\0b"])
def test_bad_sources(source):
    with pytest.raises(ss.ArgumentError, match=r"must be a path|list of paths is empty"):
        ss.open(source)


@pytest.mark.parametrize(
    "options",
    [
        {"where": 7},
        {"where": "id = '\ud800'"},
        {"params": [1]},
        {"params": {"unused": 1}},
        {"columns": "id"},
        {"limit": -1},
        {"limit": 1.0},
        {"limit": True},
        {"limit": 2**63},
        {"skip": "no"},
        {"decoder": "fast"},
    ],
    ids=ascii,
)
def test_bad_scan_options(table, options):
    with pytest.raises(ss.ArgumentError, match=next(iter(options))):
        table.scan(**options)


def test_a_filter_error_points_at_the_place_and_suggests_a_name(table):
    with pytest.raises(ss.FilterError, match="bucket") as caught:
        table.scan("id > 1 AND buckte = 2")
    *_, text, pointer = str(caught.value).splitlines()
    assert pointer.index("^") == text.index("buckte")


@pytest.mark.parametrize(
    "where",
    ["id >", "id = 'x'", "text > 1", "id = $absent", "(" * 100_000, "id = \udcff", pc.field(0) > 1],
    ids=lambda where: ascii(str(where)[:20]),
)
def test_bad_filters(table, where):
    with pytest.raises(ss.FilterError, match=r"at position|name its fields"):
        table.scan(where)


def test_an_unknown_column_suggests_the_nearest(table):
    with pytest.raises(ss.SchemaError, match="bucket"):
        table.scan(columns=["buckte"])


def test_no_columns_still_gives_the_number_of_rows(table):
    assert table.scan("id < 150", columns=[]).to_arrow().shape == (150, 0)
    assert table.take([1, 1, 2], columns=[]).shape == (3, 0)


def test_no_rows_still_gives_the_columns(table):
    assert table.scan("id < 0").to_arrow().schema == table.take([]).schema == table.schema


@pytest.mark.parametrize(
    "row_ids",
    [
        [7, 3, 7],
        (np.int8(7), 3, np.uint64(7)),
        np.array([7, 3, 7], "uint64"),
        np.array([7, 3, 7], ">i4"),
        np.array([7, 0, 3, 0, 7])[::2],
        np.array([7, 3, 7], object),
        pa.array([0, 7, 3, 7])[1:],
        pa.chunked_array([[7], [3, 7]], pa.uint16()),
        pa.array([7, 3, 7]).dictionary_encode(),
        pd.Series([7, 3, 7], index=[2, 1, 0]),
        pl.Series([7, 3, 7]),
    ],
)
def test_row_ids_in_any_container(table, row_ids):
    assert table.take(row_ids)["id"].to_pylist() == [7, 3, 7]


@pytest.mark.parametrize(
    "row_ids",
    [
        7.5,
        "7",
        b"7",
        [1.0],
        [1, None],
        ["1"],
        [True, False],
        np.array([1.0]),
        np.array([True]),
        np.array([[1]]),
        np.array([1], "timedelta64[ns]"),
        np.ma.array([1, 2], mask=[False, True]),
        pa.array([1, None]),
        pa.array([1.0]),
        pa.table({"id": [1]}),
    ],
)
def test_row_ids_must_be_integers(table, row_ids):
    with pytest.raises(ss.ArgumentError, match="row"):
        table.take(row_ids, missing="skip")


@pytest.mark.parametrize("row_id", [-1, 40_000, 2**63 - 1, 2**63, 2**64 - 1])
def test_an_unknown_row_id_is_an_error_that_names_it(table, row_id):
    unsigned = [np.array([row_id], "uint64"), pa.array([row_id], pa.uint64())] if row_id > 0 else []
    for row_ids in [[0, row_id], *unsigned]:
        with pytest.raises(ss.RowIdError, match=str(row_id)):
            table.take(row_ids)


def test_missing_rows_are_skipped_or_null(table):
    assert table.take([5, 40_000, 4], missing="skip")["id"].to_pylist() == [5, 4]
    assert table.take([5, 40_000, 4], missing="null")["id"].to_pylist() == [5, None, 4]


def test_a_run_is_lazy_and_can_be_finished_with_read_all(table):
    run = table.scan(columns=["id"], ordered=True).to_batches()
    assert run.stats.read_calls == 0
    first = next(run)
    assert first["id"].to_pylist() + run.read_all()["id"].to_pylist() == list(range(40_000))
    assert list(run) == []
    assert run.progress == ss.Progress(files_done=10, files_total=10, rows=40_000)


def test_a_closed_run_does_not_look_finished(table):
    with table.scan().to_batches() as run:
        next(run)
    assert run.stats.pages_read > 0
    with pytest.raises(ss.ArgumentError, match="closed"):
        next(run)


def test_a_run_and_its_batches_outlive_their_table(events):
    run = cold(events).scan("id < 10", ordered=True).to_batches()
    batch = next(run)
    del run
    assert batch["text"][9].as_py() == "event 9"


def test_the_stream_is_lazy_and_repeatable(table):
    scan = table.scan("id < 5", columns=["id"])
    before = table.context.stats
    readers = [pa.RecordBatchReader.from_stream(scan) for _ in range(3)]
    assert pa.schema(scan) == scan.schema
    assert table.context.stats == before
    assert [reader.read_all().num_rows for reader in readers] == [5, 5, 5]


def test_the_stream_casts_to_a_requested_schema(table):
    schema = pa.schema({"id": pa.int16(), "text": pa.large_string()})
    scan = table.scan("id = 3", columns=["id", "text"])
    for source in (scan, scan.to_batches()):
        rows = pa.RecordBatchReader.from_stream(source, schema=schema).read_all()
        assert rows == pa.table({"id": [3], "text": ["event 3"]}, schema)


def test_duckdb_and_polars_read_a_scan(table):
    scan = table.scan("bucket = 7", columns=["id"])
    expected = sum(range(7, 40_000, 100))
    assert pl.DataFrame(scan)["id"].sum() == expected
    with connect() as duck:
        duck.register("scan", scan)
        assert duck.execute("SELECT sum(id) FROM scan").fetchone() == (expected,)


def test_an_arrow_expression_keeps_arrows_meaning(tmp_path):
    pl.DataFrame({"id": [0, 1, 2, 3], "f": [1.0, 9.0, np.nan, None]}).write_parquet(tmp_path / "t")
    table = ss.open(tmp_path / "t")
    assert ids(table.scan(~(pc.field("f") > 5))) == [0, 2]
    assert ids(table.scan("NOT (f > 5)")) == [0]
    assert ids(table.scan(~pc.field("f").isin([1.0]))) == [1, 2, 3]
    assert ids(table.scan("f NOT IN (1.0)")) == [1, 2]


def test_errors_pickle():
    error = pickle.loads(pickle.dumps(ss.FileError("a.parquet: gone")))
    assert (type(error), str(error)) == (ss.FileError, "a.parquet: gone")


def test_reprs(table):
    scan = table.scan("part = 1", columns=["id"])
    assert repr(table).startswith("<skipstone.Table of 10 files: id int64, bucket int64")
    assert repr(scan) == "<skipstone.Scan: id int64>"
    assert repr(scan.plan()[0]).endswith("4,000 rows>")
    assert repr(ss.Context(memory="1GiB", threads=1, io_threads=2)) == (
        "Context(memory='1.0 GiB', threads=1, io_threads=2)"
    )
    assert str(scan.explain()).splitlines()[1].split() == ["files", "path", "10", "9", "1", "1"]
