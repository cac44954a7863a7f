"""Early dates in Spark's legacy calendar are refused, and later ones read as any others do."""

from datetime import UTC, date, datetime

import pyarrow as pa
import pytest

import skipstone as ss
from support import DECODERS, cold, ids, measured, write

REFUSED = 'f.parquet.*column "at.*before 1582-10-15.*Julian'
# Julian 0001-01-01 is two days before the Gregorian one.
DAYS = pa.array([-719_164, None, -141_427, 19_000], pa.int32())
DATES = DAYS.view(pa.date32())
TIMES = DATES.cast(pa.timestamp("us", "UTC"))
FORMS = {"date": DATES, "int64": TIMES, "int96": TIMES}


def spark_file(folder, values, keys=None, int96=False, **options):
    keys = {f"org.apache.spark.{k}": v for k, v in (keys or {"version": "2.4.8"}).items()}
    data = pa.table({"id": range(len(values)), "at": values}, metadata=keys)
    return write(folder / "f.parquet", data, use_deprecated_int96_timestamps=int96, **options)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("keys", "julian"),
    [
        ({"version": "2.4.8"}, "date int64 int96"),
        ({"version": "3.0.3-vendor-1"}, "int96"),
        ({"version": "3.1.0"}, ""),
        ({"version": "10.0.0"}, ""),
        ({"version": "3.5.1", "legacyDateTime": "", "timeZone": "UTC"}, "date int64"),
        ({"version": "3.5.1", "legacyINT96": ""}, "int96"),
    ],
)
def test_the_footer_tells_the_calendar(tmp_path, keys, julian, form):
    table = cold(spark_file(tmp_path, FORMS[form], keys, form == "int96"))
    stored = FORMS[form].cast(table.schema.field("at").type)
    assert table.take([1, 2, 3])["at"].combine_chunks().equals(stored[1:])
    if form in julian:
        with pytest.raises(ss.SchemaError, match=REFUSED):
            table.scan().to_arrow()
    else:
        assert table.scan().to_arrow()["at"].combine_chunks().equals(stored)


@pytest.mark.parametrize("decoder", DECODERS)
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shape", ["struct", "list", "map"])
def test_values_at_any_depth(tmp_path, shape, form, decoder):
    def read(values):
        offsets = range(len(values) + 1)
        if shape == "struct":
            fields = [pa.field("x", values.type, nullable=False)]
            filled = values.fill_null(values[-1])
            values = pa.StructArray.from_arrays([filled], fields=fields, mask=values.is_null())
        elif shape == "list":
            values = pa.ListArray.from_arrays(offsets, values)
        else:
            values = pa.MapArray.from_arrays(offsets, ["key"] * len(values), values)
        return ids(cold(spark_file(tmp_path, values, int96=form == "int96")).scan(decoder=decoder))

    assert read(FORMS[form][1:]) == [0, 1, 2]
    with pytest.raises(ss.SchemaError, match=REFUSED):
        read(FORMS[form])


@pytest.mark.parametrize("where", ["at = '0001-01-01'", "at >= '0001-01-01'", "at < '0001-01-01'"])
def test_statistics_hide_no_such_row(tmp_path, where):
    options = {"write_page_index": True, "bloom_filter_options": {"at": {"ndv": 10}}}
    with pytest.raises(ss.SchemaError, match=REFUSED):
        cold(spark_file(tmp_path, DATES[:1], **options)).scan(where).count()


def test_later_values_are_skipped_as_usual(tmp_path):
    table = cold(spark_file(tmp_path, DATES[2:], row_group_size=1))
    assert table.scan("at < '1600-01-01'").to_arrow()["at"].to_pylist() == [date(1582, 10, 15)]
    rows, stats = measured(table.scan("at < '1582-10-15' OR at > '2030-01-01'"))
    assert (len(rows), stats.pages_read) == (0, 0)


def test_a_local_zone_shifts_timestamps_until_1900(tmp_path):
    keys = {"version": "3.5.1", "legacyDateTime": "", "timeZone": "Europe/Paris"}
    with pytest.raises(ss.SchemaError, match="before 1900"):
        cold(spark_file(tmp_path, [datetime(1800, 1, 1, tzinfo=UTC)], keys)).take([0])
    for unshifted in (date(1800, 1, 1), datetime(1, 1, 1)):
        assert cold(spark_file(tmp_path, [unshifted], keys)).take([0])["at"][0].as_py() == unshifted


def test_a_copy_does_not_inherit_the_calendar(tmp_path):
    spark_file(tmp_path, DATES[2:])
    write(tmp_path / "g.parquet", {"id": [2], "at": [date(1, 1, 1)]})
    copy = write(tmp_path / "copy" / "c.parquet", cold(tmp_path).scan().to_arrow())
    assert ids(cold(copy).scan("at = '0001-01-01'")) == [2]


def test_such_a_file_is_not_registered(tmp_path):
    lake = ss.Lake(f"ducklake:sqlite:{tmp_path}/lake.db", create=True)
    table = lake.create_table("t", pa.schema({"id": pa.int64(), "at": pa.date32()}))
    with pytest.raises(ss.SchemaError, match=REFUSED):
        table.register_files(spark_file(tmp_path, DATES))
