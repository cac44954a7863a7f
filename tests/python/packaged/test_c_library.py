"""The binaries of the package: what they need, what they export, and a C program on them."""

import importlib
import os
import re
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest

import skipstone as ss
from skipstone import _core

CHECKOUT = Path(__file__).parents[3]
LIBRARIES = Path(ss.get_library_dir())
C_LIBRARY = LIBRARIES / "libskipstone.so"


def run(*command, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    return subprocess.check_output(list(map(str, command)), text=True, env=environment, timeout=120)


def symbols(binary, which="--defined-only"):
    listing = run("nm", "--dynamic", "--portability", which, binary)
    return sorted(line.split()[0] for line in listing.splitlines())


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    program = tmp_path_factory.mktemp("c") / "scan"
    flags = ["-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-I", ss.get_include()]
    linking = ["-L", LIBRARIES, f"-Wl,-rpath,{LIBRARIES}", "-lskipstone"]
    run("cc", *flags, CHECKOUT / "examples/scan.c", *linking, "-o", program)
    return program


def test_only_the_interfaces_are_exported():
    pinned = (CHECKOUT / "tests/c/exports.txt").read_text().split()
    header = Path(ss.get_include(), "skipstone/skipstone.h").read_text()
    declared = re.findall(r"^(?!static)\w.*\b(skipstone_\w+)\(", header, re.MULTILINE)
    assert symbols(C_LIBRARY) == sorted(pinned) == sorted(declared)
    assert symbols(_core.__file__) == ["PyInit__core"]


@pytest.mark.parametrize("binary", [C_LIBRARY, _core.__file__], ids=["C", "Python"])
def test_no_library_of_the_system_is_needed(binary):
    needed = re.findall(r"(\S+)\.so\S* => (.*?)(?: \(0x|$)", run("ldd", binary), re.MULTILINE)
    outside = {name for name, path in needed if not LIBRARIES.samefile(Path(path).parent)}
    assert outside <= {"libc", "libdl", "libgcc_s", "libm", "libpthread", "librt", "libstdc++"}
    assert len(needed) > len(outside)


@pytest.mark.parametrize("beside_another_arrow", [False, True])
def test_the_example_reads_files_and_lakes(example, tmp_path, beside_another_arrow):
    theirs = [next(Path(pa.__path__[0]).glob(f"lib{name}.so.*")) for name in ("parquet", "arrow")]
    preload = " ".join(map(str, theirs)) if beside_another_arrow else ""
    lake = f"ducklake:sqlite:{tmp_path}/lake.db"
    ss.Lake(lake, create=True).create_table("t", pa.table({"id": range(100)}))
    stops = CHECKOUT / "examples/graph/stops.parquet"
    assert run(example, stops, "zone = 'B'", LD_PRELOAD=preload).startswith("3 rows")
    assert run(example, lake, "id % 10 = 0", "t", LD_PRELOAD=preload).startswith("10 rows")


def test_a_catalog_in_a_duckdb_file_opens_without_python(example, tmp_path):
    duck_lake = pytest.importorskip("duck_lake")
    # PyPI has no libduckdb.so, but DuckDB's Python module holds the same C interface. It loads
    # without Python once something defines Python's names, none of which is then used.
    module = importlib.import_module("_duckdb").__file__
    wanted = [name for name in symbols(module, "--undefined-only") if re.match("_?Py", name)]
    (tmp_path / "names.c").write_text("".join(f"char {name}[1024];\n" for name in wanted))
    linking = ["-Wl,--no-as-needed", module, "-o", tmp_path / "libduckdb.so"]
    run("cc", "-shared", "-fPIC", tmp_path / "names.c", *linking)
    lake = f"ducklake:{tmp_path}/lake.duckdb"
    with duck_lake.connect() as connection:
        connection.execute(f"ATTACH '{lake}' AS l; CREATE TABLE l.t AS FROM range(100) r(id)")
    assert run(example, lake, "id < 7", "t", LD_LIBRARY_PATH=tmp_path).startswith("7 rows")
