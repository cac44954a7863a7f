"""The join of one aligned group, which Spark and Ray run, against DuckDB's."""

import pickle

import pyarrow as pa
import pytest

import skipstone as ss
from skipstone._group_join import GroupJoin
from support import connect

LEFT = pa.table({"k": pa.array([1, 2, 2, None], pa.int8()), "v": [[1], [2], None, [4]]})
RIGHT = pa.table({"k": [2, 2, 300, None], "v": pa.array(list("abcd"), pa.string_view())})


@pytest.mark.parametrize("how", ["inner", "left", "right", "full", "semi", "anti"])
@pytest.mark.parametrize("key", ["k", "other"])
@pytest.mark.parametrize("sizes", [(4, 4), (0, 4), (4, 0)])
def test_agrees_with_duckdb(how, key, sizes):
    left, right = LEFT[: sizes[0]], RIGHT.rename_columns([key, "v"])[: sizes[1]]
    joiner = GroupJoin(left.schema, right.schema, on=("k", key), how=how)
    joined = pickle.loads(pickle.dumps(joiner)).join(left, right)
    with connect() as duck:
        duck.register("a", left).register("b", right)
        on = "USING (k)" if key == "k" else "ON k = other"
        expected = duck.sql(f"FROM a {how} JOIN b {on}").fetchall()
    rows = zip(*(column.to_pylist() for column in joined.columns), strict=True)
    assert sorted(rows, key=repr) == sorted(expected, key=repr)
    assert joined.schema == joiner.schema
    assert joiner.needs(*map(bool, sizes)) == (bool(expected) or all(sizes))
    assert how in ("semi", "anti") or joined.column_names[-1] == "v_right"


def test_refusals():
    with pytest.raises(ss.SchemaError, match='right scan has no column "x"'):
        GroupJoin(LEFT.schema, RIGHT.schema, on=("k", "x"), how="inner")
    with pytest.raises(ss.ArgumentError, match="how must be"):
        GroupJoin(LEFT.schema, RIGHT.schema, on="k", how="cross")
