"""Writes the seeds of the Avro and Delta commit fuzzers. Run it from the checkout."""

import sys
import tempfile
from pathlib import Path

sys.path.append("tests/python")
from delta_logs import DeltaLog, removal
from iceberg_files import IcebergFiles

SEEDS = Path("tests/fuzz/seeds")
# A type, and a value of it as the log spells one.
COLUMNS = {
    "id": ("long", 7),
    "f": ("double", 1.5),
    "s": ("string", "a\U0001f600"),
    "b": ("binary", r"\u0001"),
    "m": ("decimal(38,2)", 1e30),
    "ts": ("timestamp", "2024-01-01T00:00:00.123Z"),
    "list": ({"type": "array", "elementType": "date"}, None),
}


def keep(fuzzer, name, data):
    (SEEDS / fuzzer).mkdir(exist_ok=True)
    (SEEDS / fuzzer / name).write_bytes(data)


with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
    for codec in "null", "deflate", "snappy", "zstandard":
        spec = [(1, "truncate[10]", "long")]
        files = IcebergFiles(Path(scratch, codec), {"id": "long"}, partition_by=spec, codec=codec)
        data = [files.ids(0, 3, 0), files.ids(10, 3, 10)]
        deletes = [files.equality_deletes({"id": [1]}, 0), *files.vectors([(data[0], [1])])]
        files.commit(data, deletes)
        paths = {"data": files.manifests[0]["manifest_path"]}
        if codec == "null":
            paths["deletes"] = files.manifests[1]["manifest_path"]
            paths["list"] = files.metadata["snapshots"][0]["manifest-list"]
        for name, path in paths.items():
            keep("avro_fuzzer", f"{name}-{codec}", Path(path).read_bytes())

    kinds = {name: kind for name, (kind, _) in COLUMNS.items()}
    values = {name: value for name, (_, value) in COLUMNS.items()}
    log = DeltaLog(Path(scratch, "delta"), kinds, features=["deletionVectors"])
    stats = {"minValues": values, "maxValues": values, "nullCount": {"id": 0}}
    added = log.file({"id": [7]}, stats, partitionValues={k: str(v) for k, v in values.items()})
    for storage, positions in ("i", [1, 70_000]), ("i", range(5, 90)), ("u", [1]):
        adds = log.with_vectors([(added, positions)], storage)
        log.commit(*log.definition, removal(added), *adds)
        keep("commit_fuzzer", str(log.version), log.path_of(log.version).read_bytes())
