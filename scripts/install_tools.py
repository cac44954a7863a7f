"""Gets from conda-forge, without root, the headers and programs that this machine lacks.

Usage: VENV/bin/python install_tools.py build|test
       python install_tools.py headers FOLDER

Each goes into its own folder of VENV/tools, where CMake looks, and its programs are linked into
VENV/bin. Nothing is fetched for what the system has. The second form serves a build by pip, and
gets only the libraries that are all headers, into FOLDER/tools.
"""

import asyncio
import dataclasses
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


def has_header(*names: str) -> bool:
    test = " || ".join(f"__has_include(<{name}>)" for name in names)
    compiler = [*os.environ.get("CXX", "c++").split(), "-x", "c++", "-E", "-"]
    source = f"#if !({test})\n#error\n#endif\n"
    return subprocess.run(compiler, input=source, text=True, capture_output=True).returncode == 0


def has_python_header() -> bool:
    return Path(sysconfig.get_path("include"), "Python.h").exists()


def has_postgres() -> bool:
    return bool(shutil.which("initdb") or list(Path("/usr/lib/postgresql").glob("*/bin/initdb")))


def has_java() -> bool:
    if not shutil.which("java"):
        return False
    report = subprocess.run(["java", "-version"], text=True, capture_output=True).stderr
    release = re.search(r'version "(\d+)', report)
    return release is not None and int(release[1]) >= 17


HEADERS = [
    Tool("rapidjson", "rapidjson", lambda: has_header("rapidjson/reader.h"), headers_only=True),
]

GROUPS = {
    "headers": HEADERS,
    "build": [
        *HEADERS,
        Tool("sqlite", "libsqlite", lambda: has_header("sqlite3.h")),
        Tool("libpq", "libpq", lambda: has_header("libpq-fe.h", "postgresql/libpq-fe.h")),
        Tool(
            "python",
            f"python {sysconfig.get_python_version()}.*",
            has_python_header,
            headers_only=True,
        ),
    ],
    "test": [
        # Later builds need a newer libstdc++ than GCC 12 links.
        Tool("gtest", "gtest 1.14.*", lambda: has_header("gtest/gtest.h")),
        Tool("postgresql", "postgresql", has_postgres, ("initdb",)),
        Tool("minio", "minio-server", lambda: bool(shutil.which("minio")), ("minio",)),
        Tool("java", "openjdk 21.*", has_java, ("java",)),
    ],
}


async def install(tool: Tool, prefix: Path, cache: Path) -> None:
    import rattler

    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [tool.package], virtual_packages=machine)
    if tool.headers_only:
        records = [each for each in records if each.name.normalized == tool.package.split()[0]]
    await rattler.install(records, prefix, cache_dir=cache, show_progress=False)


def main(group: str, folder: str = sys.prefix) -> None:
    root = Path(folder)
    for tool in GROUPS[group]:
        prefix = root / "tools" / tool.folder
        stamp = prefix / ".installed"
        if stamp.exists() or tool.on_system():
            continue
        print(f"Installing {tool.package} from conda-forge into {prefix}", flush=True)
        asyncio.run(install(tool, prefix, root / "conda-cache"))
        for program in tool.programs:
            (root / "bin" / program).unlink(missing_ok=True)
            (root / "bin" / program).symlink_to(prefix / "bin" / program)
        stamp.touch()


if __name__ == "__main__":
    main(*sys.argv[1:])
