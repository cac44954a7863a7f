"""What a user learns from help(), repr(), a type checker and --help."""

import ast
import inspect
import re
from pathlib import Path

import pytest

import skipstone as ss
from skipstone import _core
from skipstone.cli import app

PUBLIC = {name: getattr(ss, name) for name in ss.__all__}
CLASSES = {name: value for name, value in PUBLIC.items() if inspect.isclass(value)}
COMMANDS = [command.__name__.replace("_", "-") for command in app._COMMANDS]


def _members(cls):
    for name, member in inspect.getmembers_static(cls):
        function = getattr(member, "fget", getattr(member, "__func__", member))
        if inspect.isfunction(function) and not name.startswith("_"):
            yield f"{cls.__name__}.{name}", function


def test_everything_public_has_a_docstring():
    named = dict(PUBLIC)
    for cls in CLASSES.values():
        named.update(_members(cls))
    # A dataclass without a docstring is given its signature as one.
    assert [n for n, v in named.items() if not v.__doc__ or v.__doc__.startswith(f"{n}(")] == []


def test_the_stub_lists_what_the_extension_has():
    def public(value):
        return {name for name in vars(value) if not name.startswith("_")}

    def declared(body):
        nodes = (node for node in body if isinstance(node, ast.ClassDef | ast.FunctionDef))
        return {node.name: node for node in nodes if not node.name.startswith("_")}

    package = Path(ss.__file__).parent
    assert (package / "py.typed").exists()
    stub = declared(ast.parse((package / "_core.pyi").read_text()).body)
    assert set(stub) == public(_core)
    for name, node in stub.items():
        if isinstance(node, ast.ClassDef) and not node.bases:
            assert set(declared(node.body)) == public(getattr(_core, name)), name


@pytest.mark.parametrize("command", COMMANDS)
def test_help_shows_examples_with_real_options(cli, command):
    text = cli(command, "--help").out
    examples = re.findall(rf"^ +(?:.*[|&] )?skipstone {command}\b([^|&\n]*)", text, re.MULTILINE)
    assert "Example" in text
    assert examples
    options = text.partition("\nOptions:")[2]
    for example in examples:
        for option in re.findall(r"(?<= )--?[a-z][\w-]*", example):
            assert re.search(rf"^  (\S+, )?{option}\b", options, re.MULTILINE), option
