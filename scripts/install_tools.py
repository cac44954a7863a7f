"""Gets from conda-forge, without root, the headers and programs that this machine lacks.

Usage: VENV/bin/python install_tools.py build|test|abi3
       python install_tools.py pip FOLDER TOOLS

Each goes into its own folder of VENV/tools, where CMake looks, and its programs are linked into
VENV/bin. Nothing is fetched for what the system has. The second form serves a build by pip, and
gets into FOLDER/tools what the folder TOOLS lacks too.
"""

import asyncio
import dataclasses
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path


@dataclasses.dataclass(frozen=True)
class Tool:
    folder: str
    package: str
    on_system: Callable[[], bool]
    programs: tuple[str, ...] = ()
    headers_only: bool = False  # Then the packages that it depends on are left out.
    for_this_python: bool = False


def has_header(*names: str) -> bool:
    test = " || ".join(f"__has_include(<{name}>)" for name in names)
    compiler = [*os.environ.get("CXX", "c++").split(), "-x", "c++", "-E", "-"]
    source = f"#if !({test})\n#error\n#endif\n"
    return subprocess.run(compiler, input=source, text=True, capture_output=True).returncode == 0


def has_python_header() -> bool:
    return Path(sysconfig.get_path("include"), "Python.h").exists()


def has_postgres() -> bool:
    return bool(shutil.which("initdb") or list(Path("/usr/lib/postgresql").glob("*/bin/initdb")))


def has_jdk() -> bool:
    if not shutil.which("javac"):
        return False
    report = subprocess.run(["javac", "-version"], text=True, capture_output=True).stdout
    release = re.search(r"javac (\d+)", report)
    return release is not None and int(release[1]) >= 17


def has_torch() -> bool:
    return importlib.util.find_spec("torch") is not None


THIS_PYTHON = f"python {sysconfig.get_python_version()}.*"
LIBRARIES = [
    Tool("rapidjson", "rapidjson", lambda: has_header("rapidjson/reader.h"), headers_only=True),
    Tool("sqlite", "libsqlite", lambda: has_header("sqlite3.h")),
]
LIBPQ = Tool("libpq", "libpq", lambda: has_header("libpq-fe.h", "postgresql/libpq-fe.h"))

GROUPS = {
    "pip": [*LIBRARIES, dataclasses.replace(LIBPQ, headers_only=True)],
    # The oldest Python of the abi3 wheel, which builds it, and a later one, which must load it.
    "abi3": [
        Tool("cp312", "python 3.12.*", lambda: False),
        Tool("cp313", "python 3.13.* *_cp313", lambda: False),
    ],
    "build": [
        *LIBRARIES,
        LIBPQ,
        Tool("python", THIS_PYTHON, has_python_header, headers_only=True),
    ],
    "test": [
        # Later builds need a newer libstdc++ than GCC 12 links.
        Tool("gtest", "gtest 1.14.*", lambda: has_header("gtest/gtest.h")),
        Tool("postgresql", "postgresql", has_postgres, ("initdb",)),
        Tool("minio", "minio-server", lambda: bool(shutil.which("minio")), ("minio",)),
        Tool("java", "openjdk 21.*", has_jdk, ("java", "javac")),
        Tool("maven", "maven", lambda: bool(shutil.which("mvn")), ("mvn",), headers_only=True),
        # PyPI's build needs gigabytes of CUDA. One test runs it, in a process of its own.
        Tool("pytorch", "pytorch * cpu_generic*", has_torch, for_this_python=True),
    ],
}


async def install(tool: Tool, prefix: Path, cache: Path) -> None:
    import rattler

    machine = rattler.VirtualPackage.detect()
    wanted = [tool.package, *([THIS_PYTHON] if tool.for_this_python else [])]
    records = await rattler.solve(["conda-forge"], wanted, virtual_packages=machine)
    if tool.headers_only:
        records = [each for each in records if each.name.normalized == tool.package.split()[0]]
    await rattler.install(records, prefix, cache_dir=cache, show_progress=False)


def main(group: str, folder: str = sys.prefix, *others: str) -> None:
    root = Path(folder)
    for tool in GROUPS[group]:
        prefix = root / "tools" / tool.folder
        stamp = prefix / ".installed"
        stamps = [stamp, *(Path(other, tool.folder, stamp.name) for other in others)]
        if any(map(Path.exists, stamps)) or tool.on_system():
            continue
        print(f"Installing {tool.package} from conda-forge into {prefix}", flush=True)
        asyncio.run(install(tool, prefix, root / "conda-cache"))
        for program in tool.programs:
            (root / "bin" / program).unlink(missing_ok=True)
            (root / "bin" / program).symlink_to(prefix / "bin" / program)
        stamp.touch()


if __name__ == "__main__":
    main(*sys.argv[1:])
