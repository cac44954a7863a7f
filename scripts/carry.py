"""Makes Skipstone's binaries independent of the libraries that they were linked against.

Usage: carry.py [--strip] libraries FOLDER NAMES LIBRARY...
       carry.py [--strip] binary SOURCE TARGET NAMES RUN_PATH

The first form copies the libraries, and those that they need, into FOLDER. It renames each file
and each symbol, so that no other copy in a process can be taken for ours, and lists the symbols in
the file NAMES. The second copies one of our binaries, and makes it use those copies.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

# What every Linux has, as the manylinux policy puts it.
RUNTIME = re.compile(r"(ld-linux.*|lib(c|dl|gcc_s|m|pthread|rt|stdc\+\+))\.so\.\d+")
SUFFIX = ".sks"  # Demanglers take it for the mark of a clone.


def run(*command: str | Path) -> str:
    # pip puts patchelf beside the interpreter.
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = os.environ | {"PATH": path, "LC_ALL": "C"}
    return subprocess.check_output(command, text=True, env=environment)


def our_name(soname: str) -> str:
    return f"libskipstone_{soname.removeprefix('lib')}"


def defined(library: Path) -> set[str]:
    listing = run("nm", "--dynamic", "--defined-only", "--portability", library)
    symbols = (line.split()[:2] for line in listing.splitlines())
    return {name.partition("@")[0] for name, kind in symbols if kind != "A"}  # "A": a version.


def with_dependencies(libraries: list[Path]) -> dict[str, Path]:
    """By the names under which the loader is asked for them."""
    found = {}
    for library in libraries:
        needed = re.findall(r"^\t(\S+) => (/.*) \(0x", run("ldd", library), re.MULTILINE)
        found |= {soname: Path(path) for soname, path in needed}
        found[run("patchelf", "--print-soname", library).strip()] = library
    return found


def rewrite(source: Path, target: Path, names: Path, strip: bool, *settings: str) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.draft")
    shutil.copyfile(source, draft)
    draft.chmod(0o755)
    if strip:  # First, since strip can damage what patchelf has moved.
        run("strip", "--strip-unneeded", draft)
    for soname in run("patchelf", "--print-needed", draft).split():
        if not RUNTIME.fullmatch(soname):
            settings += ("--replace-needed", soname, our_name(soname))
    run("patchelf", "--rename-dynamic-symbols", names, *settings, draft)
    draft.replace(target)


def carry_libraries(folder: Path, names: Path, libraries: list[Path], strip: bool) -> None:
    found = with_dependencies(libraries)
    carried = {soname: path for soname, path in found.items() if not RUNTIME.fullmatch(soname)}
    symbols = set().union(*map(defined, carried.values()))
    symbols -= set().union(*(defined(found[soname]) for soname in found.keys() - carried.keys()))
    draft = names.with_suffix(".draft")
    draft.write_text("".join(f"{symbol} {symbol}{SUFFIX}\n" for symbol in sorted(symbols)))
    for old in folder.glob(our_name("lib*.so.*")):
        old.unlink()
    for soname, path in carried.items():
        name = our_name(soname)
        rewrite(path, folder / name, draft, strip, "--set-soname", name, "--set-rpath", "$ORIGIN")
    draft.replace(names)  # Last, since the build takes it to mean that all is done.


def main(arguments: list[str]) -> None:
    strip = arguments[0] == "--strip"
    match arguments[strip:]:
        case ["libraries", folder, names, *libraries]:
            carry_libraries(Path(folder), Path(names), list(map(Path, libraries)), strip)
        case ["binary", source, target, names, run_path]:
            rewrite(Path(source), Path(target), Path(names), strip, "--set-rpath", run_path)
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main(sys.argv[1:])
