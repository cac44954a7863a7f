"""Takes from a pyiceberg table what only its catalog knows. The engine reads the rest."""

import sys
from typing import Any, Protocol, TypeGuard

# pyiceberg's properties, the preferred one last, and our storage options.
_STORAGE = {
    "client.region": "region",
    "client.access-key-id": "access_key_id",
    "client.secret-access-key": "secret_access_key",
    "client.session-token": "session_token",
    "client.role-arn": "role_arn",
    "s3.region": "region",
    "s3.access-key-id": "access_key_id",
    "s3.secret-access-key": "secret_access_key",
    "s3.session-token": "session_token",
    "s3.role-arn": "role_arn",
    "s3.endpoint": "endpoint_url",
    "s3.anonymous": "anonymous",
    "s3.force-virtual-addressing": "virtual_addressing",
}


class CatalogTable(Protocol):
    """A `pyiceberg.table.Table`."""

    metadata_location: str


def is_table(source: object) -> TypeGuard[CatalogTable]:
    module = sys.modules.get("pyiceberg.table")
    return module is not None and isinstance(source, module.Table)


def metadata_file(table: Any) -> str:
    """Iceberg's `file:` addresses have no escapes, and ours do."""
    location: str = table.metadata_location
    if not location.startswith("file:"):
        return location
    return location.removeprefix("file:").removeprefix("//")


def storage_options(table: Any) -> dict[str, str] | None:
    given = table.io.properties
    options = {ours: str(given[theirs]) for theirs, ours in _STORAGE.items() if given.get(theirs)}
    return options or None


def refreshed(table: Any) -> Any:
    """The table as its catalog has it. The caller's own object does not move."""
    if isinstance(table, sys.modules["pyiceberg.table"].StaticTable):
        return table
    return table.catalog.load_table(table.name())


def is_branch(table: Any, name: str) -> bool:
    reference = table.metadata.refs.get(name)
    return reference is not None and reference.snapshot_ref_type == "branch"
