"""Reads the JSON file that declares a graph, and opens the tables that it names."""

import difflib
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from . import _arguments
from ._local_path import local_path
from .context import Context
from .errors import ArgumentError, FileError
from .lake import Lake
from .scan import Scan
from .table import Table, open

_Entry = dict[str, Any]

_REQUIRED = {"nodes": ("label", "key"), "relationships": ("type", "from", "to", "src", "dst")}
_OPTIONAL = ("path", "table", "where")
# They describe the data for people, and the files have the last word.
_IGNORED = ("rows", "columns")
_CATALOG_FILE = re.compile(r"(ducklake:(?:sqlite:|duckdb:)?)(?!postgres:)(.+)", re.DOTALL)


class GraphFile:
    """Each declaration of the file, with its table or filtered scan."""

    def __init__(self, path: str | os.PathLike[str], context: Context) -> None:
        self._path = Path(local_path(os.fsdecode(_arguments.path("path", path))))
        self._context = context
        self._document = self._read()
        self._lake: Lake | None = None
        self._snapshot: int | None = self._document.get("snapshot")
        self.tables: list[Table] = []
        self.lake_address = self._lake_address()
        self.nodes = self._declarations("nodes")
        self.relationships = self._declarations("relationships")

    def _refuse(self, problem: str) -> ArgumentError:
        return ArgumentError(f"{self._path}: {problem}")

    def _read(self) -> _Entry:
        try:
            document = json.loads(self._path.read_bytes(), object_pairs_hook=self._without_repeats)
        except OSError as error:
            raise FileError(f"{self._path}: {error.strerror}") from None
        except ArgumentError:
            raise
        except (ValueError, RecursionError) as error:
            raise self._refuse(f"it is not JSON: {error}") from None
        self._check_fields("the file", document, ["nodes"], ["relationships", "lake", "snapshot"])
        if "snapshot" in document and "lake" not in document:
            raise self._refuse('"snapshot" needs a "lake"')
        return dict(document)

    def _without_repeats(self, pairs: list[tuple[str, Any]]) -> _Entry:
        entry: _Entry = {}
        for name, value in pairs:
            if name in entry:
                raise self._refuse(f'an object has "{name}" twice')
            entry[name] = value
        return entry

    def _check_fields(
        self, place: str, entry: Any, required: Iterable[str], optional: Iterable[str]
    ) -> None:
        if not isinstance(entry, dict):
            raise self._refuse(f"{place} must be a JSON object")
        known = [*required, *optional]
        for name in entry:
            if name not in known:
                near = difflib.get_close_matches(name.lower(), known, n=1)
                hint = f'did you mean "{near[0]}"?' if near else f"it takes {', '.join(known)}"
                raise self._refuse(f'{place} has the unknown field "{name}"; {hint}')
        for name in required:
            if name not in entry:
                raise self._refuse(f'{place} lacks "{name}"')

    def _lake_address(self) -> str | None:
        address = self._document.get("lake")
        if address is None:
            return None
        if not isinstance(address, str):
            raise self._refuse('"lake" must be an address, such as "ducklake:sqlite:lake.db"')
        file = _CATALOG_FILE.fullmatch(address)
        return file[1] + self._beside(file[2]) if file else address

    def _beside(self, path: str) -> str:
        is_complete = "://" in path or path.startswith("~/")
        return path if is_complete else str(self._path.parent / path)

    def _declarations(self, kind: str) -> list[tuple[_Entry, Table | Scan]]:
        entries = self._document.get(kind, [])
        if not isinstance(entries, list) or (kind == "nodes" and not entries):
            raise self._refuse(f'"{kind}" must be a list of declarations')
        declarations = []
        for number, entry in enumerate(entries):
            place = f"{kind}[{number}]"
            self._check_fields(place, entry, _REQUIRED[kind], _OPTIONAL + _IGNORED)
            for name, value in entry.items():
                if name not in _IGNORED and not (isinstance(value, str) and value):
                    raise self._refuse(f'"{name}" of {place} must be a string that is not empty')
            table = self._open(place, entry)
            self.tables.append(table)
            declarations.append((entry, table.scan(entry["where"]) if "where" in entry else table))
        return declarations

    def _open(self, place: str, entry: _Entry) -> Table:
        if "path" in entry:
            return open(self._beside(entry["path"]), context=self._context)
        if "table" not in entry or self.lake_address is None:
            raise self._refuse(f'{place} needs a "path", or a "table" of the file\'s "lake"')
        self._lake = self._lake or Lake(self.lake_address, context=self._context)
        table = self._lake.table(entry["table"], snapshot=self._snapshot)
        self._snapshot = table.snapshot_id
        return table
