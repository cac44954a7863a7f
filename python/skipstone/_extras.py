"""Importing the packages that only an optional extra installs."""

import importlib
import os
import shlex
import sys
from types import ModuleType
from typing import Literal

from .errors import MissingExtraError

# What each extra of pyproject.toml installs.
_PACKAGES = {
    "duckdb": "duckdb",
    "pandas": "pandas",
    "polars": "polars",
    "ray": "'ray[data]'",
    "spark": "pyspark pandas",
    "xlsx": "xlsxwriter",
}


def require(
    module: str, extra: Literal["duckdb", "pandas", "polars", "ray", "spark", "xlsx"]
) -> ModuleType:
    """Imports `module`, or raises an error that gives the command which installs it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        # A bare pip may belong to another Python, as it does beside a clone's build/bin/python.
        pip = f"{shlex.quote(sys.executable or 'python')} -m pip"
        raise MissingExtraError(
            f"this needs {module}, of the extra '{extra}', which cannot be imported ({error}); "
            f"run: {pip} install {_PACKAGES[extra]}"
        ) from error


def duckdb_library() -> bytes:
    """The path of DuckDB's C library. The extension asks before each transaction on its files."""
    try:
        require("duckdb", "duckdb")
    except MissingExtraError as error:
        raise OSError(f"it is a DuckDB file, and {error}") from None
    return os.fsencode(str(require("_duckdb", "duckdb").__file__))
