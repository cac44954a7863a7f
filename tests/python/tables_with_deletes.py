"""The same rows as a Delta and as an Iceberg table, with partitions and each kind of delete."""

from delta_logs import DeltaLog, removal
from iceberg_files import IcebergFiles

FIELDS = {"id": "long", "next": "long", "part": "long"}
DELETED = {1, 12, 23}
ROWS = [{"id": n, "next": (n + 2) % 30, "part": n // 10} for n in range(30) if n not in DELETED]


def _stored(part):
    numbers = range(10 * part, 10 * part + 10)
    return {"id": numbers, "next": [(n + 2) % 30 for n in numbers]}


def delta(root):
    log = DeltaLog(root, FIELDS, partition_by=["part"], features=["deletionVectors"])
    adds = [log.file(_stored(n), {}, partitionValues={"part": str(n)}) for n in range(3)]
    log.commit(*adds)
    log.commit(*map(removal, adds), *log.with_vectors(zip(adds, [[1], [2], [3]], strict=True)))
    return root


def iceberg(root):
    files = IcebergFiles(root, FIELDS, partition_by=[(3, "identity", "long")], version=3)
    data = [files.file(_stored(n), n) for n in range(3)]
    files.commit(*([entry] for entry in data))
    files.commit(
        files.vectors([(data[0], [1])]),
        [files.position_deletes([(data[1], [2])], 1)],
        [files.equality_deletes({"id": [23]}, 2)],
    )
    return root


WRITERS = [delta, iceberg]
