"""Numbers from text, and the type that holds all the numbers of a column."""

import contextlib
import decimal
import math
import re
from decimal import Decimal
from typing import Any

import pyarrow as pa

from .columns import Array, Misfit, all_match, each_distinct, matches, pc, shown
from .options import TextOptions

_EXPONENT = "([eE][-+]?[0-9]{1,9})?"
_WHOLE = "[-+]?[0-9]+"
_FINITE = rf"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+){_EXPONENT}"
NOT_FINITE = "(?i:[-+]?(nan|inf|infinity))"
# Digits with a zero in front are a code.
NUMBER = rf"[-+]?((0|[1-9][0-9]*)(\.[0-9]*)?|\.[0-9]+){_EXPONENT}"
WITH_COMMA = (
    r"[-+]?((0|[1-9][0-9]*|[1-9][0-9]{0,2}([.' \x{a0}\x{202f}][0-9]{3})+),[0-9]+|"
    r"[1-9][0-9]{0,2}(,[0-9]{2})*(,[0-9]{3})+(\.[0-9]+)?)"
)
_DIGITS = 38
_INTEGER_TYPES: list[pa.DataType] = [
    pa.int64(),
    pa.uint64(),
    pa.decimal128(_DIGITS, 0),
    pa.string(),
]
_EXACT = decimal.Context(prec=80, traps=[decimal.Inexact, decimal.InvalidOperation])


def without_marks(texts: Array, options: TextOptions) -> Array:
    """With a decimal point and no mark between thousands. Null where the marks are others."""
    if not (options.decimal or options.thousands):
        return texts
    point = options.decimal or ("," if options.thousands == "." else ".")
    whole, plain = "[0-9]*", texts
    if mark := options.thousands:
        mark = r"[ \x{a0}\x{202f}]" if mark.isspace() else f"\\x{{{ord(mark):x}}}"
        whole = f"({whole}|[0-9]{{1,3}}({mark}[0-9]{{2}})*({mark}[0-9]{{3}})+)"
        plain = pc.replace_substring_regex(plain, mark, "")
    fits = matches(texts, f"[-+]?{whole}([{point}][0-9]*)?{_EXPONENT}|{NOT_FINITE}")
    return pc.if_else(fits, pc.replace_substring(plain, point, "."), None)


def to_numbers(texts: Array, kind: Any) -> Array:
    """Only a fraction is rounded, and only to a floating type."""
    if pa.types.is_floating(kind):
        return _to_floats(texts, kind)
    is_integer = pa.types.is_integer(kind)
    scale = 0 if is_integer else kind.scale
    whole = 20 if is_integer else max(1, kind.precision - scale)
    # Arrow's cast would read hexadecimal, and drops digits that are far enough behind the point.
    if all_match(texts, f"-?[0-9]{{1,{whole}}}" + (rf"(\.[0-9]{{1,{scale}}})?" if scale else "")):
        with contextlib.suppress(pa.ArrowInvalid):
            return texts.cast(kind)

    def exact(text: str) -> Decimal | int:
        if not re.fullmatch(_FINITE, text):
            raise _not_a_number(text)
        number = _EXACT.quantize(Decimal(text), Decimal(1).scaleb(-scale))
        return int(number) if is_integer else number

    try:
        return each_distinct(texts, exact, kind)
    except (ArithmeticError, pa.ArrowInvalid):
        raise _does_not_fit(texts.drop_null()[0].as_py(), kind) from None


def _not_a_number(text: str) -> Misfit:
    advice = "--decimal or --thousands" if re.search("[0-9][,.' ][0-9]", text) else "--null"
    return Misfit(f"{shown(text)} is not a number; correct it, or give {advice}")


def _does_not_fit(text: str, kind: pa.DataType) -> Misfit:
    return Misfit(f"{shown(text)} would change as {kind}")


def _to_floats(texts: Array, kind: pa.DataType) -> Array:
    odd = texts.filter(pc.invert(matches(texts, f"{_FINITE}|{NOT_FINITE}")))
    if len(odd):
        raise _not_a_number(odd[0].as_py())
    floats = texts.cast(kind)
    is_extreme = pc.or_(pc.is_inf(floats), pc.equal(floats, 0))
    for text in texts.filter(is_extreme).unique().to_pylist():
        if re.match("[^eE]*[1-9]", text):
            raise _does_not_fit(text, kind)
    is_whole = matches(texts, "[-+]?[0-9]{8,}")
    if text := _first_rounded(texts.filter(is_whole), floats.filter(is_whole)):
        raise _does_not_fit(text, kind)
    return floats


def _first_rounded(texts: Array, floats: Array) -> str | None:
    """The first number that its float does not give back, with as many digits as it has."""
    differs = pc.not_equal(texts, floats.cast(pa.string()))
    pairs = zip(texts.filter(differs).to_pylist(), floats.filter(differs).to_pylist(), strict=True)
    for text, value in pairs:
        given = Decimal(text)
        digits = len(bytes(given.as_tuple().digits).rstrip(b"\0"))
        if not math.isfinite(value) or (
            given != Decimal(repr(value)) and given != Decimal(f"{value:.{max(digits, 1) - 1}e}")
        ):
            return str(text)
    return None


class Numbers:
    """What the numbers of a column need of its type."""

    def __init__(self) -> None:
        self.count = 0
        self._integer_type = 0  # Into _INTEGER_TYPES.
        self._whole_digits = self._scale = 0
        self._signs: set[str] = set()
        self._is_whole = self._fits_double = self._fits_decimal = True
        self._is_surely_floating = False
        self._may_be_codes = False

    def add_not_finite(self, count: int) -> None:
        if count:
            self._is_whole = self._fits_decimal = False
            self._is_surely_floating = True

    def add(self, texts: Array, *, are_surely_numbers: bool) -> None:
        if not len(texts):
            return
        doubles = texts.cast(pa.float64())
        self.count += len(texts)
        self._signs.update(sign for sign in "+-" if pc.starts_with(texts, sign).true_count)
        lengths = pc.binary_length(texts)
        is_doubtful = pc.greater(lengths, 15)
        if all_match(texts, _WHOLE):
            self._widen_integers(texts)
        else:
            self._is_whole = False
            has_exponent = pc.match_substring_regex(texts, "[eE]")
            is_doubtful = pc.or_(is_doubtful, has_exponent)
            self._fits_decimal &= not has_exponent.true_count
            if not all_match(texts, "[-+]?[0-9]+([eE][0-9]+)?"):
                self._is_surely_floating = True
        if not are_surely_numbers:
            # Unless their neighbours say otherwise, 12E3 is a code, and +44 a country's.
            self._may_be_codes |= not self._is_whole or "+" in self._signs
        point = pc.find_substring(texts, ".")
        whole = pc.if_else(pc.less(point, 0), lengths, point)
        self._scale = max(self._scale, pc.max(pc.subtract(lengths, whole)).as_py() - 1)
        whole = pc.subtract(whole, pc.starts_with(texts, "-").cast(pa.int32()))
        self._whole_digits = max(self._whole_digits, pc.max(whole).as_py())
        if self._fits_double and is_doubtful.true_count:
            rounded = _first_rounded(texts.filter(is_doubtful), doubles.filter(is_doubtful))
            self._fits_double = rounded is None

    def _widen_integers(self, texts: Array) -> None:
        while (kind := _INTEGER_TYPES[self._integer_type]) != pa.string():
            try:
                to_numbers(texts, kind)
            except Misfit:
                self._integer_type += 1
            else:
                return

    def type(self) -> pa.DataType:
        """Text, if no other type keeps every one of them."""
        is_signed = self._is_whole and "-" in self._signs
        if self._may_be_codes and not (self._is_surely_floating or is_signed):
            return pa.string()
        if self._is_whole:
            kind = _INTEGER_TYPES[self._integer_type]
            return pa.decimal128(_DIGITS, 0) if kind == pa.uint64() and is_signed else kind
        if self._fits_double:
            return pa.float64()
        if self._fits_decimal and self._whole_digits + self._scale <= _DIGITS:
            return pa.decimal128(_DIGITS, self._scale)
        return pa.string()
