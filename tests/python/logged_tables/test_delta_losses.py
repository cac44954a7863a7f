"""A Delta log that has lost lines or commits, and is still well-formed."""

import json
import uuid

import deltalake
import pyarrow as pa
import pytest

import skipstone as ss
from delta_logs import DeltaLog, removal
from support import cold, ids

SPARK = "Apache-Spark/3.5.0 Delta-Lake/3.2.0"


@pytest.fixture
def log(tmp_path):
    return DeltaLog(tmp_path / "t", {"id": "long"}, features=["deletionVectors", "v2Checkpoint"])


def info(operation, writer=SPARK, **metrics):
    metrics = {name: str(number) for name, number in metrics.items()}
    return {
        "commitInfo": {"operation": operation, "engineInfo": writer, "operationMetrics": metrics}
    }


def assert_each_cut_is_named(root, path):
    whole, wanted = path.read_text(), ids(cold(root).scan())
    lines = whole.splitlines(keepends=True)
    for count in range(1, len(lines)):
        path.write_text("".join(lines[:count]))
        if any(json.loads(line).keys() & {"add", "remove"} for line in lines[count:]):
            with pytest.raises(ss.FileError, match=path.name):
                ss.open(root)
        else:
            assert ids(cold(root).scan()) == wanted
    path.write_text(whole)


def test_the_commits_of_deltalake(tmp_path):
    def rows(first):
        return pa.table({"id": range(first, first + 6), "part": [0, 1] * 3})

    deltalake.write_deltalake(tmp_path, rows(0), partition_by=["part"])
    theirs = deltalake.DeltaTable(tmp_path)
    merge = {"source_alias": "s", "target_alias": "t", "predicate": "s.id = t.id"}
    for change in (
        lambda: deltalake.write_deltalake(theirs, rows(10), mode="append"),
        lambda: theirs.delete("id < 2"),
        lambda: theirs.update({"id": "id + 100"}, predicate="id < 4"),
        lambda: theirs.merge(rows(14), **merge).when_matched_delete().execute(),
        theirs.optimize.compact,
        lambda: deltalake.write_deltalake(theirs, rows(20), mode="overwrite"),
        lambda: theirs.restore(1),
    ):
        change()
        assert_each_cut_is_named(tmp_path, tmp_path / f"_delta_log/{theirs.version():020}.json")


def test_the_commits_of_spark(log):
    adds = [log.ids(0, 2), log.ids(2, 2)]
    log.commit(info("WRITE", numFiles=2, numOutputRows=4), *adds)
    deleted = info("DELETE", numDeletionVectorsAdded=2, numAddedFiles=0, numAddedChangeFiles=0)
    log.commit(deleted, *log.with_vectors([(add, [0]) for add in adds]), *map(removal, adds))
    for version in 1, 2:
        assert_each_cut_is_named(log.root, log.path_of(version))


def test_a_file_that_gets_a_vector_and_is_not_removed(log):
    log.commit(added := log.ids(0, 2))
    log.checkpoint([added])
    log.commit(*log.with_vectors([(added, [0])]), removal(added))
    assert_each_cut_is_named(log.root, log.path_of(2))


def test_metrics_that_count_too_much_prove_nothing(log):
    log.commit(info("WRITE", numFiles=2, numOutputRows=2), first := log.ids(0, 2))  # One was empty.
    log.commit(info("WRITE", numFiles=1, numOutputRows=0))
    old_spark = "Apache-Spark/3.2.0 Delta-Lake/1.1.0"
    log.commit(info("DELETE", old_spark, numRemovedFiles=5), removal(first), log.ids(1, 1))
    log.commit(info("MERGE", "another", numTargetFilesAdded=3), log.ids(2, 1))
    log.commit(log.ids(3, 1), info("STREAMING UPDATE", numAddedFiles=3))
    assert ids(cold(log.root).scan()) == [1, 2, 3]


def test_a_checksum_file_tells_of_a_commit_without_metrics(log):
    log.commit(*(adds := [log.ids(first, 1) for first in range(3)]))
    counts = {"numFiles": 3, "tableSizeBytes": sum(add["add"]["size"] for add in adds)}
    log.path_of(1, "crc").write_text(json.dumps(counts))
    assert_each_cut_is_named(log.root, log.path_of(1))
    of_another_table = {"numFiles": 9, "tableSizeBytes": 9, "metadata": {"id": "other"}}
    for wrong in counts | {"numFiles": 4}, of_another_table:
        log.path_of(1, "crc").write_text(json.dumps(wrong))
        assert cold(log.root).scan().count() == 3


def test_a_checkpoint_in_json_that_is_cut(log):
    log.commit(*(adds := [log.ids(0, 1), log.ids(1, 1)]))
    path = log.path_of(1, f"checkpoint.{uuid.uuid4()}.json")
    log.write_lines(path, log.definition + adds)
    (log.log / "_last_checkpoint").write_text('{"version":1,"numOfAddFiles":2}')
    assert cold(log.root).scan().count() == 2
    log.write_lines(path, log.definition + adds[:1])
    with pytest.raises(ss.FileError, match=path.name):
        ss.open(log.root)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (f"{2:020}.crc", '{"numFiles":2}'),
        ("_last_checkpoint", '{"version":2}'),
        (f"{2:020}.checkpoint.{1:010}.{2:010}.parquet", ""),
        (f"{1:020}.{2:020}.compacted.json", ""),
    ],
)
def test_a_newest_commit_that_is_lost(log, name, text):
    log.commit(log.ids(0, 1))
    log.commit(log.ids(1, 1))
    (log.log / name).write_text(text)
    assert ids(cold(log.root).scan()) == [0, 1]
    log.path_of(2).unlink()
    with pytest.raises(
        ss.FileError, match=f"{log.path_of(2).name}: this commit is missing.*{name}"
    ):
        ss.open(log.root)
    assert ids(cold(log.root, version=1).scan()) == [0]


def test_a_hint_from_an_earlier_table_refuses_nothing(log):
    log.commit(log.ids(0, 1))
    (log.log / "_last_checkpoint").write_text('{"version":990,"size":3}')
    with pytest.warns(ss.SkipstoneWarning, match="_last_checkpoint names version 990"):
        table = cold(log.root)
    assert ids(table.scan()) == [0]
