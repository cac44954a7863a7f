"""Runs the examples of a page from top to bottom, in a folder that holds the demo's data.

The `python` blocks share their variables, and may take `ss` for granted. Each command of an `sh`
block runs, unless it builds or installs. A block that starts with `$ ` shows a command's output.
An `output` block is what the block before it prints, with `...` for any text.
"""

import contextlib
import doctest
import io
import os
import re
import shlex
import subprocess
import sys

import skipstone as ss
from support import CHECKOUT, ENVIRONMENT, PATIENCE_SECONDS

PAGES = [
    "README.md",
    *sorted(str(path.relative_to(CHECKOUT)) for path in (CHECKOUT / "docs").rglob("*.md")),
]
# Their examples run from tests/python/networked.
NETWORKED = [
    "docs/guides/clusters.md",
    "docs/reference/ray.md",
    "docs/reference/s3.md",
    "docs/reference/spark.md",
]

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_SET_UP = re.compile(r"(\w+=\S+ +)*(make|\S*cmake|pip|sudo|git|\S*scripts/\S+|\.ci/run)\b")
_COMMAND = f'skipstone() {{ {shlex.quote(sys.executable)} -P -m _skipstone_command "$@"; }}\n'


def blocks(page, without=None):
    """The line, language and text of each example, but for the section headed `without`."""
    text = (CHECKOUT / page).read_text()
    for match in _BLOCK.finditer(text):
        if without and re.findall(r"(?m)^## (.*)", text[: match.start()])[-1:] == [without]:
            continue
        language = "session" if match[2].startswith("$ ") else match[1]
        if language in ("python", "sh", "session", "output"):
            yield text.count("\n", 0, match.start(2)), language, match[2]


def make_sample(folder):
    """What `skipstone demo` makes, beside the checkout's examples."""
    folder.mkdir(exist_ok=True)
    _shell("skipstone demo .", folder)
    (folder / "examples").symlink_to(CHECKOUT / "examples")
    return folder


def run_page(page, folder, *, without=None, **variables):
    """Returns the variables that the examples leave."""
    variables = {"__name__": "__main__", "ss": ss, **variables}
    printed = ""
    for line, language, text in blocks(page, without):
        if language == "python":
            # Blank lines make a traceback point into the page.
            with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as out:
                exec(compile("\n" * line + text, CHECKOUT / page, "exec"), variables)
            printed = out.getvalue()
            print(printed, end="")
        elif language == "output":
            assert _shows(text, printed), f"{page}:{line}: the example printed\n{printed}"
        elif language == "sh":
            commands = text.replace("\\\n", " ").splitlines()
            printed = _shell(
                "\n".join(each for each in commands if not _SET_UP.match(each)), folder
            )
        else:
            # Lines that go on with the command are indented.
            command, shown = re.split(r"\n(?! )", text.removeprefix("$ "), maxsplit=1)
            assert _shell(command, folder) == shown
    return variables


def _shows(text, printed):
    leeway = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    return doctest.OutputChecker().check_output(text, printed, leeway)


def _shell(commands, folder):
    done = subprocess.run(
        ["bash", "-euxo", "pipefail", "-c", _COMMAND + commands],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": ENVIRONMENT["PYTHONPATH"]},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
