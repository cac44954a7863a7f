"""JSON compares as its stored text, and slips that are usual in filters on logs get advice."""

import pyarrow as pa
import pytest

import skipstone as ss
from support import connect, ids, write

DOCUMENTS = pa.array(['"bob"', "7", '{"k":"bob"}', None], pa.json_())
DATA = pa.table({"id": range(4), "j": DOCUMENTS, "log.level": list("abcd")})


@pytest.fixture
def table(tmp_path):
    return ss.open(write(tmp_path / "a.parquet", DATA))


def in_duckdb(table, where):
    found = connect().read_parquet(table.files).filter(where).select("id").fetchall()
    return [row[0] for row in found]


@pytest.mark.parametrize(
    "where", ["j = '\"bob\"'", "j IN ('7', NULL)", "(j ->> '$') = 'bob'", "j LIKE '%bob%'"]
)
def test_json_and_its_text_compare(table, where):
    assert ids(table.scan(where)) == in_duckdb(table, where) != []


@pytest.mark.parametrize(
    ("where", "advice"),
    [("j = 7", "->>"), ("log.level = 'a'", 'as in "log.level"'), ("@time > 1", "double quotes")],
)
def test_slips_in_filters_on_logs_get_advice(table, where, advice):
    with pytest.raises(ss.FilterError, match=advice):
        table.scan(where)
