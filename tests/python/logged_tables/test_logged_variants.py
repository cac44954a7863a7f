"""Variants and geometries in Delta and Iceberg tables."""

import json
import struct

import pyarrow as pa
import pytest

import skipstone as ss
from delta_logs import DeltaLog, field
from iceberg_files import IcebergFiles

NAMES = b"\1\1\0\1a"
WHOLE = pa.array(
    [{"metadata": NAMES, "value": value} for value in (b"\2\1\0\0\2\x0c\7", b"\0")] + [None]
)
SHREDDED = pa.array(
    [{"metadata": NAMES, "typed_value": {"a": {"typed_value": n}}} for n in (8, 9, None)]
)
POINT = struct.pack("<BIdd", 1, 1, 1, 2)


def make(root, form, kinds, *files):
    if form == "delta":
        log = DeltaLog(root, kinds, features=["variantType", "variantShredding", "geospatial"])
        log.commit(*(log.file(rows, {"nullCount": dict.fromkeys(kinds, 0)}) for rows in files))
    else:
        table = IcebergFiles(root, kinds, version=3)
        table.commit([table.file(rows) for rows in files])
    return ss.open(root)


@pytest.mark.parametrize("form", ["delta", "iceberg"])
def test_a_variants_own_null_is_a_value(tmp_path, form):
    table = make(tmp_path / "t", form, {"v": "variant"}, {"v": WHOLE}, {"v": SHREDDED})
    found = table.scan(ordered=True).to_arrow()["v"].to_pylist()
    assert found == ['{"a":7}', "null", None, '{"a":8}', '{"a":9}', "{}"]
    assert table.scan("v IS NULL").count() == 1
    assert table.scan("v->>'a' IS NULL").count() == 3
    scan = table.scan("v->>'a' = '7'")
    assert (scan.count(), scan.explain().rows_to_read) == (1, 3)


def test_variants_in_a_struct_and_in_a_list(tmp_path):
    kinds = {
        "s": {"type": "struct", "fields": [field("v", "variant")]},
        "l": {"type": "array", "elementType": "variant", "containsNull": True},
    }
    rows = {
        "s": pa.StructArray.from_arrays([SHREDDED], ["v"], mask=pa.array([False, True, False])),
        "l": pa.ListArray.from_arrays([0, 0, 3, 3], WHOLE),
    }
    table = make(tmp_path / "t", "delta", kinds, rows)
    assert table.scan().to_arrow().to_pydict() == {
        "s": [{"v": '{"a":8}'}, None, {"v": "{}"}],
        "l": [[], ['{"a":7}', "null", None], []],
    }
    assert table.scan(columns={"a": "s.v->>'a'"}).to_arrow()["a"].to_pylist() == ["8", None, None]


@pytest.mark.parametrize("form", ["delta", "iceberg"])
def test_geometries_name_their_coordinates_and_edges(tmp_path, form):
    expected = {
        "geometry": {"crs": "OGC:CRS84"},
        "geometry(EPSG:3857)": {"crs": "EPSG:3857"},
        "geography": {"crs": "OGC:CRS84", "edges": "spherical"},
        "geography(EPSG:4326, karney)": {"crs": "EPSG:4326", "edges": "karney"},
    }
    kinds = {f"g{n}": kind for n, kind in enumerate(expected)}
    rows = make(tmp_path / "t", form, kinds, {name: [POINT] for name in kinds}).scan().to_arrow()
    assert rows.to_pylist() == [dict.fromkeys(kinds, POINT)]
    described = [json.loads(each.metadata[b"ARROW:extension:metadata"]) for each in rows.schema]
    assert described == list(expected.values())
