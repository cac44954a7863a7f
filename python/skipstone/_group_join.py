"""Joins the two sides of one group from `align()`, in whichever process runs it."""

from typing import Literal, TypeAlias

import pyarrow as pa

from . import _arguments, _arrow, _core, _join_keys

How: TypeAlias = Literal["inner", "left", "right", "full", "semi", "anti"]


class GroupJoin:
    """The engine's GroupJoin, in a form that pickles."""

    def __init__(
        self,
        left: pa.Schema,
        right: pa.Schema,
        *,
        on: _join_keys.Names,
        right_on: _join_keys.Names | None = None,
        how: How,
    ) -> None:
        self._schemas = left, right
        self._how = how
        self._on = _join_keys.resolve(left, right, on, right_on)
        self.schema = _arrow.import_schema(self._core().schema())

    def needs(self, left: bool, right: bool) -> bool:
        """Whether a group can give any row, from which of its sides have tasks."""
        return self._core().needs(left, right)

    def join(self, left: pa.Table, right: pa.Table) -> pa.Table:
        return self._core().join(left, right)

    def _core(self) -> _core.GroupJoin:
        kind = _arguments.choice("how", self._how, _core.JoinKind)
        left_on, right_on = ([_arguments.text("on", name) for name in side] for side in self._on)
        return _core.GroupJoin.make(*self._schemas, left_on, right_on, kind)
