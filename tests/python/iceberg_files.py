"""Writes Iceberg tables entry by entry, where pyiceberg cannot or would be too slow."""

import json
import struct
import uuid
import zlib

import pyarrow as pa
import pyarrow.parquet as pq

from delta_logs import framed_vector

PATH_ID, POSITION_ID, ROW_ID = 2147483546, 2147483545, 2147483540


def long(number):
    rest, out = (number << 1) ^ (number >> 63), bytearray()
    while rest > 127:
        out.append(rest & 127 | 128)
        rest >>= 7
    return bytes([*out, rest])


def _sized(value):
    data = value.encode() if isinstance(value, str) else value
    return long(len(data)) + data


def _encoder(kind):
    if isinstance(kind, list):
        inner = _encoder(kind[1])
        return lambda value: b"\0" if value is None else b"\2" + inner(value)
    if isinstance(kind, str):
        packers = {"boolean": struct.Struct("?").pack, "double": struct.Struct("<d").pack}
        return (packers | {"int": long, "long": long}).get(kind, _sized)
    if kind["type"] == "record":
        fields = [(each["name"], _encoder(each["type"])) for each in kind["fields"]]
        return lambda value: b"".join([encode(value.get(name)) for name, encode in fields])
    if kind.get("logicalType") == "map":
        of = _encoder(kind["items"]["fields"][1]["type"])
        return lambda pairs: _block([long(key) + of(value) for key, value in pairs.items()])
    item = _encoder(kind["items"])
    return lambda values: _block([item(value) for value in values])


def _block(items):
    return (long(len(items)) + b"".join(items) if items else b"") + b"\0"


def _compressed(data, codec):
    if codec == "snappy":
        return pa.compress(data, "snappy", asbytes=True) + struct.pack(">I", zlib.crc32(data))
    if codec == "zstandard":
        return pa.compress(data, "zstd", asbytes=True)
    return zlib.compress(data, wbits=-15) if codec == "deflate" else data


def avro(schema, records, codec="deflate", per_block=256, header=None):
    header = {"avro.schema": json.dumps(schema), "avro.codec": codec} | (header or {})
    marker, encode = bytes(range(16)), _encoder(schema)
    parts = [b"Obj\1", _block([_sized(key) + _sized(text) for key, text in header.items()]), marker]
    for first in range(0, len(records), per_block):
        some = records[first : first + per_block]
        parts += [long(len(some)), _sized(_compressed(b"".join(map(encode, some)), codec)), marker]
    return b"".join(parts)


def _record(name, *fields):
    """A field's name ends in a question mark if it is optional."""
    listed = [
        {"name": key[:-1], "type": ["null", kind], "default": None, "field-id": number}
        if key.endswith("?")
        else {"name": key, "type": kind, "field-id": number}
        for number, key, kind in fields
    ]
    return {"type": "record", "name": name, "fields": listed}


def _map(key_id, kind):
    pair = _record(f"k{key_id}_v{key_id + 1}", (key_id, "key", "int"), (key_id + 1, "value", kind))
    return {"type": "array", "items": pair, "logicalType": "map"}


def _entry_schema(partition):
    data_file = _record(
        "r2",
        (134, "content", "int"),
        (100, "file_path", "string"),
        (101, "file_format", "string"),
        (102, "partition", _record("r102", *partition)),
        (103, "record_count", "long"),
        (104, "file_size_in_bytes", "long"),
        (109, "value_counts?", _map(119, "long")),
        (110, "null_value_counts?", _map(121, "long")),
        (137, "nan_value_counts?", _map(138, "long")),
        (125, "lower_bounds?", _map(126, "bytes")),
        (128, "upper_bounds?", _map(129, "bytes")),
        (131, "key_metadata?", "bytes"),
        (135, "equality_ids?", {"type": "array", "items": "int", "element-id": 136}),
        (142, "first_row_id?", "long"),
        (143, "referenced_data_file?", "string"),
        (144, "content_offset?", "long"),
        (145, "content_size_in_bytes?", "long"),
    )
    return _record(
        "manifest_entry",
        (0, "status", "int"),
        (1, "snapshot_id?", "long"),
        (3, "sequence_number?", "long"),
        (4, "file_sequence_number?", "long"),
        (2, "data_file", data_file),
    )


_SUMMARY = _record(
    "r508",
    (509, "contains_null", "boolean"),
    (518, "contains_nan?", "boolean"),
    (510, "lower_bound?", "bytes"),
    (511, "upper_bound?", "bytes"),
)
_LISTED = _record(
    "manifest_file",
    (500, "manifest_path", "string"),
    (501, "manifest_length", "long"),
    (502, "partition_spec_id", "int"),
    (517, "content", "int"),
    (515, "sequence_number", "long"),
    (516, "min_sequence_number", "long"),
    (503, "added_snapshot_id", "long"),
    (504, "added_files_count", "int"),
    (505, "existing_files_count", "int"),
    (506, "deleted_files_count", "int"),
    (512, "added_rows_count", "long"),
    (513, "existing_rows_count", "long"),
    (514, "deleted_rows_count", "long"),
    (507, "partitions?", {"type": "array", "items": _SUMMARY, "element-id": 508}),
    (520, "first_row_id?", "long"),
)


def bound(value, kind="long"):
    formats = {"int": "<i", "long": "<q", "float": "<f", "double": "<d"}
    return value.encode() if kind == "string" else struct.pack(formats[kind], value)


def column(number, name, kind, **more):
    more = {key.replace("_", "-"): value for key, value in more.items()}
    return {"id": number, "name": name, "type": kind, "required": False} | more


class IcebergFiles:
    """A table with a version hint. Each commit is a snapshot whose id is its sequence number.

    `fields` may be a dict of names and types. `partition_by` has a column's id, a transform and the
    type of its values for each field of spec 1. Spec 0 is unpartitioned.
    """

    def __init__(self, root, fields, *, partition_by=(), version=2, **avro_options):
        self.root, self.avro_options, self.manifests = root, avro_options, []
        (root / "metadata").mkdir(parents=True)
        (root / "data").mkdir()
        if isinstance(fields, dict):
            fields = [column(n, *pair) for n, pair in enumerate(fields.items(), 1)]
        self.field_ids = {each["name"]: each["id"] for each in fields}
        self.field_ids |= {"file_path": PATH_ID, "pos": POSITION_ID, "_row_id": ROW_ID}
        self.partition_kinds = [kind for _, _, kind in partition_by]
        spec = [
            {"source-id": source, "transform": transform, "field-id": 1000 + n, "name": f"p{n}"}
            for n, (source, transform, _) in enumerate(partition_by)
        ]
        self.metadata = {
            "format-version": version,
            "table-uuid": str(uuid.uuid4()),
            "location": str(root),
            "last-sequence-number": 0,
            "last-updated-ms": 1,
            "last-column-id": 100,
            "next-row-id": 0,
            "schemas": [{"type": "struct", "schema-id": 0, "fields": fields}],
            "current-schema-id": 0,
            "partition-specs": [{"spec-id": 0, "fields": []}, {"spec-id": 1, "fields": spec}],
            "default-spec-id": 0,
            "last-partition-id": 1100,
            "sort-orders": [{"order-id": 0, "fields": []}],
            "default-sort-order-id": 0,
            "properties": {},
            "snapshots": [],
        }
        self.saves = 0
        self.save()

    def save(self):
        self.saves += 1
        self.path = self.root / f"metadata/v{self.saves}.metadata.json"
        self.path.write_text(json.dumps(self.metadata))
        (self.root / "metadata/version-hint.text").write_text(str(self.saves))

    def evolve(self, fields):
        schemas = self.metadata["schemas"]
        self.metadata["current-schema-id"] = len(schemas)
        schemas.append({"type": "struct", "schema-id": len(schemas), "fields": fields})
        self.field_ids |= {each["name"]: each["id"] for each in fields}
        self.save()

    def file(self, rows, *partition, with_ids=True, **more):
        """Writes a Parquet file, and gives its entry. One with a partition is of spec 1."""
        rows = pa.table(rows)
        if with_ids:
            ids = [{"PARQUET:field_id": str(self.field_ids[name])} for name in rows.schema.names]
            fields = [each.with_metadata(n) for each, n in zip(rows.schema, ids, strict=True)]
            rows = pa.Table.from_arrays(rows.columns, schema=pa.schema(fields))
        path = self.root / f"data/{uuid.uuid4()}.parquet"
        pq.write_table(rows, path)
        return self._entry(path, len(rows), partition) | more

    @staticmethod
    def _entry(path, rows, partition):
        entry = {"content": 0, "file_path": str(path), "file_format": "PARQUET"}
        entry["partition"] = {f"p{n}": value for n, value in enumerate(partition)}
        return entry | {"record_count": rows, "file_size_in_bytes": path.stat().st_size}

    def ids(self, first, count, *partition, **more):
        """The same for a file of the column `id` alone, with true statistics."""
        statistics = {
            "lower_bounds": {1: bound(first)},
            "upper_bounds": {1: bound(first + count - 1)},
            "null_value_counts": {1: 0},
        }
        return self.file({"id": range(first, first + count)}, *partition, **statistics | more)

    def position_deletes(self, deletes, *partition):
        """From pairs of an entry and positions."""
        rows = [{"file_path": of["file_path"], "pos": at} for of, some in deletes for at in some]
        return self.file(pa.Table.from_pylist(rows), *partition, content=1)

    def equality_deletes(self, rows, *partition, **more):
        ids = [self.field_ids[name] for name in pa.table(rows).schema.names]
        return self.file(rows, *partition, content=2, equality_ids=ids, **more)

    def vectors(self, deletes):
        """From pairs of an entry and positions: an entry for each, in one Puffin file."""
        path = self.root / f"data/{uuid.uuid4()}.puffin"
        stored, entries, blobs = bytearray(b"PFA1"), [], []
        for of, positions in deletes:
            framed, name = framed_vector(positions), of["file_path"]
            entries.append(
                {"content": 1, "file_format": "PUFFIN", "partition": of["partition"]}
                | {"referenced_data_file": name, "record_count": len(positions)}
                | {"content_offset": len(stored), "content_size_in_bytes": len(framed)}
            )
            properties = {"referenced-data-file": name, "cardinality": str(len(positions))}
            blobs.append(
                {"type": "deletion-vector-v1", "fields": [], "properties": properties}
                | {"snapshot-id": -1, "sequence-number": -1}
                | {"offset": len(stored), "length": len(framed)}
            )
            stored += framed
        footer = json.dumps({"blobs": blobs}).encode()
        path.write_bytes(stored + b"PFA1" + footer + struct.pack("<II", len(footer), 0) + b"PFA1")
        return [self._entry(path, 0, ()) | entry for entry in entries]

    def commit(self, *manifests, replace=False):
        """Each manifest is a list of entries, all of data or all of deletes, and of one spec."""
        number = self.metadata["last-sequence-number"] = len(self.metadata["snapshots"]) + 1
        first_row_id = self.metadata["next-row-id"]
        kept = [] if replace else self.manifests
        self.manifests = kept + [self._manifest(entries, number) for entries in manifests]
        path = self.root / f"metadata/snap-{number}-{uuid.uuid4()}.avro"
        path.write_bytes(avro(_LISTED, self.manifests, **self.avro_options))
        of_data = [each for each in self.manifests if each["content"] == 0]
        of_deletes = [each for each in self.manifests if each["content"] == 1]
        summary = {
            "operation": "overwrite",
            "total-data-files": str(sum(each["added_files_count"] for each in of_data)),
            "total-delete-files": str(sum(each["added_files_count"] for each in of_deletes)),
            "total-records": str(sum(each["added_rows_count"] for each in of_data)),
        }
        self.metadata["snapshots"].append(
            {"snapshot-id": number, "sequence-number": number, "timestamp-ms": number}
            | {"manifest-list": str(path), "summary": summary, "first-row-id": first_row_id}
            | {"added-rows": self.metadata["next-row-id"] - first_row_id}
            | {"schema-id": self.metadata["current-schema-id"]}
        )
        if number > 1:
            self.metadata["snapshots"][-1]["parent-snapshot-id"] = number - 1
        self.metadata["current-snapshot-id"] = number
        self.save()

    def _manifest(self, entries, number):
        spec = int(bool(entries[0]["partition"]))
        kinds = self.partition_kinds if spec else []
        content = min(entries[0]["content"], 1)
        schema = _entry_schema([(1000 + n, f"p{n}?", kind) for n, kind in enumerate(kinds)])
        header = {
            "schema": json.dumps(self.metadata["schemas"][-1]),
            "partition-spec": json.dumps(self.metadata["partition-specs"][spec]["fields"]),
            "partition-spec-id": str(spec),
            "format-version": str(self.metadata["format-version"]),
            "content": ["data", "deletes"][content],
        }
        records = [{"status": 1, "snapshot_id": number, "data_file": entry} for entry in entries]
        path = self.root / f"metadata/{uuid.uuid4()}-m0.avro"
        path.write_bytes(avro(schema, records, header=header, **self.avro_options))
        summaries = []
        for n, kind in enumerate(kinds):
            values = {entry["partition"][f"p{n}"] for entry in entries}
            summaries.append({"contains_null": None in values})
            if values := values - {None}:
                summaries[n]["lower_bound"] = bound(min(values), kind)
                summaries[n]["upper_bound"] = bound(max(values), kind)
        rows = sum(entry["record_count"] for entry in entries)
        listed = {each["name"]: 0 for each in _LISTED["fields"]} | {"first_row_id": None}
        if content == 0 and self.metadata["format-version"] == 3:
            listed["first_row_id"] = self.metadata["next-row-id"]
            self.metadata["next-row-id"] += rows
        return (
            listed
            | {"manifest_path": str(path), "manifest_length": path.stat().st_size}
            | {"partition_spec_id": spec, "content": content, "partitions": summaries}
            | dict.fromkeys(["sequence_number", "min_sequence_number", "added_snapshot_id"], number)
            | {"added_files_count": len(entries), "added_rows_count": rows}
        )
