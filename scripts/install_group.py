"""Installs a dependency group of pyproject.toml, with what the package itself needs, into a venv.

Usage: install_group.py VENV GROUP

The group duckdb2 goes into VENV/duckdb2 instead, to be put on the path in front of DuckDB 1.5.
"""

import importlib.util
import subprocess
import sys
import tomllib
import venv
from pathlib import Path


def create(environment: Path) -> None:
    # Debian ships ensurepip apart, in a package that only root can install.
    bundled = importlib.util.find_spec("ensurepip") is not None
    venv.create(environment, symlinks=True, with_pip=bundled)
    if not bundled:
        pip = [sys.executable, "-m", "pip", "--python", str(environment / "bin/python")]
        subprocess.run([*pip, "install", "--quiet", "pip"], check=True)


def main(environment: Path, group: str) -> int:
    project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())
    arguments = project["dependency-groups"][group]
    if group == "duckdb2":
        arguments += ["--upgrade", "--target", str(environment / group)]
    else:
        arguments += [*project["build-system"]["requires"], *project["project"]["dependencies"]]
    stamp = environment / f".installed-{group}"
    if stamp.exists() and stamp.read_text() == "\n".join(arguments):
        return 0
    print(f"Installing the {group} dependencies into {environment}", flush=True)
    if not (environment / "bin/pip").exists():
        create(environment)
    pip = [str(environment / "bin/python"), "-m", "pip", "--disable-pip-version-check"]
    code = subprocess.run([*pip, "install", "--quiet", *arguments], check=False).returncode
    if code == 0:
        stamp.write_text("\n".join(arguments))
    return code


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2]))
