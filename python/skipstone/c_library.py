"""Where the package keeps the C interface. See docs/reference/c.md."""

import os


def get_include() -> str:
    """The folder that holds `skipstone/skipstone.h`, for a compiler's `-I`."""
    return os.path.join(os.path.dirname(__file__), "include")


def get_library_dir() -> str:
    """The folder of `libskipstone.so` and the libraries that it needs, for a linker's `-L`."""
    return os.path.join(os.path.dirname(__file__), "lib")
