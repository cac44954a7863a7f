"""Writes Delta tables action by action, where deltalake cannot or would be too slow."""

import json
import struct
import uuid
import zlib

import pyarrow as pa
import pyarrow.parquet as pq
from pyroaring import BitMap64

_Z85 = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
_TEXTS = pa.map_(pa.string(), pa.string())
_VECTOR = {
    "storageType": pa.string(),
    "pathOrInlineDv": pa.string(),
    "offset": pa.int32(),
    "sizeInBytes": pa.int32(),
    "cardinality": pa.int64(),
}
_ADD = {
    "path": pa.string(),
    "partitionValues": _TEXTS,
    "size": pa.int64(),
    "modificationTime": pa.int64(),
    "dataChange": pa.bool_(),
    "stats": pa.string(),
    "deletionVector": pa.struct(_VECTOR),
    "baseRowId": pa.int64(),
}
_OTHERS = {
    "protocol": {
        "minReaderVersion": pa.int32(),
        "minWriterVersion": pa.int32(),
        "readerFeatures": pa.list_(pa.string()),
        "writerFeatures": pa.list_(pa.string()),
    },
    "metaData": {
        "id": pa.string(),
        "format": pa.struct({"provider": pa.string(), "options": _TEXTS}),
        "schemaString": pa.string(),
        "partitionColumns": pa.list_(pa.string()),
        "configuration": _TEXTS,
    },
    "sidecar": {"path": pa.string(), "sizeInBytes": pa.int64(), "modificationTime": pa.int64()},
}


def z85(data):
    data += bytes(-len(data) % 4)
    words = struct.unpack(f">{len(data) // 4}I", data)
    return "".join(_Z85[word // 85**place % 85] for word in words for place in range(4, -1, -1))


def bare_vector(positions):
    return b"\xd1\xd3\x39\x64" + BitMap64(positions).serialize()


def framed_vector(positions):
    data = bare_vector(positions)
    return struct.pack(">I", len(data)) + data + struct.pack(">I", zlib.crc32(data))


def field(name, kind, **metadata):
    """The keys of `metadata` have underscores for dots, and lack "delta." in front."""
    keys = {"delta." + key.replace("_", "."): value for key, value in metadata.items()}
    return {"name": name, "type": kind, "nullable": True, "metadata": keys}


def removal(added):
    kept = {key: value for key, value in added["add"].items() if key in ("path", "deletionVector")}
    return {"remove": kept | {"dataChange": True}}


class DeltaLog:
    """Its first commit, version 0, defines the table. `fields` may be a dict of names and types."""

    def __init__(self, root, fields, *, partition_by=(), features=(), settings=None):
        self.root = root
        self.log = root / "_delta_log"
        self.log.mkdir(parents=True)
        if isinstance(fields, dict):
            fields = [field(name, kind) for name, kind in fields.items()]
        protocol = {"minReaderVersion": 1, "minWriterVersion": 2}
        if features:
            protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
            protocol |= {"readerFeatures": list(features), "writerFeatures": list(features)}
        metadata = {
            "id": str(uuid.uuid4()),
            "format": {"provider": "parquet", "options": {}},
            "schemaString": json.dumps({"type": "struct", "fields": fields}),
            "partitionColumns": list(partition_by),
            "configuration": settings or {},
        }
        self.definition = [{"protocol": protocol}, {"metaData": metadata}]
        self.version = -1
        self.commit(*self.definition)

    def path_of(self, version, ending="json"):
        return self.log / f"{version:020}.{ending}"

    def commit(self, *actions):
        self.version += 1
        self.write_lines(self.path_of(self.version), actions)

    @staticmethod
    def write_lines(path, actions):
        path.write_text("".join(json.dumps(each, separators=(",", ":")) + "\n" for each in actions))

    @staticmethod
    def write_rows(path, actions, **more_of_add):
        kinds = {"add": _ADD | more_of_add, **_OTHERS}
        schema = pa.schema({kind: pa.struct(fields) for kind, fields in kinds.items()})
        path.parent.mkdir(exist_ok=True)
        pq.write_table(pa.Table.from_pylist(actions, schema), path)

    def checkpoint(self, adds, **more_of_add):
        path = self.path_of(self.version, "checkpoint.parquet")
        self.write_rows(path, self.definition + adds, **more_of_add)

    def file(self, rows, stats=None, **more):
        """Writes a data file, and gives the action that adds it. `stats` is text, or a dict."""
        rows = pa.table(rows)
        name = f"{uuid.uuid4()}.parquet"
        pq.write_table(rows, self.root / name)
        if isinstance(stats, dict):
            stats = json.dumps({"numRecords": len(rows)} | stats, separators=(",", ":"))
        size = (self.root / name).stat().st_size
        add = {"path": name, "partitionValues": {}, "size": size, "modificationTime": 1}
        return {"add": add | {"dataChange": True, "stats": stats} | more}

    def ids(self, first, count, **more):
        """The same for a file of the column `id` alone, with true statistics."""
        bounds = {"minValues": {"id": first}, "maxValues": {"id": first + count - 1}}
        stats = bounds | {"nullCount": {"id": 0}}
        return self.file({"id": range(first, first + count)}, stats, **more)

    def with_vectors(self, deletes, storage="u", folder=""):
        """For pairs of an added file and positions: the files with vectors, which share a file."""
        name = uuid.uuid4()
        path = self.root / folder / f"deletion_vector_{name}.bin"
        stored, adds = bytearray([1]), []
        for added, positions in deletes:
            bare = bare_vector(positions)
            place = {"u": folder + z85(name.bytes), "p": path.as_uri(), "i": z85(bare)}[storage]
            vector = {"storageType": storage, "pathOrInlineDv": place, "sizeInBytes": len(bare)}
            vector["cardinality"] = len(positions)
            if storage != "i":
                vector["offset"] = len(stored)
            stored += framed_vector(positions)
            adds.append({"add": added["add"] | {"deletionVector": vector}})
        if storage != "i":
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(stored)
        return adds
