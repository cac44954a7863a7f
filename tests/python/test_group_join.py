"""The join of one aligned group, which Ray runs, against DuckDB's."""

import math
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
    with pytest.raises(ss.SchemaError, match="cannot join keys of list"):
        GroupJoin(LEFT.schema, LEFT.schema, on=["k", "v"], how="inner")
    for keys in ({"on": []}, {"on": ["k", 1]}, {"on": "k", "right_on": ["k", "v"]}):
        with pytest.raises(ss.ArgumentError, match="on must be"):
            GroupJoin(LEFT.schema, RIGHT.schema, **keys, how="inner")


@pytest.mark.parametrize("how", ["inner", "left", "right", "full", "semi", "anti"])
@pytest.mark.parametrize(
    ("keys", "sql"),
    [
        ({"on": ["k", "f"]}, "USING (k, f)"),
        ({"on": ("k", "f", "n")}, "USING (k, f, n)"),
        ({"on": ("k",)}, "USING (k)"),
        ({"on": "k", "right_on": "n"}, "ON a.k = b.n"),
        ({"on": ("k", "n"), "right_on": ("n", "k")}, "ON a.k = b.n AND a.n = b.k"),
    ],
)
def test_keys_of_several_columns(how, keys, sql):
    left = pa.table(
        {"k": [1, 1, 1, 2, None], "f": [0.0, math.nan, None, 5, 5], "n": [1, 2, 3, 1, 5]}
    )
    right = pa.table({"k": [1, 1, 1, 3], "f": [-0.0, -math.nan, None, 5], "n": [1, 9, 2, 4]})
    joined = GroupJoin(left.schema, right.schema, **keys, how=how).join(left, right)
    with connect() as duck:
        for name, rows in {"a": left, "b": right, "joined": joined}.items():
            duck.from_arrow(rows).create(name)  # Its scan of Arrow data would lose NaN.
        expected = f"FROM a {how} JOIN b {sql}"
        assert len(joined) == len(duck.sql(expected).fetchall())
        assert not duck.sql(f"FROM joined EXCEPT ALL {expected}").fetchall()
