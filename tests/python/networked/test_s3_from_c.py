"""A program that reads S3 through the C library, and has no Python to stop the SDK for it."""

import os
import subprocess
from pathlib import Path

import pyarrow as pa

import skipstone as ss
from support import CHECKOUT, write


def test_it_exits_cleanly(s3, tmp_path):
    libraries, program = Path(ss.__file__).with_name("lib"), tmp_path / "scan"
    linking = ["-L", libraries, f"-Wl,-rpath,{libraries}", "-lskipstone"]
    source = CHECKOUT / "examples/scan.c"
    subprocess.run(["cc", source, "-I", ss.get_include(), *linking, "-o", program], check=True)
    uri = f"{s3.new_bucket()}/a.parquet"
    s3.put(uri, write(tmp_path / "a.parquet", {"id": pa.arange(0, 9)}).read_bytes())
    done = subprocess.run(
        [program, uri, "id < 3"],
        env=os.environ | s3.variables | {"MALLOC_PERTURB_": "165"},  # Spoils what is freed.
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert "3 rows" in done.stdout
