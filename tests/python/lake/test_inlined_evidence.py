"""Rows that the catalog holds are read as a file is, with statistics that are computed."""


def test_inlined_rows_are_judged_and_sharded_by_a_struct_field(lake):
    lake.sql("CREATE TABLE t(n INT, s STRUCT(k INT, v VARCHAR))")
    lake.sql("INSERT INTO t VALUES (1, {k: 7, v: 'a'}), (2, {k: 7, v: NULL})")
    table = lake.table()
    assert table.scan("s.v IS NULL").to_arrow().to_pylist() == [{"n": 2, "s": {"k": 7, "v": None}}]
    assert table.scan("n > 2").explain().rows_to_read == 0
    assert table.scan("s.k = 7").explain().rows_fully_matched == 2
    assert [shard.key for shard in table.shards("s.k")] == [7]

    lake.sql("INSERT INTO t VALUES (3, NULL)")
    table = lake.table()
    assert table.scan("s.k IS NULL").to_arrow()["n"].to_pylist() == [3]
    assert table.scan("s.k = 7").count() == 2
    assert table.scan("s.k = 7").verify()
