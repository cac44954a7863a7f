"""Folders whose files were written at different times, with columns and types that drift."""

import datetime as dt

import pandas as pd
import pyarrow as pa
import pytest

import skipstone as ss
from support import write


def folder_of(tmp_path, *files):
    for number, data in enumerate(files):
        if isinstance(data, pd.DataFrame):
            data.to_parquet(tmp_path / f"{number}.parquet")
        else:
            write(tmp_path / f"{number}.parquet", data)
    return tmp_path


def values(table, where=None):
    scan = table.scan(where, ordered=True)
    rows = scan.to_arrow()
    rows.validate(full=True)
    assert (scan.count(), scan.verify().lies) == (len(rows), [])
    return rows["v"].to_pylist()


GAPS = pa.array([None], pa.float64())
NO_ROWS = pa.array([], pa.float64())
DAY, NOON = dt.datetime(2026, 3, 1), dt.datetime(2026, 3, 1, 12)
MANY = [f"c{n}" for n in range(200)]


def categories(names):
    return pa.array(pd.Categorical(names))


# The files' columns, the joined type, and whether the first file's schema is enough.
DRIFTS = {
    "null first": ([pa.nulls(1), pa.nulls(1), ["a"]], pa.string(), True),
    "null field first": ([[{"x": None}], [{"x": 1}]], pa.struct({"x": pa.int64()}), True),
    "empty lists first": ([[[]], [["a"]]], pa.list_(pa.string()), True),
    "no rows first": ([NO_ROWS, ["a"]], pa.string(), True),
    "no rows later": ([[[1]], NO_ROWS], pa.list_(pa.int64()), True),
    "only gaps later": ([["a"], GAPS], pa.string(), True),
    "only gaps first": ([GAPS, ["a"]], pa.string(), False),
    "only gaps beside large integers": ([[2**60 + 1], GAPS], pa.int64(), True),
    "a gap later": ([[1], [2.0, None]], pa.float64(), True),
    "a gap first": ([[2.0, None], [1]], pa.float64(), True),
    "a fraction later": ([[1], [2.5]], pa.float64(), False),
    "more categories": (
        [categories(["a"]), categories(MANY)],
        pa.dictionary(pa.int32(), pa.string()),
        False,
    ),
    "no longer categories": ([categories(["a"]), MANY], pa.string(), False),
}


@pytest.mark.parametrize("name", DRIFTS)
def test_every_value_is_read_or_the_error_says_how(tmp_path, name):
    columns, joined, by_default = DRIFTS[name]
    arrays = [pa.array(each) for each in columns]
    folder = folder_of(tmp_path, *({"v": each} for each in arrays))
    expected = [value for each in arrays for value in each.to_pylist()]
    present = [value for value in expected if value is not None]
    union = ss.open(folder, union_by_name=True)
    assert str(union.schema.field("v").type).replace("large_", "").replace(
        "element", "item"
    ) == str(joined)
    for table in [union, *[ss.open(folder)] * by_default]:
        assert (values(table), values(table, "v IS NOT NULL")) == (expected, present)
        assert table.take(range(len(expected))[::-1])["v"].to_pylist() == expected[::-1]
    if not by_default:
        with pytest.raises(ss.SchemaError, match=r"1\.parquet.*union_by_name"):
            values(ss.open(folder))


def test_dates_join_timestamps(tmp_path):
    table = ss.open(folder_of(tmp_path, {"v": [DAY.date()]}, {"v": [NOON]}), union_by_name=True)
    assert (values(table), values(table, "v < '2026-03-01 01:00'")) == ([DAY, NOON], [DAY])


@pytest.mark.parametrize("kind", [pa.int64(), pa.float64()])
def test_filters_hold_across_integers_and_floats(tmp_path, kind):
    folder = folder_of(tmp_path, {"v": [1, 5]}, {"v": [5.0, None, 9.0]})
    table = ss.open(folder, schema=pa.schema({"v": kind}))
    for _ in range(2):
        assert (values(table, "v = 5"), values(table, "v > 5")) == ([5, 5], [9])
        table.create_index("v")


def test_an_integer_is_never_rounded(tmp_path):
    table = ss.open(folder_of(tmp_path, {"v": [2**53 + 1]}, {"v": [0.5]}), union_by_name=True)
    with pytest.raises(ss.SchemaError, match=r'0\.parquet.*"v"'):
        values(table)


def test_categories_of_all_files_reach_pandas(tmp_path):
    frames = [pd.DataFrame({"v": pd.Categorical(part)}) for part in (MANY[:100], MANY[100:])]
    table = ss.open(folder_of(tmp_path, *frames), union_by_name=True)
    assert list(table.scan(ordered=True).to_arrow().to_pandas()["v"]) == MANY


def test_a_typed_first_file_is_the_only_one_read_at_first(tmp_path):
    folder = folder_of(tmp_path, *[{"v": [1]}] * 4)
    assert ss.open(folder, context=ss.Context()).context.stats.footers_read == 1


def test_what_the_first_file_requires_may_be_null_later(tmp_path):
    def schema(nullable):
        inner = pa.field("x", pa.int8(), nullable)
        return pa.schema(
            [pa.field("v", pa.list_(pa.field("element", pa.struct([inner]))), nullable)]
        )

    later = [None, [{"x": None}]]
    files = pa.table({"v": [[{"x": 1}]]}, schema(False)), pa.table({"v": later}, schema(True))
    table = ss.open(folder_of(tmp_path, *files))
    assert (table.schema, values(table)) == (schema(True), [[{"x": 1}], *later])
    assert ss.open(tmp_path / "0.parquet").schema == schema(False)


def test_nullable_integers_reach_pandas_exactly(tmp_path):
    large = pd.array([2**62 + 1, None], dtype="Int64")
    folder = folder_of(tmp_path, pd.DataFrame({"v": large}), pd.DataFrame({"v": large, "w": large}))
    table = ss.open(folder, union_by_name=True)
    for rows in [
        table.scan(ordered=True).to_arrow(),
        table.scan(columns=["rowid", "w"], ordered=True).to_arrow(),
        table.take(range(4), columns=["w"]),
    ]:
        assert int(rows.to_pandas()["w"][2]) == 2**62 + 1


def test_pandas_is_not_told_of_a_type_that_was_widened(tmp_path):
    narrow = pd.DataFrame({"v": pd.array([1], dtype="Int8")})
    table = ss.open(folder_of(tmp_path, narrow, {"v": [300]}), union_by_name=True)
    assert list(table.scan(ordered=True).to_arrow().to_pandas()["v"]) == [1, 300]


def test_row_ids_join_the_numbered_columns_of_a_frame(tmp_path):
    table = ss.open(folder_of(tmp_path, pd.DataFrame([[5, 6]])))
    assert list(table.scan(columns=["rowid", "1"]).to_arrow().to_pandas()) == ["rowid", "1"]


LATER = {
    "w": ({"id": [0]}, {"id": [1], "w": [2]}),
    "s.y": ({"id": [0], "s": [{"x": 1}]}, {"id": [1], "s": [{"x": 1, "y": 2}]}),
    "l.element.y": ({"id": [0], "l": [[{"x": 1}]]}, {"id": [1], "l": [[{"x": 1, "y": 2}]]}),
}
READS = {
    "scan": lambda table, **more: table.scan(**more).to_arrow(),
    "plan": lambda table, **more: table.scan(**more).plan()[0].read(),
    "sort": lambda table, **more: table.scan(order_by="id DESC", **more).to_arrow(),
    "top": lambda table, **more: table.scan(order_by="id DESC", limit=2, **more).to_arrow(),
    "take": lambda table, **more: table.take([1, 0], **more),
    "gather": lambda table, **more: table.gather(lookup="take", **more).take([1, 0]),
    "gather all": lambda table, **more: table.gather(lookup="scan", **more).take([1, 0]),
}


@pytest.mark.parametrize("read", READS)
@pytest.mark.parametrize("name", LATER)
def test_a_later_column_is_never_left_out_silently(tmp_path, name, read):
    folder = folder_of(tmp_path, *LATER[name])
    table = ss.open(folder)
    with pytest.raises(ss.SchemaError, match=rf'1\.parquet.*"{name}".*union_by_name.*columns'):
        READS[read](table)
    assert len(READS[read](table, columns=["id"])) == table.scan().count() == 2
    assert READS[read](ss.open(folder, schema=table.schema)).schema == table.schema
    later = pa.table(LATER[name][1]).to_pylist()[0]
    assert later in READS[read](ss.open(folder, union_by_name=True)).to_pylist()


def test_naming_a_struct_asks_for_all_of_it(tmp_path):
    table = ss.open(folder_of(tmp_path, *LATER["s.y"]))
    assert table.scan(columns=["s.x"]).to_arrow().num_rows == 2
    with pytest.raises(ss.SchemaError, match=r"s\.y"):
        table.scan(columns=["s"]).to_arrow()
    assert any('"s.y"' in note for note in table.info().notes)
