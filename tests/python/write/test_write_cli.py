import pyarrow as pa
import pytest

import skipstone as ss
import support


@pytest.fixture
def address(tmp_path):
    return f"ducklake:sqlite:{tmp_path}/lake.db"


def test_the_verbs(cli, address, tmp_path):
    first = support.write(tmp_path / "a.parquet", {"k": [1, 2], "v": ["a", "b"]})
    with pa.ipc.new_file(
        tmp_path / "b.arrow", pa.schema({"v": pa.string(), "k": pa.int8()})
    ) as out:
        out.write(pa.record_batch({"v": ["c"], "k": pa.array([3], pa.int8())}))
    (tmp_path / "c.jsonl").write_text('{"k": 3, "v": "2026-01-01"}\n{"k": 4, "v": null}\n')
    for args, said in [
        (["load", first, tmp_path / "b.arrow"], "1: created t with 3 rows"),
        (["load", tmp_path / "c.jsonl", "--merge-on", "k"], "inserted 1 row, updated 1 row"),
        (["update", "--set", "k=10", "--set-null", "v", "-w", "k = 1"], "updated 1 row"),
        (["delete", "-w", "k = $k", "-p", "k=2"], "deleted 1 row"),
        (["load", first, "--register"], "inserted 2 rows"),
        (["compact"], "added 1 file, removed 4 files"),
    ]:
        assert said in cli(args[0], address, "t", *args[1:]).out
    assert cli("delete", address, "t").code == 2
    expired = cli("expire", address, "--older-than", "0", "--grace", "0").out
    assert "expired 6 snapshots" in expired
    assert "kept 1 file outside" in expired
    assert cli("take", address, "t", 0, 2, 3).out == "k,v\n10,\n3,2026-01-01\n4,\n"


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        ([1, 1], ["--merge-on", "k"], "more than once"),
        ([1, None], ["--merge-on", "k"], "null"),
        ([1, 2], ["--merge-on", "key"], '"key"'),
        ([1, 2], ["--register", "--partition-by", "k"], "several partitions"),
    ],
)
def test_a_new_table_comes_with_its_rows_or_not_at_all(
    cli, address, tmp_path, keys, options, message
):
    path = support.write(tmp_path / "a.parquet", {"k": keys})
    assert message in cli("load", address, "t", path, *options).err
    assert list(tmp_path.iterdir()) == [path]

    support.write(path, {"k": [3]})
    options = [option.replace("key", "k") for option in options]
    assert cli("load", address, "t", path, *options).out == "snapshot 1: created t with 1 row\n"
    assert cli("take", address, "t", 0).out == "k\n3\n"
    assert (ss.Lake(address).table("t").files == [str(path)]) == ("--register" in options)
