"""Delta and Iceberg tables in an object store."""

import pickle

import pyarrow as pa
import pytest
from pyiceberg.table import StaticTable

import skipstone as ss
from delta_logs import DeltaLog, removal
from iceberg_files import IcebergFiles
from support import ids


def test_a_delta_table(s3, tmp_path):
    log = DeltaLog(tmp_path / "t", {"id": "long"}, features=["deletionVectors"])
    adds = [log.ids(first, 10) for first in (0, 10, 20)]
    log.commit(*adds)
    log.checkpoint(adds)
    log.commit(removal(adds[1]), *log.with_vectors([(adds[1], [1])]))
    root = f"{s3.upload(tmp_path, s3.new_bucket())}/t"
    table = ss.open(root, context=ss.Context(storage_options=s3.options))
    assert ids(table.scan("id BETWEEN 10 AND 12")) == [10, 12]
    assert table.context.stats.data_files_opened == 1
    assert ss.open(root, version=1, storage_options=s3.options).scan().count() == 30
    assert table.create_index("id") == 3
    log.commit(removal(adds[0]))
    s3.put(f"{root}/_delta_log/{log.path_of(3).name}", log.path_of(3).read_bytes())
    before = table.context.stats
    table.refresh()
    assert (table.context.stats - before).read_calls == 1
    assert (table.scan().count(), table.indexes()[0].files_covered) == (19, 2)


def test_an_iceberg_table_that_was_copied_there(s3, tmp_path):
    files = IcebergFiles(tmp_path / "t", {"id": "long"}, version=3)
    files.commit(data := [files.ids(first, 10) for first in (0, 10, 20)])
    files.commit(files.vectors([(data[1], [1])]), [files.equality_deletes({"id": [12]})])
    root = f"{s3.upload(tmp_path, s3.new_bucket())}/t"
    (tmp_path / "t").rename(tmp_path / "gone")
    metadata = f"{root}/metadata/{files.path.name}"
    for source in root, metadata:
        table = ss.open(source, context=ss.Context(storage_options=s3.options))
        assert ids(table.scan("id BETWEEN 10 AND 13")) == [10, 13]
        assert table.context.stats.data_files_opened == 1
    tasks = pickle.loads(pickle.dumps(list(table.scan().plan())))
    read = pa.concat_tables(task.read(storage_options=s3.options) for task in tasks)
    assert len(read) == 28
    assert table.create_index("id") == 3

    names = {"endpoint_url": "endpoint"}
    properties = {
        f"s3.{names.get(key, key).replace('_', '-')}": s3.options[key] for key in s3.options
    }
    assert (
        ss.open(StaticTable.from_metadata(metadata, properties)).take([20])["id"][0].as_py() == 20
    )
    with pytest.raises(ss.FileError, match=r"v9\.metadata\.json"):
        ss.open(f"{root}/metadata/v9.metadata.json", storage_options=s3.options)
