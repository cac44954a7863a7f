"""Chooses a column's type from all of its values. What any other type would change stays text."""

import itertools
import re
from collections import Counter
from collections.abc import Callable
from typing import Any, TypeAlias

import pyarrow as pa

from ..._arrow import JSON
from ...errors import SchemaError, warn
from . import numbers, times
from .columns import Array, matches, pc, shown, split, trimmed
from .options import TextOptions
from .source import Cells, folded

# The file and the line of a value of the block at hand.
Locate: TypeAlias = Callable[[str], str]

_NO_VALUE = r"(?i:n/?a|n\.a\.|null|nil|none|nat|\\N|-+|–|—|\?|\.|#[a-z/0]+[!?]?)"  # noqa: RUF001
_CODE = re.compile(r"(?=.*\d)\w([\w.:/-]*\w)?", re.ASCII)
# The kinds of text that are not numbers, dates or times, in the order in which they are tried.
_WORDS = {
    "truth": "(?i:true|false)",
    "clock": times.ISO_CLOCK,
    "not finite": numbers.NOT_FINITE,
    "no value": _NO_VALUE,
    "marked": f"{numbers.WITH_COMMA}|{numbers.NUMBER}",
}
# An object with more keys than this has data for keys.
_MOST_FIELDS = 200
_DEEPEST = 32
_KEEP = "--text keeps the column as text"


class Survey:
    """Of a column, or of a field or the elements within one."""

    def __init__(self, name: str, options: TextOptions, depth: int = 0) -> None:
        self._name, self._options, self._depth = name, options, depth
        self._numbers = numbers.Numbers()
        self._moments = times.Moments(times.Calendar.given(options))
        self._classes: set[type] = set()  # Of JSON values.
        self._has_text = False
        self._count = 0  # Of the texts and numbers that are not blank.
        self._words: Counter[str] = Counter()
        self._examples: dict[str, tuple[str, str]] = {}  # The first of each kind, and its place.
        self._fields: dict[str, Survey] = {}
        self._element: Survey | None = None
        self._is_irregular = depth > _DEEPEST

    def add(self, cells: Cells, locate: Locate) -> None:
        if not isinstance(cells, list):
            self._add_texts(cells, locate, may_be_numbers=True)
            return
        classes = set(map(type, cells))
        self._classes |= classes - {type(None)}
        for each in classes - {type(None), bool}:
            values: Any = cells if len(classes) == 1 else [v for v in cells if type(v) is each]
            if each is str:
                self._add_texts(pa.array(values, pa.string()), locate, may_be_numbers=False)
            elif each is bytes:
                texts = pa.array(values, pa.string())
                finite, others = split(texts, matches(texts, numbers.NUMBER))
                self._count += len(finite)
                self._numbers.add(finite, are_surely_numbers=True)
                self._numbers.add_not_finite(len(others))
            elif self._is_irregular:
                pass
            elif each is list:
                self._element = self._element or self._inner(self._name)
                self._element.add(list(itertools.chain.from_iterable(values)), locate)
            else:
                self._add_objects(values, locate)

    def _inner(self, name: str) -> "Survey":
        return Survey(name, self._options, self._depth + 1)

    def _add_objects(self, values: list[dict[str, Any]], locate: Locate) -> None:
        keys = dict.fromkeys(itertools.chain.from_iterable(values))
        every = keys.keys() | self._fields
        if len(every) > _MOST_FIELDS or len(set(map(folded, every)) - {""}) < len(every):
            self._is_irregular = True
            return
        for key in keys:
            if key not in self._fields:
                self._fields[key] = self._inner(f"{self._name}.{key}")
            self._fields[key].add([each.get(key) for each in values], locate)

    def _add_texts(self, texts: Array, locate: Locate, *, may_be_numbers: bool) -> None:
        self._has_text |= texts.null_count < len(texts)
        if self._words["other"] * 2 > self._count:
            return  # It is text, and that is no surprise.
        texts = trimmed(texts).drop_null()
        self._count += len(texts)
        if may_be_numbers and not self._moments.calendar.reads_first(texts):
            plain = numbers.without_marks(texts, self._options)
            is_number = matches(plain, numbers.NUMBER).fill_null(False)
            self._numbers.add(plain.filter(is_number), are_surely_numbers=False)
            texts = texts.filter(pc.invert(is_number))
        example = self._moments.example
        texts = self._moments.add(texts)
        if self._moments.example and self._moments.example != example:
            self._examples["date"] = self._moments.example, locate(self._moments.example)
        for kind, pattern in (*_WORDS.items(), ("other", "(?s:.*)")):
            if len(texts) and (may_be_numbers or kind not in ("truth", "marked")):
                found, texts = split(texts, matches(texts, pattern))
                self._words[kind] += len(found)
                if len(found) and kind not in self._examples:
                    self._examples[kind] = found[0].as_py(), locate(found[0].as_py())

    def _about(self, example: str, problem: str) -> str:
        value, place = self._examples[example]
        return f'{place}: "{self._name}" holds {shown(value)}, {problem}'

    def calendar(self) -> times.Calendar:
        """How to read the dates, unless that would be a guess."""
        if calendar := self._moments.settled():
            return calendar
        problem = "could be several dates" if self._moments.orders else "is spelled another way"
        raise SchemaError(
            self._about(
                "date",
                f"which {problem}; give --date-format, such as %d/%m/%Y or %m/%d/%y. {_KEEP}",
            )
        )

    def type(self) -> pa.DataType:
        """The null type if there is no value."""
        classes = self._classes
        if classes & {list, dict}:
            if self._is_irregular or len(classes) > 1 or self._has_text or self._count:
                return JSON
            if self._element:
                return pa.list_(self._element.type())
            fields = [(name, field.type()) for name, field in self._fields.items()]
            return pa.struct(fields) if fields else JSON
        if bool in classes:
            is_pure = len(classes) == 1 and self._words["truth"] == self._count
            return pa.bool_() if is_pure else JSON
        if not self._count and bytes not in classes:
            return pa.string() if self._has_text else pa.null()
        kind = self._type_of_texts()
        return JSON if kind == pa.string() and classes >= {bytes, str} else kind

    def grown(self, kind: Any) -> Any:
        """`kind`, with the struct fields that the values have and it lacks."""
        if pa.types.is_struct(kind):
            found = {folded(name): (name, survey) for name, survey in self._fields.items()}
            known = [(field, found.pop(folded(field.name), None)) for field in kind]
            fields = [f.with_type(seen[1].grown(f.type)) if seen else f for f, seen in known]
            return pa.struct(fields + [pa.field(name, new.type()) for name, new in found.values()])
        if self._element and (pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind)):
            return pa.list_(self._element.grown(kind.value_type), getattr(kind, "list_size", -1))
        return kind

    def _type_of_texts(self) -> pa.DataType:
        words, count = self._words, self._count
        numeric = self._numbers.count + words["not finite"]
        if numeric == count and (self._numbers.count or bytes in self._classes):
            self._numbers.add_not_finite(words["not finite"])
            return self._numbers.type()
        if words["truth"] == count:
            return pa.bool_()
        if words["clock"] == count:
            return pa.time64("us")
        if self._moments.count == count:
            # Only a whole column has a spelling of its own.
            return pa.string() if self._depth and self._moments.example else self._moments.type()
        if words["marked"] and numeric + words["marked"] + words["no value"] == count:
            advice = f"which could be several numbers; give --decimal or --thousands. {_KEEP}"
            raise SchemaError(self._about("marked", advice))
        typed = max(numeric if self._numbers.count else 0, self._moments.count, words["clock"])
        if typed * 2 > count and typed + words["no value"] == count:
            advice = f"among numbers or dates; give --null if that means no value. {_KEEP}"
            raise SchemaError(self._about("no value", advice))
        odd = next((kind for kind in ("other", "marked", "no value") if words[kind]), None)
        is_nearly_typed = typed * 2 > count or typed + words["no value"] == count
        if odd and typed and is_nearly_typed and not _CODE.fullmatch(self._examples[odd][0]):
            warn(
                self._about(odd, "among numbers or dates, so they are all kept as they are written")
            )
        return pa.string()
