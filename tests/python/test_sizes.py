"""The sizes that options take."""

import pytest

import skipstone as ss


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("2097152", 2**21),
        (" 1.5 GiB ", 3 * 2**29),
        ("2gb", 2 * 10**9),
        ("3M", 3 * 10**6),
        ("3Mi", 3 * 2**20),
        ("2000000 b", 2 * 10**6),
        ("2.0000019MB", 2_000_001),
        ("8388607TiB", 2**63 - 2**40),
    ],
)
def test_a_size_is_read_exactly(text, size):
    assert ss.Context(memory=text).memory == size


@pytest.mark.parametrize(
    "text", ["", "GiB", ".5GB", "5.GB", "1.2.3", "-1", "2PB", "2iB", "2GBB", "8388608TiB", "9" * 60]
)
def test_anything_else_is_refused(text):
    with pytest.raises(ss.ArgumentError, match="memory must be a size such as"):
        ss.Context(memory=text)
