"""Delete files that hold a deletion vector for each of several snapshots."""

import json
import struct
import zlib

import pytest
from our_lake import rows

import skipstone as ss


def vector(*positions):
    """One Roaring bitmap of one array container."""
    body = b"\xd1\xd3\x39\x64" + struct.pack(
        f"<QIIIHHI{len(positions)}H", 1, 0, 12346, 1, 0, len(positions) - 1, 16, *positions
    )
    return struct.pack(">I", len(body)) + body + struct.pack(">I", zlib.crc32(body))


def container(blobs, flags=0, edit=lambda text: text):
    """`blobs` are pairs of a snapshot, or None, and bytes."""
    file, listed = b"PFA1", [{"type": "a-sketch", "offset": 0, "length": 1, "fields": [1]}]
    for snapshot, blob in blobs:
        properties = {} if snapshot is None else {"ducklake-snapshot-id": str(snapshot)}
        place = {"offset": len(file), "length": len(blob), "snapshot-id": -1}
        listed.append({"type": "deletion-vector-v1", **place, "properties": properties})
        file += blob
    footer = edit(json.dumps({"blobs": listed, "properties": {"by": "]"}}, indent=1)).encode()
    return file + b"PFA1" + footer + struct.pack("<II", len(footer), flags) + b"PFA1"


def with_deletes(lake, content):
    """Ten rows, of which snapshot 2 deleted 1 and 7, and snapshot 3 deleted 4."""
    lake.sql("""CALL l.set_option('data_inlining_row_limit', 0);
        CREATE TABLE t AS SELECT range AS k FROM range(10);
        DELETE FROM t WHERE k IN (1, 7); DELETE FROM t WHERE k = 4""")
    (lake.folder / "data/main/t/a-delete.puffin").write_bytes(content)
    lake.edit(
        "UPDATE ducklake_delete_file SET path = 'a-delete.puffin', format = 'puffin', "
        "file_size_bytes = ?",
        len(content),
    )


GOOD = [(3, vector(1, 4, 7)), (2, vector(1, 7))]


def missing(table):
    return sorted(set(range(10)) - {k for (k,) in rows(table, "k")})


def test_each_snapshot_sees_its_own_vector_through_later_writes(lake):
    with_deletes(lake, container(GOOD))
    table = lake.table()
    assert table.scan().verify()
    for write in (table.refresh, lambda: table.delete("k = 9"), table.compact):
        write()
        assert [missing(lake.table(snapshot=s)) for s in (1, 2, 3)] == [[], [1, 7], [1, 4, 7]]
        assert lake.table(snapshot=2).scan().count() == 8
        feed = table.changes(2, 3, columns=["snapshot_id", "k"]).to_arrow().to_pylist()
        assert sorted((row["snapshot_id"], row["k"]) for row in feed) == [(2, 1), (2, 7), (3, 4)]
    assert missing(table) == [1, 4, 7, 9]


def test_vectors_without_snapshots_add_up(lake):
    with_deletes(lake, container([(None, vector(1, 7)), (None, vector(4))]))
    assert missing(lake.table()) == [1, 4, 7]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"PFA1", "no footer"),
        (container(GOOD)[:-1], "no footer"),
        (container(GOOD, flags=1), "compressed"),
        (container([]), "no deletion vector"),
        (container([(2, vector(1)), (None, vector(1, 4))]), "only some"),
        (container([(2, vector(1, 7)), (3, vector(4))]), "lacks earlier"),
        (container([("x", vector(1))]), "no valid snapshot"),
        (container([(2, vector(10))]), "position 10"),
        (container(GOOD, edit=lambda text: text[:-1]), "malformed"),
        (container(GOOD, edit=lambda text: "[]"), "malformed"),
        (container(GOOD, edit=lambda text: '{"a":' + "[" * 100_000), "malformed"),
        (
            container(GOOD, edit=lambda text: text.replace('"offset": 4,', '"offset": 999,')),
            "not hold",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_container_is_refused(lake, content, message):
    with_deletes(lake, content)
    with pytest.raises(ss.Error, match=message):
        lake.table().scan().to_arrow()
