"""What `key=value` folders say about their rows, however the table's path is spelled."""

import datetime as dt
import os
import pickle

import pyarrow as pa
import pytest

import skipstone as ss
from support import ids, write


def column(table, name, where=None):
    return table.scan(where, ordered=True).to_arrow()[name].to_pylist()


@pytest.mark.parametrize(
    ("names", "values"),
    [
        (["007", "7"], ["007", "7"]),
        (["01", "02"], ["01", "02"]),
        (["-0", "0"], ["-0", "0"]),
        (["-3", "0"], [-3, 0]),
        (["1", "9223372036854775808"], ["1", "9223372036854775808"]),
        (["1", "NULL"], [1, None]),
        (["2026-03-01", "NULL"], [dt.date(2026, 3, 1), None]),
        (["NULL", "a"], ["NULL", "a"]),
        (["", "1"], ["", "1"]),
    ],
)
def test_a_value_keeps_its_meaning(tmp_path, names, values):
    for number, name in enumerate(names):
        write(tmp_path / f"k={name}/0.parquet", {"id": [number]})
    assert column(ss.open(tmp_path), "k") == values


def test_a_schema_makes_numbers_of_padded_values(tmp_path):
    write(tmp_path / "month=03/0.parquet", {"id": [0]})
    table = ss.open(tmp_path, schema=pa.schema({"id": pa.int64(), "month": pa.int8()}))
    assert column(table, "month", "month = 3") == [3]


def test_a_time_without_an_offset_fits_only_an_instant_in_utc(tmp_path):
    write(tmp_path / "at=2026-03-01 10%3A15%3A00.5/0.parquet", {"id": [0]})
    table = ss.open(tmp_path, schema=pa.schema({"at": pa.timestamp("ms", "UTC")}))
    assert column(table, "at") == [dt.datetime(2026, 3, 1, 10, 15, 0, 500_000, dt.UTC)]
    with pytest.raises(ss.SchemaError, match="at="):
        ss.open(tmp_path, schema=pa.schema({"at": pa.timestamp("ms", "Asia/Tokyo")}))


@pytest.mark.parametrize("zone", [None, dt.UTC])
@pytest.mark.parametrize("given", [False, True])
def test_a_day_does_not_replace_stored_timestamps(tmp_path, zone, given):
    rows = pa.table({"ts": [dt.datetime(2026, 3, 1, 10, tzinfo=zone)]})
    write(tmp_path / "ts=2026-03-01/0.parquet", rows)
    table = ss.open(tmp_path, schema=rows.schema if given else None)
    assert column(table, "ts", "ts > '2026-03-01 09:00:00'") == rows["ts"].to_pylist()


SCHEMA = pa.schema({"id": pa.int64(), "shop": pa.int64()})


@pytest.mark.parametrize("options", [{}, {"union_by_name": True}, {"schema": SCHEMA}], ids=str)
@pytest.mark.parametrize("source", ["shop=9", "shop=9/t", "shop=9/t/*", "shop=9/t/0.parquet"])
def test_a_folder_above_the_source_yields_to_the_file(tmp_path, source, options):
    write(tmp_path / "shop=9/t/0.parquet", {"id": [0, 1], "shop": [4, 5]})
    table = pickle.loads(pickle.dumps(ss.open(tmp_path / source, **options)))
    assert column(table, "shop") == [4, 5]
    assert (ids(table.scan("shop = 5")), table.scan("shop = 9").count()) == ([1], 0)
    assert table.info().partition_columns == []


def test_a_folder_inside_the_source_wins(tmp_path):
    write(tmp_path / "shop=9/0.parquet", {"shop": [4]})
    assert column(ss.open(tmp_path), "shop") == [9]


@pytest.mark.parametrize("options", [{}, {"union_by_name": True}, {"schema": SCHEMA}], ids=str)
def test_a_folder_above_stands_in_where_a_file_lacks_the_column(tmp_path, options):
    write(tmp_path / "shop=9/0.parquet", {"id": [0]})
    write(tmp_path / "shop=9/1.parquet", {"id": [1], "shop": [4]})
    table = ss.open(tmp_path / "shop=9", **options)
    assert (column(table, "shop"), ids(table.scan("shop = 4"))) == ([9, 4], [1])


def test_a_list_of_partitions_is_skipped_by_its_paths(tmp_path):
    files = [write(tmp_path / f"shop={n}/0.parquet", {"id": [n]}) for n in range(5)]
    table = ss.open(files, context=ss.Context())
    assert (ids(table.scan("shop = 3")), table.context.stats.footers_read) == ([3], 2)
    write(files[4], {"id": [4], "shop": [40]})
    with pytest.raises(ss.SchemaError, match="union_by_name"):
        ss.open(files).scan().to_arrow()
    assert column(ss.open(files, union_by_name=True), "shop") == [0, 1, 2, 3, 40]


def test_every_spelling_reads_the_same(tmp_path, monkeypatch):
    folder = tmp_path / "stage=raw/my items"
    write(folder / "day=1/0.parquet", {"id": [0]})
    (tmp_path / "other=x").mkdir()
    (tmp_path / "latest").symlink_to(folder)
    monkeypatch.chdir(folder.parent)
    monkeypatch.setenv("HOME", str(tmp_path))
    for source in [
        folder,
        "my items",
        ".//my items/./",
        "../other=x/../stage=raw/my items",
        "../latest",
        "../latest/*/*.parquet",
        "~/latest",
        folder.as_uri(),
        folder.as_uri().replace("file://", "file:"),
        folder.as_uri().replace("file://", "file://localhost"),
    ]:
        rows = ss.open(source).scan().to_arrow().to_pylist()
        assert rows == [{"id": 0, "stage": "raw", "day": 1}], source


def test_a_link_may_be_a_partition(tmp_path):
    write(tmp_path / "store/0.parquet", {"id": [0]})
    (tmp_path / "t").mkdir()
    (tmp_path / "t/day=4").symlink_to("../store")
    for source in ("t", "t/day=4", "t/day=4/0.parquet"):
        assert column(ss.open(tmp_path / source), "day") == [4]


def test_a_file_counts_once_and_in_one_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for day in (1, 2):
        write(tmp_path / f"t/day={day}/0.parquet", {"id": [day]})
    os.symlink("day=2", "t/current")
    os.symlink("t/day=1/0.parquet", "alias.parquet")
    for sources in [
        "t",
        ["./t/day=2", "t//day=1", tmp_path / "t"],
        ["t/day=2/../day=2/0.parquet", "alias.parquet", (tmp_path / "t").as_uri()],
        "t/*/0.parquet",
    ]:
        rows = ss.open(sources).scan(ordered=True).to_arrow().to_pylist()
        assert rows == [{"id": 1, "day": 1}, {"id": 2, "day": 2}], sources


def test_a_uri_of_another_machine_is_refused():
    with pytest.raises(ss.ArgumentError, match="absolute path on this machine"):
        ss.open("file://data/events")
