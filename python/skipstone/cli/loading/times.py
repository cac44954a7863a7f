"""Dates and times from text, and the type that holds all those of a column."""

import contextlib
import datetime
import re
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import pyarrow as pa

from ...errors import ArgumentError
from .columns import Array, Misfit, all_match, each_distinct, pc, shown, split
from .options import TextOptions

# Of the day and the month in 01/02/2026.
Order: TypeAlias = Literal["%d/%m", "%m/%d"]
_ORDERS: tuple[Order, ...] = ("%d/%m", "%m/%d")

_SECOND = 10**9
_DAY = 86_400 * _SECOND
_TICKS = {"s": _SECOND, "ms": 10**6, "us": 10**3, "ns": 1}
_EPOCH = datetime.date(1970, 1, 1).toordinal()
_DAYS_IN_400_YEARS = 146_097
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, len(name))
}

# What Arrow's cast reads.
_ISO_DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
ISO_CLOCK = r"([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,6})?)?"
_ISO_TIME = rf"{_ISO_DATE}[T ][0-9]{{2}}:[0-9]{{2}}(:[0-9]{{2}}(\.[0-9]{{1,9}})?)?"
_ISO_INSTANT = f"{_ISO_TIME}(Z|[-+][0-9]{{2}}(:?[0-9]{{2}})?)"

_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>[0-5]\d)(:(?P<second>[0-5]\d)([.,](?P<fraction>\d{1,9})0*)?)?"
    r"( ?(?P<half>[ap])m)?"
)
_ZONE = r" ?(?P<zone>z|utc|gmt|(?P<sign>[-+])(?P<hours>[01]\d|2[0-3])(:?(?P<minutes>[0-5]\d))?)"
_TIME_OF_DAY = re.compile(_CLOCK, re.IGNORECASE | re.ASCII)
_SPELLINGS = [
    re.compile(f"{date}((t|,? +){_CLOCK}({_ZONE})?)?", re.IGNORECASE | re.ASCII)
    for date in (
        r"(?P<year>-?\d{4,12})-(?P<month>\d\d)-(?P<day>\d\d)",
        r"(?P<year>\d{4})/(?P<month>\d\d?)/(?P<day>\d\d?)",
        r"(?P<first>\d\d?)(?P<mark>[-/.])(?P<other>\d\d?)(?P=mark)(?P<year>(1[5-9]|2\d|99)\d\d)",
        # With points or dashes, such numbers are as often a version or a code.
        r"(?P<first>\d\d?)/(?P<other>\d\d?)/(?P<year>\d\d)",
        r"(?P<day>\d\d?)[- ](?P<month>[a-z]{3,9})\.?[- ](?P<year>\d{4})",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]


class Moment(NamedTuple):
    nanos: int  # Since 1970, in UTC if there is an offset.
    has_clock: bool
    offset: int | None = None


@dataclass(frozen=True)
class Calendar:
    """How a column spells its dates, besides the ways that can mean only one thing."""

    formats: tuple[str, ...] = ()
    order: Order | None = None

    @staticmethod
    def given(options: TextOptions) -> "Calendar":
        given = filter(None, (options.date_format, options.time_format))
        formats = tuple(each.replace("%-", "%") for each in given)
        for each in formats:
            try:
                datetime.datetime.strptime("", each)
            except (ValueError, re.error) as error:
                if "does not match" not in str(error):
                    raise ArgumentError(f"{each!r} is not a format of dates: {error}") from None
        for each in formats:
            if found := re.match("%([dm]).%[dm]", each):
                return Calendar(formats, _ORDERS[found[1] == "m"])
        return Calendar(formats)

    def by_format(self, text: str) -> Moment | None:
        for each in self.formats:
            with contextlib.suppress(ValueError):
                time = datetime.datetime.strptime(text, each)
                if text.isdigit() and time.strftime(each) != text:
                    continue
                offset = None if (zone := time.utcoffset()) is None else int(zone.total_seconds())
                seconds = time.hour * 3600 + time.minute * 60 + time.second - (offset or 0)
                nanos = seconds * _SECOND + time.microsecond * 1000
                nanos += (time.toordinal() - _EPOCH) * _DAY
                return Moment(nanos, bool(re.search("%[HIXc]", each)), offset)
        return None

    def reads_first(self, texts: Array) -> bool:
        """Whether a format that was given is meant for these."""
        return bool(self.formats) and any(map(self.by_format, texts.drop_null()[:1].to_pylist()))


def _parts(text: str) -> dict[str, Any] | None:
    found = next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)
    return found.groupdict() if found else None


def _clock_nanos(parts: dict[str, Any]) -> int | None:
    hour, half = int(parts["hour"] or 0), parts["half"]
    if half:
        if not 1 <= hour <= 12:
            return None
        hour = hour % 12 + (12 if half in "pP" else 0)
    seconds = hour * 3600 + int(parts["minute"] or 0) * 60 + int(parts["second"] or 0)
    nanos = seconds * _SECOND + int((parts["fraction"] or "").ljust(9, "0"))
    return nanos if nanos <= _DAY else None


def _moment(parts: dict[str, Any], order: Order | None) -> Moment | None:
    year = int(parts["year"])
    if "first" not in parts:
        day, month = parts["day"], parts["month"]
    elif order is None:
        return None
    else:
        day, month = (parts["first"], parts["other"])[:: 1 if order == "%d/%m" else -1]
        if len(parts["year"]) == 2:
            year += 1900 if year > 68 else 2000  # As strptime has it.
    # The calendar repeats every 400 years, which reaches the years that Python lacks.
    cycles, year = divmod(year - 2000, 400)
    try:
        date = datetime.date(2000 + year, int(_MONTHS.get(month.lower(), month)), int(day))
    except ValueError:
        return None
    if (nanos := _clock_nanos(parts)) is None:
        return None
    nanos += (date.toordinal() - _EPOCH + cycles * _DAYS_IN_400_YEARS) * _DAY
    if not parts["zone"]:
        return Moment(nanos, bool(parts["hour"]))
    offset = int(parts["hours"] or 0) * 3600 + int(parts["minutes"] or 0) * 60
    offset *= -1 if parts["sign"] == "-" else 1
    return Moment(nanos - offset * _SECOND, True, offset)


def _cast(texts: Array, pattern: str, kind: pa.DataType) -> Array | None:
    with contextlib.suppress(pa.ArrowInvalid):
        return texts.cast(kind) if all_match(texts, pattern) else None
    return None


def to_moments(texts: Array, kind: Any, calendar: Calendar) -> Array:
    """Dates or timestamps. A time without a zone is in UTC."""
    is_date = pa.types.is_date32(kind)
    zone = None if is_date else kind.tz
    if not calendar.reads_first(texts):
        moments = _cast(texts, _ISO_INSTANT, kind) if zone else None
        if moments is None and is_date:
            moments = _cast(texts, _ISO_DATE, kind)
        elif moments is None:
            moments = _cast(texts, f"{_ISO_DATE}|{_ISO_TIME}", pa.timestamp(kind.unit))
        if moments is not None:
            return moments.view(kind)
    tick, storage = (_DAY, pa.int32()) if is_date else (_TICKS[kind.unit], pa.int64())
    infinity: int = 2 ** (storage.bit_width - 1) - 1

    def ticks(text: str) -> int:
        if text.lower() in ("infinity", "-infinity"):
            return -infinity if text[0] == "-" else infinity
        moment = calendar.by_format(text)
        if not moment and (parts := _parts(text)):
            moment = _moment(parts, calendar.order)
        if not moment:
            option = "--date-format" if is_date else "--time-format"
            raise Misfit(f"{shown(text)} is not a {kind}; correct it, or give {option} or --null")
        if moment.offset and not zone:
            raise Misfit(f"{shown(text)} has an offset, which {kind} would lose")
        count, rest = divmod(moment.nanos, tick)
        if rest or abs(count) > infinity:
            raise Misfit(f"{shown(text)} would change as {kind}")
        return int(count)

    return each_distinct(texts, ticks, storage).view(kind)


def to_times_of_day(texts: Array, kind: Any) -> Array:
    if kind.unit == "us" and all_match(texts, ISO_CLOCK):
        moments = pc.binary_join_element_wise("1970-01-01", texts, " ")
        return moments.cast(pa.timestamp("us")).view(kind)

    def ticks(text: str) -> int:
        found = _TIME_OF_DAY.fullmatch(text)
        nanos = _clock_nanos(found.groupdict()) if found else None
        if nanos is None or nanos % _TICKS[kind.unit]:
            raise Misfit(f"{shown(text)} is not a {kind}")
        return nanos // _TICKS[kind.unit]

    return each_distinct(texts, ticks, pa.int64() if kind.bit_width == 64 else pa.int32()).view(
        kind
    )


class Moments:
    """What the dates and times of a column need of its type, and how they are spelled."""

    def __init__(self, calendar: Calendar) -> None:
        self.calendar = calendar
        self.count = 0
        # The first that needs an order of day and month, and the orders in which all are dates.
        self.example: str | None = None
        self.orders = {calendar.order} if calendar.order else set(_ORDERS)
        self._has_short_years = self._has_clock = self._has_nanos = self._is_far = False
        self._zoned: set[bool] = set()

    def add(self, texts: Array) -> Array:
        """Returns those that are neither dates nor times."""
        if not len(texts) or (not self.calendar.reads_first(texts) and self._add_iso(texts)):
            return texts[:0]
        maybe = texts
        if not self.calendar.formats:
            maybe = texts.filter(pc.match_substring_regex(texts, r"^.{0,10}\d[-/., ].*\d\d"))
        found = [text for text in maybe.unique().to_pylist() if self._add_one(text)]
        moments, others = split(texts, pc.is_in(texts, pa.array(found, pa.string())))
        self.count += len(moments)
        return others

    def _add_iso(self, texts: Array) -> bool:
        for pattern, zone in ((_ISO_DATE, None), (_ISO_TIME, None), (_ISO_INSTANT, "UTC")):
            if _cast(texts, pattern, pa.timestamp("us", zone)) is None:
                nanos = _cast(texts, pattern, pa.timestamp("ns", zone))
                if nanos is None:
                    continue
                self._has_nanos |= not all_match(texts, r"[^.]*(\.[0-9]{1,6}0*([^0-9].*)?)?")
            years = pc.min_max(texts).as_py()
            self._is_far |= years["min"] < "1678" or years["max"] > "2262"
            self._has_clock |= pattern != _ISO_DATE
            self._zoned.add(bool(zone))
            self.count += len(texts)
            return True
        return False

    def _add_one(self, text: str) -> bool:
        moment = self.calendar.by_format(text)
        if not moment and (parts := _parts(text)):
            orders = _ORDERS if "first" in parts else _ORDERS[:1]
            readings = {order: each for order in orders if (each := _moment(parts, order))}
            moment = next(iter(readings.values()), None)
            if moment and "first" in parts:
                if self.example is None or (self.orders and self.orders.isdisjoint(readings)):
                    self.example = text
                self.orders.intersection_update(readings)
                self._has_short_years |= len(parts["year"]) == 2
        if moment:
            self._has_clock |= moment.has_clock
            self._has_nanos |= moment.nanos % 1000 != 0
            self._is_far |= abs(moment.nanos) >= 2**63
            self._zoned.add(moment.offset is not None)
        return bool(moment)

    def settled(self) -> Calendar | None:
        """None if the dates can be read in several ways, or in none."""
        if self.example is None:
            return self.calendar
        if len(self.orders) != 1 or (self._has_short_years and not self.calendar.order):
            return None
        return Calendar(self.calendar.formats, min(self.orders))

    def type(self) -> pa.DataType:
        """Text, if no other type keeps every one of them."""
        if not self._has_clock:
            return pa.date32()
        if self._zoned == {True} and not self._has_nanos:
            return pa.timestamp("us", "UTC")
        if self._zoned == {False} and not (self._has_nanos and self._is_far):
            return pa.timestamp("ns" if self._has_nanos else "us")
        return pa.string()
