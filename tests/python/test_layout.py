"""The build's check of the dependencies between layers."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import CHECKOUT


def check(sources):
    cmake = shutil.which("cmake", path=Path(sys.executable).parent)
    command = [cmake, f"-DSRC={sources}", "-P", CHECKOUT / "cmake/check_layers.cmake"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_the_sources_follow_the_graph():
    result = check(CHECKOUT / "src")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("file", "header"),
    [
        ("graph/run/matcher.cc", "sources/ducklake/read/lake_state.h"),
        ("base/error.h", "io/file.h"),
        *[
            (f"{layer}/file.cc", "format/parquet/footer.h")
            for layer in ["format", "index", "table", "plan", "scan", "graph"]
        ],
        ("sources/directory/table.cc", "sources/ducklake/sql/rows.h"),
    ],
)
def test_an_include_against_the_graph_fails_the_build(tmp_path, file, header):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f'#include "{header}"\n')
    result = check(tmp_path)
    assert result.returncode != 0
    assert f"{file} includes {header}" in result.stderr
