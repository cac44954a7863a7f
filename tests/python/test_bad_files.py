"""A bad file is an error that names it: never a crash, a hang or a short result."""

import base64
import os
import random
import struct

import pyarrow as pa
import pyarrow.parquet as pq
import pyarrow.parquet.encryption as encryption
import pytest

import skipstone as ss
from support import DECODERS, cold, ids, write

DATA = {"id": range(1000), "text": [f"row {i % 50}" for i in range(1000)]}
NAMED = r"bad\.parquet"

VERBS = {
    "scan": lambda table: table.scan().to_arrow(),
    "libparquet": lambda table: table.scan(decoder="libparquet").to_arrow(),
    "batches": lambda table: list(table.scan().to_batches()),
    "count": lambda table: table.scan("text LIKE '%7'").count(),
    "take": lambda table: table.take([1500]),
    "tasks": lambda table: [task.read() for task in table.scan().plan()],
    "verify": lambda table: table.scan("id > 5").verify(),
}
every_verb = pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)


@pytest.fixture
def bad(tmp_path):
    """The second of two files, so far sound."""
    write(tmp_path / "a.parquet", DATA)
    return write(tmp_path / "bad.parquet", DATA)


def footer_start(data):
    return len(data) - 8 - struct.unpack("<I", data[-8:-4])[0]


DAMAGE = {
    "empty": lambda data: b"",
    "only magic": lambda data: b"PAR1",
    "text": lambda data: b"id,text\n1,a\n" * 100,
    "truncated": lambda data: data[: len(data) // 2],
    "last byte lost": lambda data: data[:-1],
    "huge footer": lambda data: data[:-8] + b"\xff\xff\xff\xffPAR1",
    "empty footer": lambda data: data[:-8] + b"\0\0\0\0PAR1",
    "garbled footer": lambda data: data[: footer_start(data)] + b"\xff" * 64 + b"@\0\0\0PAR1",
    "pages lost": lambda data: b"PAR1" + data[footer_start(data) :],
    "pages zeroed": lambda data: (
        b"PAR1".ljust(footer_start(data), b"\0") + data[footer_start(data) :]
    ),
}


@every_verb
@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_file(bad, damage, verb):
    bad.write_bytes(damage(bad.read_bytes()))
    with pytest.raises(ss.FileError, match=NAMED):
        verb(cold(bad.parent))


def test_a_damaged_first_file_fails_the_opening(bad):
    bad.write_bytes(b"")
    with pytest.raises(ss.FileError, match=NAMED):
        ss.open(bad)


def test_a_failed_run_does_not_look_finished(bad):
    bad.write_bytes(b"junk")
    run = cold(bad.parent).scan().to_batches()
    with pytest.raises(ss.FileError, match=NAMED):
        list(run)
    with pytest.raises(ss.ArgumentError, match="has failed"):
        next(run)
    with pytest.raises(OSError, match=NAMED):
        pa.table(cold(bad.parent).scan())


@every_verb
@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_a_wrong_page_checksum(bad, version, verb):
    options = {"compression": "none", "use_dictionary": False, "data_page_version": version}
    write(bad, DATA, write_page_checksum=True, **options)
    data = bad.read_bytes().replace(b"row 17", b"row 18", 1)
    bad.write_bytes(data.replace(struct.pack("<q", 500), struct.pack("<q", 501), 1))
    with pytest.raises(ss.FileError, match=rf"(?i){NAMED}.*(checksum|crc)"):
        verb(cold(bad.parent))


class ClearKeys(encryption.KmsClient):
    def wrap_key(self, key, master):
        return base64.b64encode(key)

    def unwrap_key(self, wrapped, master):
        return base64.b64decode(wrapped)


@every_verb
@pytest.mark.parametrize("plaintext_footer", [False, True])
def test_an_encrypted_file(bad, plaintext_footer, verb):
    configuration = encryption.EncryptionConfiguration(
        footer_key="footer", column_keys={"key": ["id", "text"]}, plaintext_footer=plaintext_footer
    )
    factory = encryption.CryptoFactory(lambda _: ClearKeys())
    properties = factory.file_encryption_properties(encryption.KmsConnectionConfig(), configuration)
    write(bad, DATA, encryption_properties=properties)
    with pytest.raises(ss.FileError, match=rf"{NAMED}.*encrypted"):
        verb(cold(bad.parent))


def rewrite_in_disguise(path):
    """Other rows, with the same inode, size and modification time."""
    before = path.stat()
    data = path.read_bytes().replace(b"row 17", b"row 18")
    # The change time moves in ticks of a few milliseconds.
    while path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_bytes(data)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


CHANGES = {
    "vanished": lambda path: path.unlink(),
    "replaced": lambda path: write(path.with_name(".new"), {"id": [1]}).replace(path),
    "rewritten in disguise": rewrite_in_disguise,
}


@every_verb
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
@pytest.mark.parametrize("warm", [False, True])
def test_a_file_that_changes_under_a_handle(bad, warm, change, verb):
    write(bad, DATA, compression="none")
    table = cold(bad.parent)
    if warm:
        verb(table)
    change(bad)
    with pytest.raises(ss.FileError, match=NAMED):
        verb(table)


def test_refresh_sees_a_rewritten_file_and_not_its_cached_dictionary(bad):
    table = cold(write(bad, DATA, compression="none"))
    assert table.take([17])["text"].to_pylist() == ["row 17"]
    rewrite_in_disguise(bad)
    table.refresh()
    assert table.take([17])["text"].to_pylist() == ["row 18"]


def test_a_named_pipe_does_not_hang(tmp_path):
    os.mkfifo(tmp_path / "bad.parquet")
    with pytest.raises(ss.FileError, match=NAMED):
        ss.open(tmp_path / "bad.parquet")


@pytest.mark.parametrize("seed", range(8))
def test_random_damage_gives_an_error_or_every_row(tmp_path, seed):
    rng = random.Random(seed)
    data = DATA | {"list": [[i] * (i % 3) for i in range(1000)]}
    options = {"compression": ["none", "snappy"][seed % 2], "use_dictionary": seed % 4 < 2}
    path = write(tmp_path / "sound", data, max_rows_per_page=50, write_page_index=True, **options)
    sound, errors = path.read_bytes(), 0
    for attempt in range(40):
        damaged = bytearray(sound)
        for _ in range(rng.randint(1, 20)):
            damaged[rng.randrange(4, footer_start(sound))] = rng.randrange(256)
        path = tmp_path / f"{attempt}-bad.parquet"
        path.write_bytes(damaged)
        for decoder in DECODERS:
            try:
                rows = ss.open(path).scan(decoder=decoder).to_arrow()
            except ss.FileError as error:
                assert path.name in str(error)
                errors += 1
            else:
                assert rows.num_rows == 1000
                rows.validate()
                rows.drop_columns("text").validate(full=True)  # Text may no longer be UTF-8.
    assert errors > 0


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize("compression", ["none", "snappy", "zstd"])
def test_random_damage_under_checksums_gives_an_error_or_the_values(tmp_path, compression, version):
    rng = random.Random(compression + version)
    data = pa.table(DATA | {"lists": [[[i] * (i % 3)] * (i % 4) for i in range(1000)]})
    path = write(
        tmp_path / "sound",
        data,
        compression=compression,
        data_page_version=version,
        use_dictionary=["text"],
        max_rows_per_page=250,
        write_page_index=True,
        write_page_checksum=True,
    )
    sound, errors = path.read_bytes(), 0
    for attempt in range(40):
        damaged = bytearray(sound)
        damaged[rng.randrange(4, footer_start(sound))] ^= 1 << rng.randrange(8)
        path = tmp_path / f"{attempt}-bad.parquet"
        path.write_bytes(damaged)
        for decoder in DECODERS:
            try:
                rows = ss.open(path).scan(decoder=decoder, ordered=True).to_arrow()
            except ss.FileError as error:
                assert path.name in str(error)
                errors += 1
            else:
                assert rows.equals(data), (attempt, decoder)
    assert errors > 40


def test_verify_names_the_zone_whose_statistics_lie(tmp_path):
    path = write(tmp_path / "bad.parquet", {"id": [1, 2, 3, 1001, 1002, 7777]}, row_group_size=3)
    data = path.read_bytes()
    start = footer_start(data)
    lying = data[start:].replace(struct.pack("<q", 7777), struct.pack("<q", 1002))
    path.write_bytes(data[:start] + lying)
    assert pq.read_metadata(path).row_group(1).column(0).statistics.max == 1002

    table = cold(path)
    assert ids(table.scan("id > 5000", skip=False)) == [7777]
    for where, claimed_all, matching in [("id > 5000", False, 1), ("id < 5000", True, 2)]:
        verification = table.scan(where).verify()
        assert not verification
        assert verification.lies == [
            ss.Lie(str(path), "row group 1", "statistics", claimed_all, 3, matching)
        ]
