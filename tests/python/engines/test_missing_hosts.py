import shlex
import sys

import pytest

from support import run_python


@pytest.mark.parametrize(
    ("module", "use", "command"),
    [
        ("duckdb", "table.to_duckdb()", "pip install duckdb"),
        ("polars", "table.to_polars()", "pip install polars"),
        ("pyspark", "import skipstone.spark", "pip install pyspark pandas"),
    ],
)
def test_a_missing_host_gives_the_install_command(events, module, use, command):
    code = f"""
        import sys
        sys.modules["{module}"] = None
        import skipstone as ss
        table = ss.open(sys.argv[1])
        try:
            {use}
        except ss.MissingExtraError as error:
            print(error)
    """
    assert run_python(code, events).endswith(f"run: {shlex.quote(sys.executable)} -m {command}")
