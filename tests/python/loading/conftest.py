import pytest

import skipstone as ss


@pytest.fixture
def address(tmp_path):
    return f"ducklake:sqlite:{tmp_path}/lake.db"


@pytest.fixture
def load(cli, address, tmp_path):
    """Loads a file with this content into the table t."""

    def run(content, *options, name="in[1].csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return cli("load", address, "t", tmp_path / name, *options)

    return run


@pytest.fixture
def column(address):
    def read(name, table="t"):
        return ss.Lake(address).table(table).scan(ordered=True).to_arrow()[name].combine_chunks()

    return read
