"""Takes back the folders that a failed command made."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def removed_on_error(folder: str) -> Iterator[None]:
    """Removes `folder` and those above it, as far as they are new and hold no file."""
    new = [str(each) for each in (Path(folder), *Path(folder).parents) if not os.path.lexists(each)]
    try:
        yield
    except BaseException:
        below = [path for path, _, _ in os.walk(folder, topdown=False)] if new else []
        for each in (*below, *new):
            with suppress(OSError):
                os.rmdir(each)
        raise
