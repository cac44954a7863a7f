"""Paths of the files that the package opens by itself, and not through the engine."""

import os
import re
import urllib.parse


def local_path(text: str) -> str:
    """Understands `~`, which a shell leaves alone after `=` and within quotes, and file:// URIs."""
    if uri := re.fullmatch("file://(?:localhost)?(/.*)", text, re.DOTALL):
        return os.fsdecode(urllib.parse.unquote_to_bytes(os.fsencode(uri[1])))
    return text if os.path.lexists(text) else os.path.expanduser(text)
