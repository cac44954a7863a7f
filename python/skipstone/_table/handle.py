"""What all parts of `Table` share."""

from .. import _core


class Handle:
    def __init__(self, core: _core.Table) -> None:
        self._core = core
