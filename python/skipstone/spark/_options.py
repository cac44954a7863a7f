"""The options of `spark.read.format("skipstone")`, all of which arrive as text."""

import csv
import datetime
import json
import re
from collections.abc import Mapping
from typing import Any

from .. import _arguments, _text
from ..errors import ArgumentError
from ..lake import Lake
from ..table import Table, open

_STORAGE = "storage."
_FOR_LAKES = ("table", "snapshot", "data_path", "moved", "metadata_schema")
_FOR_PATHS = ("union_by_name", "version", "tag")
_NAMES = (
    *("path", "paths", "columns", "where", "limit", "pushdown", "task_bytes"),
    *("index_dir", *_FOR_PATHS, *_FOR_LAKES),
)
_NOT_SECRET = (
    *("region", "endpoint_url", "anonymous", "role_arn", "virtual_addressing", "ca_bundle"),
    *("retries", "connect_timeout", "request_timeout"),
)
_PASSWORD = re.compile(r"password\s*=|://[^/@:]*:.*@", re.IGNORECASE)


def without_secrets(storage_options: Mapping[str, Any] | None) -> dict[str, Any] | None:
    """Spark keeps options in its plans and logs, and sends them to every executor."""
    for name in storage_options or ():
        if name not in _NOT_SECRET:
            raise ArgumentError(
                f'Spark would log the storage option "{_text.printable(str(name))}". It takes only '
                f"{', '.join(_NOT_SECRET)}; credentials come from each process's AWS variables"
            )
    return dict(storage_options) if storage_options else None


class Options:
    def __init__(self, texts: Mapping[str, str]) -> None:
        self._texts = {name.lower(): text for name, text in texts.items()}
        storage = {}
        for name, text in self._texts.items():
            if name.startswith(_STORAGE):
                storage[name.removeprefix(_STORAGE)] = text
            elif name not in _NAMES:
                raise ArgumentError(
                    f'there is no option "{_text.printable(name)}"; '
                    f"choose from {', '.join(_NAMES)} and {_STORAGE}NAME"
                )
        self.storage = without_secrets(storage)
        self.where = self._texts.get("where")
        if self.where is not None and not self.where.strip():
            raise ArgumentError("the option where is empty; leave it out to match every row")
        self.pushdown = self._flag("pushdown")
        self.limit = self._number("limit")
        size = self._texts.get("task_bytes")
        self.task_bytes = None if size is None else _arguments.byte_count("task_bytes", size)
        names = self._texts.get("columns")
        self.columns = None if names is None else next(csv.reader([names], skipinitialspace=True))

    def open(self) -> Table:
        get = self._texts.get
        sources = json.loads(get("paths", "[]"))
        sources += [self._texts["path"]] if "path" in self._texts else []
        if not sources:
            raise ArgumentError("give load() a path or the address of a lake")
        if not _arguments.is_lake(sources[0]):
            for name in _FOR_LAKES:
                if name in self._texts:
                    raise ArgumentError(f"the option {name} is only for lakes")
            union = self._flag("union_by_name")
            return open(
                sources,
                version=self._number("version"),
                tag=get("tag"),
                union_by_name=union,
                index_dir=get("index_dir"),
                storage_options=self.storage,
            )
        if _PASSWORD.search(sources[0]):
            raise ArgumentError(
                "Spark would log the password in the lake's address; "
                "give the driver PGPASSWORD or ~/.pgpass instead"
            )
        if len(sources) > 1 or "table" not in self._texts or self._texts.keys() & _FOR_PATHS:
            raise ArgumentError(
                "a lake takes one address, the option table, and no union_by_name, version or tag"
            )
        lake = Lake(
            sources[0],
            data_path=get("data_path"),
            moved=self._flag("moved"),
            metadata_schema=get("metadata_schema"),
            index_dir=get("index_dir"),
            storage_options=self.storage,
        )
        return lake.table(self._texts["table"], snapshot=self._snapshot())

    def _flag(self, name: str) -> bool:
        text = self._texts.get(name, "false").lower()
        if text not in ("true", "false"):
            raise _arguments.refuse(name, "true or false", text)
        return text == "true"

    def _number(self, name: str) -> int | None:
        text = self._texts.get(name)
        if text is not None and not text.isdecimal():
            raise _arguments.refuse(name, "a whole number", text)
        return None if text is None else int(text)

    def _snapshot(self) -> int | datetime.datetime | None:
        text = self._texts.get("snapshot")
        if text is None:
            return None
        try:
            return int(text) if text.isdecimal() else datetime.datetime.fromisoformat(text)
        except ValueError:
            raise _arguments.refuse("snapshot", "an id or a time", text) from None
